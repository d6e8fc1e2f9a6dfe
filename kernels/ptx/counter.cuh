// A counter in global memory by which blocks hand each other data.
#pragma once

namespace ptx {

// What others wrote before they added to the counter is visible afterwards.
__device__ inline int counter_read(const int *counter) {
  int count;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

// Publishes what the thread has written or seen, and returns what counter_read would have.
__device__ inline int counter_add_one(int *counter) {
  int count;
  asm volatile("atom.acq_rel.gpu.global.add.s32 %0, [%1], 1;" : "=r"(count) : "l"(counter) : "memory");
  return count;
}

} // namespace ptx
