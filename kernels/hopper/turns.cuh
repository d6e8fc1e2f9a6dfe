// The warpgroups of a tile take turns at the tensor cores. Each has work for the other units after every
// step, and left alone they would all do it at once, with the tensor cores idle.
#pragma once

#include "hopper/pipeline.cuh"
#include "ptx/named_barrier.cuh"

namespace hopper {

// For all the threads that multiply. Each warpgroup's own barrier follows it.
constexpr int TILE_BARRIER = 1;

// GROUPS neighbouring warpgroups, one or two. What a thread wrote to shared memory before its `wait` is
// visible to its own warpgroup after that wait, and to the other after the other's next.
template <int GROUPS> class Turns {
  static constexpr int THREADS = GROUPS * WARPGROUP;
  static_assert(GROUPS == 1 || GROUPS == 2);

public:
  __device__ static int barrier_of(int warpgroup) { return TILE_BARRIER + 1 + warpgroup; }

  __device__ void begin() const {
    if (group % GROUPS == 1)
      pass();
  }

  __device__ void wait() const { ptx::barrier_sync<THREADS>(barrier_of(group)); }

  __device__ void pass() const {
    if constexpr (GROUPS == 2)
      ptx::barrier_arrive<THREADS>(barrier_of(group ^ 1));
  }

  // Takes the last pass, so that the barriers can be used again.
  __device__ void end() const {
    if (GROUPS == 2 && group % 2 == 0)
      wait();
  }

private:
  int group = warp() / WARPGROUP_WARPS;
};

} // namespace hopper
