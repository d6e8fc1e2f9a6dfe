// split_f16 on the Hopper pipeline. A tile goes one of three ways:
//   - Most are multiplied as f16 and stored, perhaps with some sums mended.
//   - One that the guard rejects is computed again from A and B, as a fused tile.
//   - One whose first block already shows that neither f16 nor tf32 will do is abandoned, and computed in
//   f64.
#pragma once

#include "split/f16_product.cuh"
#include "split/fused_tile.cuh"
#include "split/layer_epilogue.cuh"
#include "split/mended_sum.cuh"
#include "split/split_guard.cuh"

namespace hopper {

// What a tile still needs once the main loop is over. A block notes it for so many tiles at most.
enum class Fallback : uint8_t { NONE, TF32, F64 };
constexpr int SPLIT_MOST_TILES = 256;

struct SplitArguments : FusedProduct {
  Planes planes;
  Scales scales;
  Masks masks;
};

template <Tile BLOCK> struct SplitScheme {
  using Arguments = SplitArguments;
  static constexpr Tile TILE = BLOCK;
  static constexpr int LINES = TILE.bm + TILE.bn, COUNT = TILE.bn / 2, THREADS = CONSUMERS<TILE>;
  // The tensor cores must stay busy while a block's products are added up. Two warpgroups take turns at them.
  // A lone one multiplies the next block meanwhile.
  static constexpr bool TAKES_TURNS = THREADS > WARPGROUP;
  static constexpr int BATCH = TAKES_TURNS ? 1 : 4;

  struct Scratch {
    char staging[EPILOGUE_BYTES<TILE>];
    Guard<TILE> guard;
    Fallback fallbacks[SPLIT_MOST_TILES];
  };

  static constexpr bool LANES_READ_STAGES = true;
  static constexpr int STAGE_BYTES = PLANES_STAGE_BYTES<TILE> + LINES * sizeof(BlockScale);
  static constexpr int SCRATCH_BYTES = sizeof(Scratch);

  __device__ static Scratch &scratch() {
    return *in_shared<Scratch>(first_group() + Ring<SplitScheme>::STAGES_BYTES);
  }

  __device__ static bool is_abandoned(const Work &work) {
    return scratch().fallbacks[work.turn] != Fallback::NONE;
  }

  __device__ static void prefetch(const Arguments &) {}

  __device__ static void load(const Arguments &arguments, Corner corner, int step, uint32_t stage,
                              uint32_t barrier) {
    arguments.planes.load<TILE>(stage, step, corner, barrier);
    arguments.scales.load<TILE>(stage + PLANES_STAGE_BYTES<TILE>, step, corner, barrier);
  }

  struct Consumer {
    const Arguments &arguments;
    Ring<SplitScheme> &ring;
    int first_row = warp() * WARP_ROWS;
    bool abandoned = false;
    Turns<2> turns = {};
    LineRange range = {}; // of line threadIdx.x
    float acc[COUNT] = {};

    __device__ static bool any(bool vote) { return Guard<TILE>::any(vote); }
    __device__ static BlockScale own_line(uint32_t stage) {
      return scales_in<TILE>(stage)[threadIdx.x % LINES];
    }

    __device__ static int first_k(const Work &work) { return work.first_step * PACK_DEPTH; }
    __device__ int end_k(const Work &work) const {
      return min(work.end_step * PACK_DEPTH, static_cast<int>(arguments.a.depth));
    }

    __device__ static void note(const Work &work, Fallback fallback) {
      if (threadIdx.x == 0)
        scratch().fallbacks[work.turn] = fallback;
    }

    __device__ LayerEpilogue<TILE.bn> epilogue() const {
      return {arguments.output, scratch().staging + first_row / WARP_ROWS * STAGING_BYTES};
    }

    __device__ bool start(const Work &work) {
      LineRange first = {};
      first.add(own_line(Ring(ring).acquire()));
      abandoned = any(!first.suits_tf32()) && any(first.loss != 0);
      note(work, abandoned ? Fallback::F64 : Fallback::NONE);
      epilogue().fetch_bias(work.corner.column);
      range = {};
      clear(acc);
      if constexpr (TAKES_TURNS)
        turns.begin();
      return !abandoned;
    }

    __device__ void issue(BlockProduct<TILE> &block, bool first, bool last) {
      const uint32_t stage = warp_uniform(ring.acquire());
      block.read_scales(stage, first_row);
      const BlockScale scale = own_line(stage);
      if (TAKES_TURNS && first)
        turns.wait();
      block.issue(stage, first_row);
      if (TAKES_TURNS && last)
        turns.pass();
      range.add(scale);
    }

    template <int IN_FLIGHT> __device__ void add(BlockProduct<TILE> &block) {
      block.template add_to<IN_FLIGHT>(acc, [&] { ring.release(); });
    }

    // No block stays in flight from one batch to the next, because ptxas then serialises every wgmma.
    template <int STEPS> __device__ void compute(bool) {
      BlockProduct<TILE> blocks[2];
      issue(blocks[0], true, STEPS == 1);
#pragma unroll
      for (int i = 1; i < STEPS; i++) {
        issue(blocks[i % 2], false, i == STEPS - 1);
        add<1>(blocks[(i - 1) % 2]);
      }
      add<0>(blocks[(STEPS - 1) % 2]);
    }

    __device__ void finish(const Work &work) {
      if constexpr (TAKES_TURNS)
        turns.end();
      if (abandoned)
        return;
      const MendedSums sums = {arguments.a, arguments.b,     arguments.scales, arguments.masks,
                               work.corner, work.first_step, work.end_step};
      // ptxas cannot see that the warp agrees, and would slow the main loop down with tests of that.
      if (warp_uniform(
              scratch().guard.mend(acc, range, first_row / WARP_ROWS, end_k(work) - first_k(work), sums)))
        epilogue().store(acc, {work.corner.row + first_row, work.corner.column});
      else
        note(work, any(!range.suits_tf32()) ? Fallback::F64 : Fallback::TF32);
    }

    // Rejected tiles wait until the producer has no more use for the stages.
    __device__ void end_block(const Scheduler<TILE> &scheduler) {
      using Fused = FusedTile<FusedShape{TILE.bm, TILE.bn, 1}>;
      static_assert(Fused::SHARED_BYTES <= Ring<SplitScheme>::STAGES_BYTES);
      for (int turn = 0; scheduler.has_work(turn); turn++) {
        ptx::barrier_sync<THREADS>(TILE_BARRIER);
        const Fallback fallback{
            static_cast<uint8_t>(warp_uniform(static_cast<int>(scratch().fallbacks[turn])))};
        if (fallback == Fallback::NONE)
          continue;
        const Work work = scheduler.work(turn);
        const Fused tile(arguments, work.corner, first_k(work), end_k(work), first_group());
        tile.count_as_fallback();
        tile.compute(fallback == Fallback::TF32, [] {}, [] {});
      }
    }
  };
};

} // namespace hopper
