// Tiles whose K is sliced among the threads of a block, and the grids that cover a problem with them.
#pragma once

#include "common/kept.h"
#include "common/launch.cuh"
#include "cost/block_cost.cuh"
#include "skinny/oriented.cuh"

#include <algorithm>
#include <climits>
#include <iterator>

struct SlicedTile {
  int thin, wide;         // a block's lines of each operand
  int own_thin, own_wide; // a thread's
  int slices;             // groups of threads, each with the whole tile and a share of K
  int depth;              // K positions that the block takes in one step
  bool along_k = false;   // whether neighbouring threads differ in their slice, rather than in their lines

  __host__ __device__ constexpr int lanes() const { return thin / own_thin * (wide / own_wide); }
  __host__ __device__ constexpr int own_accumulators() const { return own_thin * own_wide; }
  __host__ __device__ constexpr int threads() const { return lanes() * slices; }
};

struct SlicedGrid {
  int64_t wide_blocks, thin_blocks;
  int64_t splits, split_depth; // of K, over blockIdx.z

  double blocks() const { return static_cast<double>(wide_blocks) * thin_blocks * splits; }
  bool can_launch() const {
    return wide_blocks <= INT_MAX && thin_blocks <= UINT16_MAX && split_depth <= INT_MAX / 2;
  }
};

// Splits K as far as it takes to have `wanted_blocks`, and no further.
inline SlicedGrid sliced_grid(const gemmlab_problem &problem, const SlicedTile &tile, int wanted_blocks) {
  const int64_t wide_blocks = ceil_div(std::max(problem.m, problem.n), tile.wide);
  const int64_t thin_blocks = ceil_div(std::min(problem.m, problem.n), tile.thin);
  const int64_t splits = std::max<int64_t>(wanted_blocks / wide_blocks / thin_blocks, 1);
  const int64_t split_depth = round_up(ceil_div(problem.k, splits), tile.depth);
  return {wide_blocks, thin_blocks, ceil_div(problem.k, split_depth), split_depth};
}

inline double sliced_us(const gemmlab_problem &problem, const gemmlab_card &card, const SlicedGrid &grid,
                        const BlockCost &cost, double memory_slack) {
  return grid_us(card, grid.blocks(), cost, memory_slack * traffic_us(problem, card, grid.thin_blocks)) +
         gemmlab_split_k_us(&problem, &card, static_cast<int>(grid.splits));
}

inline size_t sliced_workspace_bytes(const gemmlab_problem &problem, const SlicedGrid &grid) {
  return gemmlab_partial_bytes(&problem, static_cast<int>(grid.splits));
}

template <class T> using SlicedFunction = void (*)(Oriented<T>, int split_depth);

template <class T>
gemmlab_status launch_sliced(SlicedFunction<T> kernel, const SlicedTile &tile, const SlicedGrid &grid,
                             size_t shared_bytes, const gemmlab_job &job, const gemmlab_operands &operands,
                             cudaStream_t stream) {
  const auto splits = static_cast<int>(grid.splits);
  // Behind a different kernel, these blocks would pile up on the SMs that it left idle. Other grids gain more
  // from room for the next launch beside them than from lying evenly.
  const bool nearly_one_each = grid.blocks() <= job.card.sm_count && grid.blocks() > 0.75 * job.card.sm_count;
  const Launch shape = {.grid = dim3(grid.wide_blocks, grid.thin_blocks, splits),
                        .block = dim3(tile.threads()),
                        .shared_bytes = shared_bytes,
                        .dependent = true,
                        .spread = shared_bytes > 0 && nearly_one_each};
  GEMMLAB_TRY(launch(kernel, shape, job.card, stream, oriented<T>(job, operands, splits),
                     static_cast<int>(grid.split_depth)));
  return gemmlab_split_k_reduce(&job, &operands, splits, stream);
}
