// A warpgroup's part of split_f16's main loop: 64 rows of a tile, a block of K a step.
//
// The tensor core rounds toward zero. So each block's sum starts from nothing, and joins the total by an
// ordinary multiply-add, which also undoes the scales.
#pragma once

#include "hopper/epilogue.cuh"
#include "split/split_format.cuh"

#include <numeric>

namespace hopper {

// A stage holds the planes of A's lines and of B's, and then their scales.
template <Tile TILE> __device__ const BlockScale *scales_in(uint32_t stage) {
  return in_shared<BlockScale>(stage + PLANES_STAGE_BYTES<TILE>);
}

// One block's products. Those with a low part are LOW_SCALE too large, and so have their own accumulators.
template <Tile TILE> class BlockProduct {
  static constexpr int COUNT = TILE.bn / 2;
  // Wherever a tile starts, so many columns at a time lie within one square of the pass.
  static constexpr int RUN_COLUMNS = std::gcd(TILE.bn, PACK_SIDE), COLUMN_RUNS = TILE.bn / RUN_COLUMNS;

public:
  // Shared memory answers slowly while wgmma reads it, so this comes before `issue`.
  __device__ void read_scales(uint32_t stage, int first_row) {
    const BlockScale *scales = scales_in<TILE>(stage);
    columns = scales + TILE.bm;
    rows[0] = scales[first_row + acc_row(0)];
    rows[1] = scales[first_row + acc_row(2)];
#pragma unroll
    for (int i = 0; i < COLUMN_RUNS; i++)
      runs[i] = columns[i * RUN_COLUMNS];
  }

  __device__ void issue(uint32_t stage, int first_row) {
    constexpr int HIGH = 0, LOW = PIECES_PER_PLANE;
    const auto multiply = [&](float (&into)[COUNT], int piece_of_a, int piece_of_b, bool accumulate) {
      ptx::Wgmma<TILE.bn>::template f16<true, true>(
          into, piece_descriptor(stage, first_row / WARPGROUP_ROWS * WARPGROUP_ROWS, piece_of_a),
          piece_descriptor(stage, TILE.bm, piece_of_b), accumulate);
    };
    ptx::wgmma_fence();
#pragma unroll
    for (int i = 0; i < PIECES_PER_PLANE; i++) {
      multiply(cross, HIGH + i, LOW + i, i > 0);
      multiply(high, HIGH + i, HIGH + i, i > 0);
      multiply(cross, LOW + i, HIGH + i, true);
    }
    ptx::wgmma_commit();
  }

  // Waits until only IN_FLIGHT later blocks are still being multiplied. Calls release() once it has read the
  // stage.
  template <int IN_FLIGHT, class Release> __device__ void add_to(float (&acc)[COUNT], Release release) {
    uint32_t of_all = BlockScale::COMMON;
#pragma unroll
    for (const BlockScale run : runs)
      of_all &= run.bits;
    if (__all_sync(0xffffffff, of_all)) {
      wait<IN_FLIGHT>();
      release();
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        acc[i] = fmaf(sum(i), rows[i / 2 % 2].scale() * runs[2 * i / RUN_COLUMNS].scale(), acc[i]);
    } else {
      constexpr int EARLY = 16; // are read before the wait; there are no registers for more
      float own[COUNT / 2];
      const auto read = [&](int first, int end) {
#pragma unroll
        for (int i = first; i < end; i += 2) {
          const auto pair = *reinterpret_cast<const Vector<BlockScale, 2> *>(columns + acc_column(2 * i));
          own[i] = pair[0].scale(), own[i + 1] = pair[1].scale();
        }
      };
      read(0, EARLY);
      wait<IN_FLIGHT>();
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
        if (i == EARLY / 2)
          read(EARLY, COUNT / 2);
        acc[i] = fmaf(sum(i) * own[i / 4 * 2 + i % 2], rows[i / 2 % 2].scale(), acc[i]);
      }
      release();
    }
    ptx::pin_registers(acc);
  }

private:
  template <int IN_FLIGHT> __device__ void wait() {
    ptx::wgmma_wait<IN_FLIGHT>();
    ptx::pin_registers(high);
    ptx::pin_registers(cross);
  }

  __device__ float sum(int i) const { return fmaf(cross[i], 1 / LOW_SCALE, high[i]); }

  BlockScale rows[2], runs[COLUMN_RUNS];
  const BlockScale *columns;
  float high[COUNT], cross[COUNT]; // the first wgmma into each ignores what it holds
};

} // namespace hopper
