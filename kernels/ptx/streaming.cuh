// For data that is read once, from memory.
#pragma once

#include <cstdint>

namespace ptx {

// Leaves L1 to the data that is used again, and has L2 fetch the whole 128 bytes around; sm_75.
__device__ inline uint4 load_once(const void *source) {
  uint4 words;
  asm volatile("ld.global.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(source));
  return words;
}

// Address and size are multiples of 16. Before sm_90 it does nothing.
__device__ inline void prefetch_to_l2([[maybe_unused]] const void *source, [[maybe_unused]] uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(source), "r"(bytes) : "memory");
#endif
}

} // namespace ptx
