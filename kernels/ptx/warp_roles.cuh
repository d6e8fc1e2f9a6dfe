// For kernels whose warps have different jobs.
#pragma once

#include <cstdint>

namespace ptx {

// A warpgroup hands registers back to the SM, or takes more of them; sm_90a.
template <int REGISTERS> __device__ void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

template <int REGISTERS> __device__ void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// True in one lane of the warp; sm_90. Unlike a test of the lane number, this tells the compiler that the
// branch has one thread, so it issues TMA instructions without a loop over lanes.
__device__ inline bool elect_one() {
  uint32_t elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected;
}

// __syncthreads, for warps that come to it in different branches.
__device__ inline void sync_from_any_branch() { asm volatile("barrier.sync 0;" ::: "memory"); }

} // namespace ptx
