// The stages of the Hopper pipeline in shared memory, each with a barrier that says "full" and one that says
// "empty". The Scheme's scratch lies behind them, and then the barriers.
#pragma once

#include "cost/rates.h"
#include "hopper/block.cuh"
#include "ptx/cluster.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/warp_roles.cuh"

namespace hopper {

struct RingShape {
  int stages, stride; // the stride is a multiple of GROUP_BYTES
  int blocks;         // that load into each other's stages
  int scratch_bytes;  // a multiple of 8
};

// Every thread keeps its own place in the ring.
template <class Scheme> class Ring {
  static constexpr Tile TILE = Scheme::TILE;
  static constexpr int BARRIER_BYTES = 8;
  // One lane could speak for its warp, but compute-sanitizer then reports the other lanes' reads as races.
  static constexpr int ARRIVING_LANES = Scheme::LANES_READ_STAGES ? WARP_SIZE : 1;

public:
  static constexpr size_t STAGES_BYTES = TILE.stages * round_up(Scheme::STAGE_BYTES, GROUP_BYTES);

  __host__ __device__ static RingShape shape_of(const typename Scheme::Arguments &arguments) {
    if constexpr (FLEXIBLE<TILE>)
      return arguments.ring;
    else
      return {TILE.stages, round_up(Scheme::STAGE_BYTES, GROUP_BYTES), CLUSTER<TILE>, Scheme::SCRATCH_BYTES};
  }

  static size_t shared_bytes(RingShape shape) {
    return GROUP_BYTES + shape.stages * (shape.stride + 2 * BARRIER_BYTES) + shape.scratch_bytes;
  }

  // With no more stages than leave room for `blocks` on an SM.
  static RingShape fitted(RingShape shape, const gemmlab_card &card, int blocks) {
    const size_t room =
        std::min(card.shared_per_sm / blocks - GEMMLAB_SHARED_RESERVED_PER_BLOCK, card.shared_per_block);
    while (shared_bytes(shape) > room && shape.stages > 2)
      shape.stages--;
    return shape;
  }

  __device__ explicit Ring(RingShape shape)
      : shape(shape), base(warp_uniform(first_group())),
        barriers(base + shape.stages * shape.stride + shape.scratch_bytes) {
    if constexpr (FLEXIBLE<TILE>) // or the compiler works it out again in every step
      barriers = warp_uniform(barriers);
  }

  __device__ char *stages() const { return in_shared<char>(base); }
  __device__ char *scratch() const { return stages() + shape.stages * shape.stride; }

  // By the consumers. A warp's lanes would only take turns, so each warp has a few stages.
  __device__ void init_barriers() const {
    constexpr int WARPS = CONSUMERS<TILE> / WARP_SIZE;
    if (const int first = warp(); ptx::elect_one()) {
#pragma unroll 1
      for (int i = first; i < shape.stages; i += WARPS) {
        ptx::mbarrier_init(full(i), PRODUCERS<TILE>);
        ptx::mbarrier_init(empty(i), (ARRIVING_LANES + shape.blocks - 1) * WARPS);
      }
      ptx::fence_mbarrier_init();
    }
  }

  __device__ void wait_until_empty() const { ptx::mbarrier_wait(empty(slot), parity ^ 1); }

  // A producer's side: load(stage, barrier) must bring `bytes`, with the cluster's help.
  template <class Load> __device__ void fill(int bytes, Load load) {
    wait_until_empty();
    if constexpr (Scheme::LANES_READ_STAGES) // TMA must not overtake those reads
      ptx::fence_shared_for_async();
    ptx::mbarrier_arrive_expecting(full(slot), bytes);
    load(base + slot * shape.stride, full(slot));
    advance();
  }

  // Keeps the block alive while other blocks of the cluster may still arrive on its barriers.
  __device__ void drain() {
    for (int i = 0; shape.blocks > 1 && i < shape.stages; i++, advance())
      wait_until_empty();
  }

  // The shared address of the next stage, once it is full.
  __device__ uint32_t acquire() {
    ptx::mbarrier_wait(full(slot), parity);
    const uint32_t stage = base + slot * shape.stride;
    advance();
    return stage;
  }

  // The warp is done with the oldest stage that it holds.
  __device__ void release() {
    __syncwarp();
    if (lane() < ARRIVING_LANES)
      ptx::mbarrier_arrive(empty(oldest));
    if (shape.blocks > 1 && lane() < shape.blocks && lane() != ptx::cluster_rank())
      ptx::mbarrier_arrive_remote(ptx::address_in_block(empty(oldest), lane()));
    oldest = oldest == shape.stages - 1 ? 0 : oldest + 1;
  }

private:
  __device__ uint32_t full(int i) const { return barriers + i * 2 * BARRIER_BYTES; }
  __device__ uint32_t empty(int i) const { return full(i) + BARRIER_BYTES; }

  __device__ void advance() {
    if (++slot == shape.stages) {
      slot = 0;
      parity ^= 1;
    }
  }

  RingShape shape;
  uint32_t base, barriers;
  int slot = 0, oldest = 0;
  uint32_t parity = 0;
};

} // namespace hopper
