#pragma once

// A warp as a rectangle of 4 by 8 lanes: this lane's place along the side that has LANES lanes. Shared memory
// serves a 16-byte read twice as fast when lanes i and i ^ 1, or i and i ^ 2, ask for the same address, so
// each side takes one of those two bits of the lane's number.
template <int LANES> __device__ unsigned lane_along() {
  static_assert(LANES == 4 || LANES == 8);
  return LANES == 8 ? threadIdx.x / 2 % 8 : threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2;
}
