// Dependent launch: a kernel starts while the one before it drains. Before sm_90 both calls do nothing.
#pragma once

namespace ptx {

// Lets the next kernel in the stream start, if it asked to. It still waits for this one's results.
__device__ inline void launch_dependents() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Returns once the kernel before this one has ended and its writes are visible.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

} // namespace ptx
