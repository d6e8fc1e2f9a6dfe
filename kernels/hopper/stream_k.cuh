// Stream-K in the Hopper pipeline. Each warp has slots and a counter of its own, so the warps need not meet.
#pragma once

#include "hopper/boxes.cuh"

namespace hopper {

// A warp as a team of PartialSums.
struct OneWarp {
  static constexpr int SIZE = WARP_SIZE;
  __device__ static bool leads() { return lane() == 0; }
  template <class Question> __device__ static bool ask(Question question) {
    __syncwarp();
    const int answer = warp_uniform(int{leads() && question()});
    __syncwarp();
    return answer;
  }
};

// Whether the warp has the whole sums of its rows of the tile, and is to store them.
template <Tile TILE, class Acc>
__device__ bool complete(Acc (&acc)[TILE.bn / 2], const BoxArguments &arguments, const Work &work) {
  constexpr int WARPS = CONSUMERS<TILE> / WARP_SIZE;
  if (work.slots.count == 1)
    return true;
  const int blocks = arguments.ring.blocks(), fours = arguments.width / 8;
  const int place = (work.slots.first * blocks + ptx::cluster_rank()) * WARPS + warp();
  auto *first = static_cast<Vector<Acc, 4> *>(arguments.stream.partials) + place * fours * WARP_SIZE + lane();
  return PartialSums<OneWarp, Acc>{work.slots, arguments.stream.counters + place, first,
                                   blocks * WARPS * fours * WARP_SIZE, fours}
      .add_up(acc);
}

} // namespace hopper
