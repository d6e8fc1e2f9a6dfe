// N sums over a warp's lanes in N - 1 shuffles, where one at a time would take N log N.
#pragma once

#include "common/block_reduce.cuh"

// Among N lanes that are STRIDE apart, the i-th gets the sum of their values[i]. At each stage a lane hands
// its partner the half of the values that the partner will keep. `values` is spoilt.
template <int N, int STRIDE = 1, class T> __device__ T warp_sum_each(T *values) {
  if constexpr (N == 1) {
    return values[0];
  } else {
    constexpr int HALF = N / 2;
    const bool keeps_upper = threadIdx.x & HALF * STRIDE;
#pragma unroll
    for (int i = 0; i < HALF; i++) {
      const T lower = values[i], upper = values[i + HALF];
      values[i] = (keeps_upper ? upper : lower) + shuffle_xor(keeps_upper ? lower : upper, HALF * STRIDE);
    }
    return warp_sum_each<HALF, STRIDE>(values);
  }
}

// Two rounds of shuffles in place of log N: more instructions, but less waiting. The lanes of a group may
// round their sums differently.
template <int N> __device__ float quick_warp_sum(float value) {
  float quad = value;
#pragma unroll
  for (int distance = 1; distance < 4; distance++)
    quad += shuffle_xor(value, distance);
  float sum = quad;
#pragma unroll
  for (int distance = 4; distance < N; distance += 4)
    sum += shuffle_xor(quad, distance);
  return sum;
}
