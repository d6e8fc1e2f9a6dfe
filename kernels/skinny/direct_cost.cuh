// What the kernel of direct_kernel.cuh takes. Its limit is L1, which serves one cache line a clock.
#pragma once

#include "common/block_reduce.cuh"
#include "skinny/sliced_grid.cuh"

// The cache lines that one load of a warp touches, when its lanes span `lines` lines and `slices` slices.
inline double lines_touched(const Side &side, int lines, int slices, size_t element_bytes) {
  constexpr double CACHE_LINE_BYTES = 128;
  if (side.k_major)
    return static_cast<double>(std::min<int64_t>(lines, side.lines));
  const double row_bytes =
      static_cast<double>(std::max<int64_t>(side.ld, 1)) * static_cast<double>(element_bytes);
  return std::min<double>(slices, std::ceil(slices * row_bytes / CACHE_LINE_BYTES));
}

inline BlockCost direct_block_cost(const gemmlab_problem &problem, const gemmlab_card &card,
                                   const SlicedTile &tile, const SlicedGrid &grid) {
  const Orientation sides = orientation_of(problem);
  const size_t bytes = gemmlab_type_size(problem.type);
  const int warps = tile.threads() / WARP_SIZE, depth = tile.depth / tile.slices;
  const int lanes = tile.along_k ? 1 : std::min(tile.lanes(), WARP_SIZE);
  const int wide_lanes = std::min(tile.wide / tile.own_wide, lanes), slices = WARP_SIZE / lanes;
  const double touched = tile.own_thin * lines_touched(sides.thin, lanes / wide_lanes, slices, bytes) +
                         tile.own_wide * lines_touched(sides.wide, wide_lanes, slices, bytes);
  const double steps = static_cast<double>(grid.split_depth) / tile.depth;
  const double filled = static_cast<double>(problem.k) / static_cast<double>(grid.split_depth * grid.splits);
  const int loads = tile.own_thin + tile.own_wide;
  const double width = bytes == 8   ? FITTED(&card, "direct.f64_slowdown")
                       : bytes == 2 ? FITTED(&card, "direct.half_slowdown")
                                    : 1;
  const double step = std::max(warps * depth * (loads + filled * touched) * width,
                               multiply_add_clocks(problem, card, tile.thin * tile.wide * tile.depth));
  return {.busy_clocks = FITTED(&card, "direct.per_warp") * warps + steps * step +
                         FITTED(&card, "direct.per_accumulator") * warps * tile.own_accumulators() *
                             (tile.along_k ? FITTED(&card, "direct.shuffle_slowdown") : 1),
          .waiting_clocks = steps * FITTED(&card, "direct.step_latency"),
          .threads = tile.threads(),
          .registers = 32 + 2 * loads * depth};
}

inline double direct_us(const gemmlab_problem &problem, const gemmlab_card &card, const SlicedTile &tile,
                        const SlicedGrid &grid) {
  // The distance between the K positions of one slice is a 32-bit number.
  const auto stride_fits = [&](const Side &side) {
    return side.k_major || side.ld <= UINT32_MAX / tile.slices;
  };
  const Orientation sides = orientation_of(problem);
  if (!grid.can_launch() || !stride_fits(sides.thin) || !stride_fits(sides.wide))
    return INFINITY;
  return sliced_us(problem, card, grid, direct_block_cost(problem, card, tile, grid),
                   FITTED(&card, "direct.memory_slack"));
}
