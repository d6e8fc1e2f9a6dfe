// split_short's two ways from the stages in shared memory to accumulators in wgmma's layout. `a` and `b` are
// the addresses of the first lines in the first stage.
#pragma once

#include "common/warp_layout.cuh"
#include "hopper/epilogue.cuh"
#include "ptx/ldmatrix.cuh"
#include "split/short_tile.cuh"
#include "split/tf32_products.cuh"

namespace hopper {

constexpr int SHORT_COLUMNS = 32, SHORT_ACCUMULATORS = WARP_ROWS * SHORT_COLUMNS / WARP_SIZE;

// A warp's 16 rows of what its warpgroup multiplies. A is split in registers, and B's halves are in the
// stages.
class SplitRows {
public:
  static constexpr int STEP = INSTRUCTION_BYTES / sizeof(float), STEPS_PER_STAGE = STAGE_DEPTH / STEP;
  float acc[SHORT_ACCUMULATORS] = {};

  __device__ SplitRows(ShortTile tile, uint32_t a, uint32_t b, int depth) : tile(tile), a(a), b(b) {
    int steps = (depth + STEP - 1) / STEP;
#pragma unroll 1
    for (; steps >= 4; steps -= 4)
      add_steps<4>();
    if (steps & 2)
      add_steps<2>();
    if (steps & 1)
      add_steps<1>();
  }

private:
  template <int STEPS> __device__ void add_steps() {
    uint32_t high[STEPS][4], low[STEPS][4];
    uint64_t high_of_b[STEPS];
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
      const uint32_t stage = i / STEPS_PER_STAGE * tile.stage_bytes(), step = i % STEPS_PER_STAGE;
      uint32_t values[4];
      ptx::ldmatrix(values, in_shared<char>(a + stage + quad_offset(lane() % 16, 2 * step + lane() / 16)));
#pragma unroll
      for (int j = 0; j < 4; j++)
        split_into_tf32(values[j], high[i][j], low[i][j]);
      high_of_b[i] =
          ptx::advance_descriptor(ptx::narrow_matrix_descriptor(b), stage + step * INSTRUCTION_BYTES);
    }
    float partial[SHORT_ACCUMULATORS]; // the first wgmma ignores what they hold
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
      ptx::pin_registers(high[i]);
      ptx::pin_registers(low[i]);
    }
    start_tf32_products<SHORT_COLUMNS>(
        partial, high, low, [&](int i) { return high_of_b[i]; }, tile.plane_bytes());
    a += STEPS / STEPS_PER_STAGE * tile.stage_bytes();
    b += STEPS / STEPS_PER_STAGE * tile.stage_bytes();
    ptx::wgmma_wait<0>();
    ptx::pin_registers(partial);
#pragma unroll
    for (int i = 0; i < SHORT_ACCUMULATORS; i++)
      acc[i] = fmaf(partial[i], TF32_SCALE_BACK, acc[i]);
  }

  ShortTile tile;
  uint32_t a, b;
};

// A warp's square of 32 rows and columns, by multiply-adds, from stages that hold B as it is. A lane computes
// the accumulators that wgmma would give to another lane, its twin, and hands them over at the end. That
// order halves the reads of shared memory.
class FmaSquare {
public:
  static constexpr int SIDE = SHORT_COLUMNS, HALVES = SIDE / WARP_ROWS;

  __device__ FmaSquare(ShortTile tile, uint32_t a, uint32_t b, unsigned depth) {
    using Floats = Vector<float, QUAD>;
    const unsigned twin = lane_along<8>() * 4 + lane_along<4>();
#pragma unroll 1
    for (unsigned quad = 0; quad * QUAD < depth; quad++) {
      const uint32_t stage = quad / QUADS * tile.stage_bytes();
      const uint32_t of_a = a + stage + quad_offset(acc_row(0, twin), quad % QUADS),
                     of_b = b + stage + quad_offset(acc_column(0, twin), quad % QUADS);
      Floats rows[2 * HALVES], columns[SHORT_ACCUMULATORS / 2];
#pragma unroll
      for (int i = 0; i < 2 * HALVES; i++)
        rows[i] = *in_shared<Floats>(of_a + i * STAGE_GROUP_BYTES);
#pragma unroll
      for (int j = 0; j < SHORT_ACCUMULATORS / 2; j++)
        columns[j] = *in_shared<Floats>(of_b + j / 2 * STAGE_GROUP_BYTES + j % 2 * STAGE_ROW_BYTES);
#pragma unroll
      for (int k = 0; k < QUAD; k++)
#pragma unroll
        for (int i = 0; i < 2 * HALVES; i++)
#pragma unroll
          for (int j = 0; j < SHORT_ACCUMULATORS / 2; j++)
            twins_acc[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2] += rows[i][k] * columns[j][k];
    }
  }

  // This lane's own accumulators of the upper or the lower 16 rows.
  __device__ void fetch(float (&acc)[SHORT_ACCUMULATORS], bool lower) const {
    const int holder = lane() / 4 * 2 + lane() % 2 + lane() / 2 % 2 * 16;
#pragma unroll
    for (int i = 0; i < SHORT_ACCUMULATORS; i++)
      acc[i] = __shfl_sync(0xffffffff, lower ? twins_acc[1][i] : twins_acc[0][i], holder);
  }

private:
  float twins_acc[HALVES][SHORT_ACCUMULATORS] = {};
};

} // namespace hopper
