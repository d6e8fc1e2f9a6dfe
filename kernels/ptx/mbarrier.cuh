// Barriers in shared memory that count both arrivals and bytes; sm_90. A barrier is named by its shared
// address, takes 8 bytes, and flips its phase each time that both counts are met.
#pragma once

#include <cstdint>

namespace ptx {

__device__ inline void mbarrier_init(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

// Between mbarrier_init and the block or cluster barrier that publishes it.
__device__ inline void fence_mbarrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

// Orders ordinary accesses to shared memory before those of TMA and wgmma that follow, by way of any barrier.
__device__ inline void fence_shared_for_async() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void mbarrier_arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// Arrives, and makes this phase wait for `bytes` more of asynchronous copies or stores.
__device__ inline void mbarrier_arrive_expecting(uint32_t barrier, uint32_t bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
               : "memory");
}

// `barrier` is the block's own, or comes from ptx::address_in_block. In C++ the condition may become a
// branch.
__device__ inline void mbarrier_arrive_remote_if(uint32_t barrier, bool wanted) {
  asm volatile("{ .reg .pred wanted; setp.ne.s32 wanted, %1, 0;"
               "@wanted mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
               "r"(int{wanted})
               : "memory");
}

// Returns once the phase of this parity is complete. On a fresh barrier, parity 1 returns at once.
__device__ inline void mbarrier_wait(uint32_t barrier, uint32_t parity) {
  asm volatile("{\n"
               ".reg .pred done;\n"
               "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
               "@!done bra again;\n"
               "}" ::"r"(barrier),
               "r"(parity)
               : "memory");
}

// The same, where ordinary loads then read what other blocks of the cluster have stored.
__device__ inline void mbarrier_wait_cluster(uint32_t barrier, uint32_t parity) {
  asm volatile("{\n"
               ".reg .pred done;\n"
               "again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;\n"
               "@!done bra again;\n"
               "}" ::"r"(barrier),
               "r"(parity)
               : "memory");
}

} // namespace ptx
