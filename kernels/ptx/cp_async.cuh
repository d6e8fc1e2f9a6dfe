// Copies from global to shared memory that bypass the registers and finish in the background. Before sm_80
// they are ordinary copies, so a kernel written with them is still right there.
#pragma once

#include "ptx/shared_address.cuh"

#include <cstdint>

namespace ptx {

// Starts a copy of `valid_bytes`, and fills the rest of BYTES with zeros. Both addresses are aligned to
// BYTES. Nothing is read when `valid_bytes` is 0.
template <int BYTES> __device__ inline void cp_async(void *shared, const void *global, int valid_bytes) {
  static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16);
#if __CUDA_ARCH__ >= 800
  const uint32_t target = shared_address(shared);
  if constexpr (BYTES == 16) // the only size that can pass by L1
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(global),
                 "r"(valid_bytes));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(target), "l"(global), "n"(BYTES),
                 "r"(valid_bytes));
#else
  struct alignas(BYTES) {
    uint16_t halves[BYTES / 2];
  } piece = {};
  if (valid_bytes == BYTES)
    piece = *static_cast<const decltype(piece) *>(global);
  else
#pragma unroll
    for (int i = 0; i < BYTES / 2; i++)
      if (2 * i < valid_bytes)
        piece.halves[i] = static_cast<const uint16_t *>(global)[i];
  *static_cast<decltype(piece) *>(shared) = piece;
#endif
}

// The same for a piece that is all there or all zeros, which takes fewer instructions than a count of bytes.
// Narrow pieces always go through L1, and those of 16 bytes on request.
template <int BYTES, bool THROUGH_L1 = false>
__device__ inline void cp_async_or_zero(void *shared, const void *global, bool exists) {
  static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16);
#if __CUDA_ARCH__ >= 800
  const uint32_t target = shared_address(shared);
  if constexpr (BYTES == 16 && !THROUGH_L1)
    asm volatile("{ .reg .pred ignore; setp.eq.s32 ignore, %2, 0;"
                 "cp.async.cg.shared.global [%0], [%1], 16, ignore; }" ::"r"(target),
                 "l"(global), "r"(int{exists}));
  else
    asm volatile("{ .reg .pred ignore; setp.eq.s32 ignore, %2, 0;"
                 "cp.async.ca.shared.global [%0], [%1], %3, ignore; }" ::"r"(target),
                 "l"(global), "r"(int{exists}), "n"(BYTES));
#else
  cp_async<BYTES>(shared, global, exists ? BYTES : 0);
#endif
}

// Closes the group of this thread's copies since the last commit. An empty group counts too.
__device__ inline void cp_async_commit() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;");
#endif
}

// Waits until at most the newest PENDING groups of this thread are unfinished. Other threads see the data
// only after a barrier.
template <int PENDING> __device__ inline void cp_async_wait() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

} // namespace ptx
