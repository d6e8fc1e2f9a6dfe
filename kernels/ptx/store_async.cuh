// Stores into another block's shared memory that need no fence; sm_90.
#pragma once

#include <cstdint>

namespace ptx {

// As store_remote in cluster.cuh, for 16 bytes.
__device__ inline void store_remote(uint32_t address, const uint4 &words, uint32_t barrier) {
  asm volatile(
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
          address),
      "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(barrier)
      : "memory");
}

} // namespace ptx
