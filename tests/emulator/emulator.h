// Runs CUDA kernels on the CPU, for tests. Blocks run in turn, and each thread of a block is a fiber that
// runs until it must wait for others. It is no model of time.
//
// A warp runs as far ahead as its barriers allow, so a missing barrier gives wrong answers. The order of
// blocks and threads is reversed in about half of the launches, so a race also gives answers that change.
#pragma once

#include "gemmlab.h"

#include <array>
#include <cstring>
#include <functional>
#include <vector_types.h>

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

namespace emulator {

constexpr int LANES = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

// What new memory holds: a NaN in every floating-point type.
constexpr int POISON = 0xff;

// What gemmlab_current_card reports. A test may change it.
extern gemmlab_card card;

// Ends the test program: the kernel did what CUDA leaves undefined.
[[noreturn]] void fault(const char *what);

// The blocks of a cooperative grid may wait for each other, so each runs in a process of its own. They share
// only the memory that was allocated while `for_cooperative_grids` was set, whose bounds are not checked.
extern bool for_cooperative_grids;

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, bool cooperative,
              const std::function<void()> &thread);

// Returns how many of the block's live threads voted true. All must come from the same `line`.
int sync_block(bool vote, int line);
void sync_warp(unsigned mask);
int lane();

// Waits for the lanes of `mask`, and returns where each keeps its value: null for a lane that has exited.
const void *const *meet_warp(const void *mine, unsigned mask);

// One lane's `value` as seen by another. Poison if that lane takes no part.
template <class T> T read_lane(const void *const *values, int source, unsigned mask) {
  T value;
  if (mask >> source & 1 && values[source])
    memcpy(static_cast<void *>(&value), values[source], sizeof value);
  else
    memset(static_cast<void *>(&value), POISON, sizeof value);
  return value;
}

template <class T> T shuffle(unsigned mask, const T &value, int source) {
  const T result = read_lane<T>(meet_warp(&value, mask), source, mask);
  sync_warp(mask);
  return result;
}

// Every lane's `value`: the base of any instruction that a warp runs together.
template <class T> std::array<T, LANES> gather_warp(const T &value, unsigned mask = ALL_LANES) {
  const void *const *values = meet_warp(&value, mask);
  std::array<T, LANES> all;
  for (int source = 0; source < LANES; source++)
    all[source] = read_lane<T>(values, source, mask);
  sync_warp(mask);
  return all;
}

// An asynchronous copy poisons its target at once, and lands as late as it may.
void start_copy(void *target, const void *source, int bytes, int valid_bytes);
void commit_copies();
void wait_for_copies(int pending_groups);

} // namespace emulator
