// Barriers for some of a block's warps. Barrier 0 is __syncthreads's. THREADS counts those that wait and
// those that only arrive.
#pragma once

#include <cstdint>

namespace ptx {

template <int THREADS> __device__ void barrier_sync(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(THREADS) : "memory");
}

template <int THREADS> __device__ void barrier_arrive(int barrier) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "n"(THREADS) : "memory");
}

// barrier_sync, which also says whether any thread's `vote` is true.
template <int THREADS> __device__ bool barrier_any(int barrier, bool vote) {
  uint32_t any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; bar.red.or.pred p, %1, %2, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(barrier), "n"(THREADS), "r"(uint32_t{vote})
               : "memory");
  return any;
}

} // namespace ptx
