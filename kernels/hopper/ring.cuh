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
  int down, across;   // the cluster's blocks. Each loads into the stages of those in its row and its column
  int scratch_bytes;  // a multiple of 8

  __host__ __device__ int blocks() const { return down * across; }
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
      return {TILE.stages, round_up(Scheme::STAGE_BYTES, GROUP_BYTES), TILE.cluster_m, TILE.cluster_n,
              Scheme::SCRATCH_BYTES};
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
    if constexpr (!Scheme::LANES_READ_STAGES)
      listener = first_listener();
  }

  __device__ uint32_t first_stage() const { return base; }
  __device__ uint32_t stride() const { return shape.stride; }
  __device__ char *stages() const { return in_shared<char>(base); }
  __device__ char *scratch() const { return stages() + shape.stages * shape.stride; }

  // By the consumers. A warp's lanes would only take turns, so each warp has a few stages.
  __device__ void init_barriers() const {
    constexpr int WARPS = CONSUMERS<TILE> / WARP_SIZE;
    if (const int first = warp(); ptx::elect_one()) {
#pragma unroll 1
      for (int i = first; i < shape.stages; i += WARPS) {
        ptx::mbarrier_init(full(i), PRODUCERS<TILE>);
        ptx::mbarrier_init(empty(i), (ARRIVING_LANES + shape.down + shape.across - 2) * WARPS);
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
    for (int i = 0; shape.blocks() > 1 && i < shape.stages; i++, advance())
      wait_until_empty();
  }

  // The number of the next stage, once it is full.
  __device__ int acquire_number() {
    ptx::mbarrier_wait(full(slot), parity);
    const int acquired = slot;
    advance();
    return acquired;
  }

  // The same as a shared address.
  __device__ uint32_t acquire() {
    ptx::mbarrier_wait(full(slot), parity);
    const uint32_t stage = base + slot * shape.stride;
    advance();
    return stage;
  }

  // The warp is done with the oldest stage that it holds.
  __device__ void release() {
    __syncwarp();
    if constexpr (Scheme::LANES_READ_STAGES) {
      ptx::mbarrier_arrive(empty(oldest));
      if (shape.blocks() > 1 && is_neighbour(lane()) && lane() != ptx::cluster_rank())
        ptx::mbarrier_arrive_remote_if(ptx::address_in_block(empty(oldest), lane()), true);
    } else {
      tell_listener_if(true);
    }
    oldest = oldest == shape.stages - 1 ? 0 : oldest + 1;
  }

  // The same in fewer instructions, for a warp that holds stage `newest`, and perhaps the one before it, and
  // that has read them only by wgmma.
  __device__ void release_before(int newest, bool holds_two) {
    static_assert(!Scheme::LANES_READ_STAGES);
    tell_listener_if(holds_two);
    oldest = newest;
  }

private:
  __device__ uint32_t full(int i) const { return barriers + i * 2 * BARRIER_BYTES; }
  __device__ uint32_t empty(int i) const { return full(i) + BARRIER_BYTES; }

  // Whether a rank is in this block's row or column of the cluster. Ranks go down first.
  __device__ bool is_neighbour(unsigned rank) const {
    const unsigned apart = rank ^ ptx::cluster_rank();
    return rank < shape.blocks() && (apart < shape.down || (apart & (shape.down - 1)) == 0);
  }

  // Lane i speaks to block i.
  __device__ uint32_t first_listener() const {
    if (shape.blocks() == 1)
      return lane() == 0 ? empty(0) : 0;
    return is_neighbour(lane()) ? ptx::address_in_block(empty(0), lane()) : 0;
  }

  __device__ void tell_listener_if(bool wanted) const {
    ptx::mbarrier_arrive_remote_if(listener + oldest * 2 * BARRIER_BYTES, wanted && listener != 0);
  }

  __device__ void advance() {
    if (++slot == shape.stages) {
      slot = 0;
      parity ^= 1;
    }
  }

  RingShape shape;
  uint32_t base, barriers;
  uint32_t listener = 0; // the first "empty" barrier of the block that this lane releases stages to, or 0
  int slot = 0, oldest = 0;
  uint32_t parity = 0;
};

} // namespace hopper
