// Thirty-two sums over a warp in 31 shuffles, where one at a time would take 160.
#pragma once

#include "common/block_reduce.cuh"

// Lane i gets the sum of every lane's values[i]. At each stage a lane hands its partner the half of the
// values that the partner will keep. `values` is spoilt.
template <int HALF = WARP_SIZE / 2, class T> __device__ T warp_sum_each(T (&values)[WARP_SIZE]) {
  const bool keeps_upper = threadIdx.x & HALF;
#pragma unroll
  for (int i = 0; i < HALF; i++) {
    const T lower = values[i], upper = values[i + HALF];
    values[i] = (keeps_upper ? upper : lower) + __shfl_xor_sync(~0U, keeps_upper ? lower : upper, HALF);
  }
  if constexpr (HALF > 1)
    return warp_sum_each<HALF / 2>(values);
  else
    return values[0];
}
