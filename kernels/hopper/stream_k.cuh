// Stream-K: several blocks have each summed a range of a tile's K. Each warp leaves its accumulators in the
// workspace and counts itself in, and the last to come adds them all up in the order of K. So the bits do not
// depend on who is last, and no block waits for another, which might not be running yet.
#pragma once

#include "hopper/boxes.cuh"
#include "ptx/counter.cuh"

namespace hopper {

template <Tile TILE> class StreamK {
  static constexpr int WARPS = CONSUMERS<TILE> / WARP_SIZE, COUNT = TILE.bn / 2;

public:
  __device__ StreamK(StreamRoom room, Slots slots, int cluster_size, int width)
      : slots(slots), fours(width / 8) {
    const int place = (slots.first * cluster_size + ptx::cluster_rank()) * WARPS + warp();
    counter = room.counters + place;
    first = room.partials + place * fours * WARP_SIZE + lane();
    slot_stride = cluster_size * WARPS * fours * WARP_SIZE;
  }

  // Whether the warp was the last, and now has the whole sums.
  __device__ bool add_up(float (&acc)[COUNT]) const {
    // Addition commutes, so the first two in the order of K can add the others to what they hold.
    const bool keeps_own = slots.own < 2;
    if (!keeps_own || !is_last([&] { return ptx::counter_read(counter); })) {
      write(acc);
      if (!is_last([&] { return ptx::counter_add_one(counter); }))
        return false;
    }
    if (lane() == 0)
      *counter = 0; // for the next run
#pragma unroll
    for (float &sum : acc)
      sum = keeps_own ? sum : -0.0f;
#pragma unroll 1
    for (int slot = 0; slot < slots.count; slot++)
      if (slot != slots.own || !keeps_own)
        add(acc, first + slot * slot_stride);
    return true;
  }

private:
  template <class Count> __device__ bool is_last(Count others) const {
    __syncwarp();
    const int count = warp_uniform(lane() == 0 ? others() : 0);
    __syncwarp();
    return count == slots.count - 1;
  }

  __device__ void write(const float (&acc)[COUNT]) const {
    float4 *own = first + slots.own * slot_stride;
#pragma unroll
    for (int i = 0; i < COUNT / 4; i++)
      if (i < fours)
        own[i * WARP_SIZE] = {acc[4 * i], acc[4 * i + 1], acc[4 * i + 2], acc[4 * i + 3]};
  }

  __device__ void add(float (&acc)[COUNT], const float4 *partial) const {
#pragma unroll
    for (int i = 0; i < COUNT / 4; i++) {
      const float4 four = i < fours ? partial[i * WARP_SIZE] : float4{};
      acc[4 * i] += four.x, acc[4 * i + 1] += four.y, acc[4 * i + 2] += four.z, acc[4 * i + 3] += four.w;
    }
  }

  Slots slots;
  int fours, slot_stride;
  int *counter;
  float4 *first;
};

// Whether the warp has the whole sums of its rows of the tile, and is to store them.
template <Tile TILE, class T>
__device__ bool complete(float (&acc)[TILE.bn / 2], const BoxArguments<T> &arguments, const Work &work) {
  return work.slots.count == 1 ||
         StreamK<TILE>(arguments.stream, work.slots, arguments.ring.blocks, arguments.width).add_up(acc);
}

} // namespace hopper
