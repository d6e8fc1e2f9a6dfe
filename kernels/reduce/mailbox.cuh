// Passes one value from each block of a grid to a collecting block, within one launch and with no fence. A
// fence would order the value before a flag that announces it; here each word carries its own flag instead.
#pragma once

#include <cstdint>
#include <cstring>

// In global memory, all zero between launches.
template <class T> struct Mailboxes {
  static constexpr int MOST_BLOCKS = 2048, WORDS = sizeof(T) / sizeof(uint32_t);
  static constexpr uint64_t FULL = uint64_t{1} << 32;

  volatile uint64_t boxes[WORDS][MOST_BLOCKS];
  unsigned started_blocks;

  // One thread of each block takes a ticket. Only the block with the last may wait for the others: they are
  // all running by then, so none of them needs the place that it holds.
  __device__ static unsigned last_ticket() { return gridDim.x - 1; }
  __device__ unsigned take_ticket() { return atomicInc(&started_blocks, last_ticket()); }

  __device__ void post(T value) {
    uint32_t words[WORDS];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (int word = 0; word < WORDS; word++)
      boxes[word][blockIdx.x] = FULL | words[word];
  }

  // Waits for the block's value, and empties its box.
  __device__ T take(unsigned block) {
    uint32_t words[WORDS];
    for (uint64_t full = 0; !full;) {
      full = FULL;
#pragma unroll
      for (int word = 0; word < WORDS; word++) {
        const uint64_t content = boxes[word][block];
        words[word] = static_cast<uint32_t>(content);
        full &= content;
      }
    }
#pragma unroll
    for (int word = 0; word < WORDS; word++)
      boxes[word][block] = 0;
    T value;
    memcpy(&value, words, sizeof value);
    return value;
  }
};
