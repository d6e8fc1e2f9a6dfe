// The compiler puts the wait for the previous kernel as early as it can, and arithmetic next to its first
// use. A kernel that is launched early wants the opposite: its addresses worked out while it has nothing else
// to do.
#pragma once

#include "ptx/grid_dependency.cuh"
#include "ptx/shared_address.cuh"

#include <cstdint>

namespace ptx {

// Has `value` computed no later than here.
template <class T> __device__ inline void settle(T &value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 4)
    asm volatile("" : "+r"(value));
  else
    asm volatile("" : "+l"(value));
}

template <class T> __device__ inline void settle_global(T *&pointer) {
  settle(pointer);
  __builtin_assume(__isGlobal(pointer));
}

template <class T> __device__ inline void settle_shared(T *&pointer) {
  uint32_t address = shared_address(pointer);
  settle(address);
  pointer = static_cast<T *>(__cvta_shared_to_generic(address));
}

// wait_for_previous_kernel(), behind all that was settled. The assembler reorders freely up to a branch, so
// there is one, which changes nothing whether it is taken or not.
__device__ inline void wait_once_settled() {
  if (threadIdx.y > 0)
    wait_for_previous_kernel();
  wait_for_previous_kernel();
}

} // namespace ptx
