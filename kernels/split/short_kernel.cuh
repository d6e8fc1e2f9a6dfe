// The kernel of split_short. A block takes a tile of C, and a warpgroup one piece of it after another.
#pragma once

#include "hopper/tensor_map.h"
#include "ptx/tma.cuh"
#include "split/fallback_count.cuh"
#include "split/short_multiply.cuh"

namespace hopper {

constexpr int SHORT_MOST_THREADS = 4 * WARPGROUP;

struct ShortArguments {
  CUtensorMap map_of_c;
  bool stores_by_tma;
  ShortOperand a, b;
  Output<float> output;
  ShortTile tile;
  int stages, stages_per_load;
  unsigned long long *fallback_products;
};

// Shared memory holds the stages, and then a staging buffer for each warp's stores.
class ShortBlock {
public:
  __device__ explicit ShortBlock(const ShortArguments &arguments)
      : arguments(arguments), tile(arguments.tile),
        corner{static_cast<int>(blockIdx.y) * tile.rows, static_cast<int>(blockIdx.x) * tile.columns},
        rows(min(static_cast<int>(arguments.output.m) - corner.row, tile.rows)),
        columns(min(static_cast<int>(arguments.output.n) - corner.column, tile.columns)),
        stages(first_group()) {}

  // Fills the stages, or else puts B's values in the place of their high halves. Says whether all that this
  // thread has seen can be split.
  __device__ bool fill_stages(bool split) const {
    const int groups_of_b = (columns + WARP_SIZE - 1U) / WARP_SIZE;
    const int groups = groups_of_b + (split ? (rows + WARP_SIZE - 1U) / WARP_SIZE : 0);
    bool can_split = true;
#pragma unroll 1
    for (int group = own_warp, stage = 0;; group += blockDim.x / WARP_SIZE) {
      for (; group >= groups; group -= groups)
        stage += arguments.stages_per_load;
      if (stage >= arguments.stages)
        break;
      const bool of_b = group < groups_of_b;
      const int line = (of_b ? group : group - groups_of_b) * WARP_SIZE;
      const WarpLoad load(of_b ? arguments.b : arguments.a, (of_b ? corner.column : corner.row) + line,
                          stage * STAGE_DEPTH, min(arguments.stages_per_load, arguments.stages - stage));
      can_split &= load.store(stage * tile.stage_bytes() + line_of_a(line + (of_b ? tile.rows : 0)),
                              tile.stage_bytes(), of_b && split ? tile.plane_bytes() : 0);
    }
    return can_split;
  }

  __device__ void multiply_halves() const {
    each_piece<WARPGROUP_ROWS, WARPGROUP_WARPS>([&](int top, int column) {
      const int row = top + own_warp % WARPGROUP_WARPS * WARP_ROWS;
      SplitRows piece(tile, line_of_a(row), line_of_b(column), depth());
      if (arguments.stores_by_tma)
        store_by_tma(piece.acc, in_c(row, column));
      else
        store_warp_tile(piece.acc, arguments.output, in_c(row, column), in_shared<char>(staging()));
    });
    if (ptx::elect_one())
      ptx::wait_until_stores_have_read();
  }

  __device__ void multiply_values() const {
    if (threadIdx.x == 0)
      count_fallback(arguments.fallback_products, arguments.output, corner.row, corner.column, rows, columns,
                     depth());
    each_piece<FmaSquare::SIDE, 1>([&](int top, int column) {
      const FmaSquare square(tile, line_of_a(top), line_of_b(column), depth());
#pragma unroll 1
      for (int half = 0; half < FmaSquare::HALVES; half++) {
        float acc[SHORT_ACCUMULATORS];
        square.fetch(acc, half);
        store_warp_tile(acc, arguments.output, in_c(top + half * WARP_ROWS, column),
                        in_shared<char>(staging()));
      }
    });
  }

private:
  __device__ int depth() const { return static_cast<int>(arguments.a.operand.depth); }
  __device__ uint32_t line_of_a(int row) const { return stages + row * STAGE_ROW_BYTES; }
  __device__ uint32_t line_of_b(int column) const { return line_of_a(tile.rows + column); }
  __device__ uint32_t staging() const {
    return stages + arguments.stages * tile.stage_bytes() + own_warp * STAGING_BYTES;
  }
  __device__ Corner in_c(int row, int column) const { return {corner.row + row, corner.column + column}; }

  // Calls action(row, column) for each piece that falls to this team of warps.
  template <int ROWS, unsigned WARPS, class Action> __device__ void each_piece(Action action) const {
    const int width = (columns + SHORT_COLUMNS - 1) & -SHORT_COLUMNS,
              stride = blockDim.x / (WARPS * WARP_SIZE) * SHORT_COLUMNS;
#pragma unroll 1
    for (int column = own_warp / WARPS * SHORT_COLUMNS, row = 0;; column += stride) {
      for (; column >= width; column -= width)
        row += ROWS;
      if (row >= rows)
        break;
      action(row, column);
    }
  }

  // The warp goes on to its next piece while TMA writes this one.
  __device__ void store_by_tma(const float (&acc)[SHORT_ACCUMULATORS], Corner at) const {
    static_assert(SHORT_COLUMNS * sizeof(float) == ROW_BYTES && STAGING_BYTES % ROW_BYTES == 0);
    const Epilogue<float> &epilogue = arguments.output.epilogue;
    if (ptx::elect_one())
      ptx::wait_until_stores_have_read();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < SHORT_ACCUMULATORS; i += 2) {
      const uint32_t plain = staging() + acc_row(i) * ROW_BYTES + acc_column(i) * uint32_t{sizeof(float)};
      const uint32_t swizzled = plain ^ plain / ROW_BYTES % GROUP_ROWS * uint32_t{sizeof(Quad)};
      *in_shared<float2>(swizzled) = {epilogue(acc[i]), epilogue(acc[i + 1])};
    }
    ptx::fence_shared_for_async();
    __syncwarp();
    if (ptx::elect_one())
      ptx::tensor_store(staging(), &arguments.map_of_c, at.row, at.column);
  }

  const ShortArguments &arguments;
  ShortTile tile;
  Corner corner;
  int rows, columns; // that lie inside C
  uint32_t stages;
  unsigned own_warp = warp();
};

static __global__ __launch_bounds__(SHORT_MOST_THREADS,
                                    1) void multiply_short(const __grid_constant__ ShortArguments arguments) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const ShortBlock block(arguments);
  if (arguments.stores_by_tma && threadIdx.x == 0)
    ptx::prefetch_tensor_map(&arguments.map_of_c);
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  // A loop, so that the long code of `fill_stages` stands once.
  bool split = true;
#pragma unroll 1
  for (;; split = false) {
    const bool can_split = block.fill_stages(split);
    ptx::fence_shared_for_async();
    if (warp_uniform(__syncthreads_and(can_split || !split)))
      break;
  }
  if (split)
    block.multiply_halves();
  else
    block.multiply_values();
#endif
}

} // namespace hopper
