// The three tf32 products that stand for one of f32, on wgmma.
#pragma once

#include "ptx/wgmma.cuh"
#include "split/tf32_halves.cuh"

namespace hopper {

// Starts a sum over STEPS instructions, with A's halves in registers. high_of_b(i) describes B's high halves,
// and its low ones lie `plane_bytes` further on.
//
// The tensor core rounds toward zero. So it only sees short sums that start from zero, small products first,
// and an ordinary add takes it from there.
template <int N, int STEPS, class HighOfB>
__device__ __forceinline__ void start_tf32_products(float (&sums)[N / 2], uint32_t (&high)[STEPS][4],
                                                    uint32_t (&low)[STEPS][4], HighOfB high_of_b,
                                                    uint32_t plane_bytes) {
  ptx::wgmma_fence();
#pragma unroll
  for (int i = 0; i < STEPS; i++) {
    ptx::Wgmma<N>::tf32(sums, low[i], high_of_b(i), i > 0);
    ptx::Wgmma<N>::tf32(sums, high[i], ptx::advance_descriptor(high_of_b(i), plane_bytes), true);
  }
#pragma unroll
  for (int i = 0; i < STEPS; i++)
    ptx::Wgmma<N>::tf32(sums, high[i], high_of_b(i), true);
  ptx::wgmma_commit();
}

} // namespace hopper
