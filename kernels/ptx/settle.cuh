// Controls where the compiler computes a value. With dependent launch, a kernel starts early and then waits
// for the previous one, so address arithmetic placed before that wait is free. The compiler does the
// opposite: it hoists the wait, and sinks arithmetic to its first use.
#pragma once

#include "ptx/grid_dependency.cuh"
#include "ptx/shared_address.cuh"

#include <cstdint>

namespace ptx {

// Forces `value` into a register at this point, by an empty asm statement that claims to modify it. The
// compiler also forgets how the value was computed, so it can neither delay nor repeat that work.
template <class T> __device__ inline void settle(T &value) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  if constexpr (sizeof(T) == 4)
    asm volatile("" : "+r"(value));
  else
    asm volatile("" : "+l"(value));
}

// The same for pointers. They must keep their address space, or accesses would use the slower generic one.
template <class T> __device__ inline void settle_global(T *&pointer) {
  settle(pointer);
  __builtin_assume(__isGlobal(pointer));
}

template <class T> __device__ inline void settle_shared(T *&pointer) {
  uint32_t address = shared_address(pointer);
  settle(address);
  pointer = static_cast<T *>(__cvta_shared_to_generic(address));
}

// wait_for_previous_kernel(), kept below all the settle() calls before it. ptxas does not see the empty asm,
// but it moves no code across a branch, so this adds one. Waiting twice is harmless.
__device__ inline void wait_once_settled() {
  if (threadIdx.y > 0)
    wait_for_previous_kernel();
  wait_for_previous_kernel();
}

} // namespace ptx
