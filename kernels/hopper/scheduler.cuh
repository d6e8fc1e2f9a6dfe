// Hands each block of the Hopper pipeline its work, one piece a turn: a tile of C and a range of K. The
// producer and the consumers each ask for themselves, and know nothing else of how the problem was cut.
#pragma once

#include "common/tile_order.cuh"
#include "hopper/schedule.h"

namespace hopper {

using Tile = gemmlab_hopper_tile;

template <Tile TILE> constexpr int CLUSTER = TILE.cluster_m * TILE.cluster_n;

struct Corner {
  int row, column;
};

struct Work {
  Corner corner;
  int first_step, end_step;
  int turn; // how many pieces this block has had before
};

template <Tile TILE> class Scheduler {
  static constexpr int BAND_ROWS = 2048;

public:
  explicit Scheduler(const gemmlab_schedule &schedule)
      : schedule(schedule), order(schedule.rows, schedule.columns, BAND_ROWS / (TILE.bm * TILE.cluster_m)) {}

  dim3 grid() const { return dim3(schedule.clusters * CLUSTER<TILE>, 1, schedule.splits); }

  __device__ bool has_work(int turn) const { return index(turn) < schedule.rows * schedule.columns; }

  __device__ Work work(int turn) const {
    const int first_step = blockIdx.z * schedule.steps_per_split;
    return {corner(index(turn)), first_step, min(first_step + schedule.steps_per_split, schedule.steps),
            turn};
  }

private:
  __device__ int index(int turn) const { return blockIdx.x / CLUSTER<TILE> + turn * schedule.clusters; }

  // Ranks go down a cluster's tile first. For `row_stride`, see alternate_rows.cuh.
  __device__ Corner corner(unsigned cluster_tile) const {
    const auto [down, across] = order.place(cluster_tile);
    const unsigned rank = blockIdx.x % CLUSTER<TILE>, odd = down & (schedule.row_stride - 1);
    const int row =
        ((down - odd) * TILE.cluster_m + rank % TILE.cluster_m * schedule.row_stride) * TILE.bm + odd;
    const int column = (across * TILE.cluster_n + rank / TILE.cluster_m) * TILE.bn;
    return {min(row, schedule.last_row), min(column, schedule.last_column)};
  }

  gemmlab_schedule schedule;
  TileOrder order;
};

} // namespace hopper
