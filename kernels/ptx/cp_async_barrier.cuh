// cp.async counted on an mbarrier, so that the thread that copies need not wait; sm_90.
#pragma once

#include <cstdint>

namespace ptx {

// Arrives once all of this thread's copies so far have landed.
__device__ inline void mbarrier_arrive_after_copies(uint32_t barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

} // namespace ptx
