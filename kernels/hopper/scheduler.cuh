// Hands each block of the Hopper pipeline its work, one piece a turn: a tile of C and a range of K. The
// producer and the consumers each ask for themselves, and know nothing else of how the problem was cut.
#pragma once

#include "common/tile_order.cuh"
#include "hopper/schedule.h"
#include "output/stream_k.cuh"

namespace hopper {

using Tile = gemmlab_hopper_tile;

template <Tile TILE> constexpr int CLUSTER = TILE.cluster_m * TILE.cluster_n;

// A kernel's tile with no stages is only its largest. The schedule has the one in use, and may use stream-K.
template <Tile TILE> constexpr bool FLEXIBLE = TILE.stages == 0;

struct Corner {
  int row, column;
};

struct Work {
  Corner corner;
  int first_step, end_step;
  int turn;                // how many pieces this block has had before
  Slots slots = {0, 0, 1}; // of stream-K
  // A tile that was moved to end with C repeats so many rows of its neighbour's. One that only fills a
  // cluster repeats all.
  int repeated_rows = 0;
};

template <Tile TILE> class Scheduler {
  static constexpr unsigned BAND_ROWS = 2048;

public:
  explicit Scheduler(const gemmlab_schedule &schedule)
      : schedule(schedule),
        order(schedule.rows, schedule.columns,
              schedule.goes_across ? 1 : std::bit_floor(BAND_ROWS / (tile().bm * tile().cluster_m))),
        whole_tiles(schedule.rows * schedule.columns - schedule.stream.tiles),
        whole_turns(whole_tiles / schedule.clusters), line(schedule.stream),
        down_log2(std::countr_zero<unsigned>(tile().cluster_m)),
        cluster_log2(std::countr_zero(cluster_size())) {}

  __host__ __device__ Tile tile() const { return FLEXIBLE<TILE> ? schedule.tile : TILE; }
  __host__ __device__ unsigned cluster_size() const { return tile().cluster_m * tile().cluster_n; }
  dim3 grid() const { return dim3(schedule.clusters * cluster_size(), 1, schedule.splits); }

  __device__ bool has_work(int turn) const {
    if (!is_streamed(turn))
      return index(turn) < whole_tiles;
    return streamed_tile(turn) <= line.last_tile(cluster());
  }

  __device__ Work work(int turn) const {
    if (is_streamed(turn))
      return streamed_work(turn);
    const int first_step = blockIdx.z * schedule.steps_per_split;
    const auto [row, column] = corner(index(turn));
    return {.corner = {min(row, schedule.last_row), min(column, schedule.last_column)},
            .first_step = first_step,
            .end_step = min(first_step + schedule.steps_per_split, schedule.steps),
            .turn = turn,
            .repeated_rows =
                column - tile().bn >= schedule.last_column ? tile().bm : max(row - schedule.last_row, 0)};
  }

  gemmlab_schedule schedule;

private:
  __device__ unsigned cluster() const {
    return FLEXIBLE<TILE> ? blockIdx.x >> cluster_log2 : blockIdx.x / cluster_size();
  }
  __device__ int index(int turn) const { return cluster() + turn * schedule.clusters; }

  __device__ bool is_streamed(int turn) const {
    return FLEXIBLE<TILE> && schedule.stream.tiles > 0 && turn >= whole_turns;
  }

  __device__ int streamed_tile(int turn) const { return line.first_tile(cluster()) + turn - whole_turns; }

  __device__ Work streamed_work(int turn) const {
    const int tile = streamed_tile(turn);
    const auto [first_step, end_step, slots] = line.piece(cluster(), tile, schedule.steps);
    return {corner(whole_tiles + tile), first_step, end_step, turn, slots};
  }

  // Ranks go down a cluster's tile first.
  __device__ Corner corner(unsigned cluster_tile) const {
    const auto [down, across] = order.place(cluster_tile);
    const Tile tile = this->tile();
    const unsigned rank = blockIdx.x & (cluster_size() - 1);
    const unsigned rank_across = FLEXIBLE<TILE> ? rank >> down_log2 : rank / tile.cluster_m;
    const int row = (down * tile.cluster_m + (rank & (tile.cluster_m - 1))) * tile.bm;
    const int column = (across * tile.cluster_n + rank_across) * tile.bn;
    return {row, column};
  }

  TileOrder order;
  int whole_tiles, whole_turns;
  StreamLine line;
  unsigned down_log2, cluster_log2;
};

} // namespace hopper
