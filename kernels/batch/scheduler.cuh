// Numbers the tiles of a batch or of groups, and tells a warp where a tile lies. The groups' ends are read
// here, on the device, so the host knows only the most tiles that any ends can give.
#pragma once

#include "batch/cost.h"
#include "common/block_reduce.cuh"
#include "common/tile_order.cuh"

#include <numeric>

namespace batch {

struct Piece {
  int item, b_matrix;                       // of A and C, and of B
  int64_t first_row, end_row, first_column; // the rows of the item or the group stop at `end_row`
  __device__ bool exists() const { return item >= 0; }
};

constexpr unsigned BAND = 16; // see common/tile_order.cuh

struct Tiling {
  int bm, bn;
  int64_t m;
  unsigned down, across; // tiles in one item
  unsigned most_tiles;
  unsigned groups;
  const int32_t *group_ends;
  Divisor per_item;
  TileOrder order;
};

// For fewer than 2^31 tiles. Groups go in bands of BAND, whatever `band` is.
inline Tiling tiling_of(const gemmlab_problem &problem, const gemmlab_operands &operands, int bm, int bn,
                        unsigned band = BAND) {
  const auto down = static_cast<unsigned>(ceil_div(problem.m, bm));
  const auto across = static_cast<unsigned>(ceil_div(problem.n, bn));
  return {.bm = bm,
          .bn = bn,
          .m = problem.m,
          .down = down,
          .across = across,
          .most_tiles = static_cast<unsigned>(gemmlab_most_batch_tiles(&problem, bm, bn)),
          .groups = static_cast<unsigned>(problem.groups),
          .group_ends = operands.group_ends,
          .per_item = Divisor(down * across),
          .order = TileOrder(down, across, band)};
}

// For blocks that stay on their SMs, and take one of each round of gridDim.x tiles. An item's last tiles are
// smaller, and a block that kept its place in the round could get only those, or none of them.
class Rounds {
public:
  Rounds(const Tiling &tiling, unsigned blocks) {
    while (tiling.groups == 0 && std::gcd(blocks + shift, tiling.per_item.value) > 1)
      shift++;
    shift %= blocks;
  }

  // This block's tile in the round after that of its last.
  __device__ unsigned next() {
    const unsigned place = blockIdx.x + moved, tile = first + (place < gridDim.x ? place : place - gridDim.x);
    first += gridDim.x;
    moved += moved + shift < gridDim.x ? shift : shift - gridDim.x;
    return tile;
  }

private:
  unsigned shift = 0, first = 0, moved = 0;
};

// A whole warp asks it, for tiles in rising order, once the kernel before this one has ended.
class Scheduler {
  static constexpr unsigned ALL_LANES = 0xffffffff;

public:
  __device__ explicit Scheduler(const Tiling &tiling) : tiling(tiling) {}

  __device__ Piece piece(unsigned tile) {
    if (tile >= tiling.most_tiles)
      return {.item = -1};
    if (tiling.groups > 0)
      return piece_of_group(tile);
    const unsigned item = tiling.per_item.quotient(tile);
    const auto [down, across] = tiling.order.place(tile - item * tiling.per_item.value);
    return {static_cast<int>(item), static_cast<int>(item), int64_t{down} * tiling.bm, tiling.m,
            int64_t{across} * tiling.bn};
  }

private:
  __device__ static unsigned lane() { return threadIdx.x % WARP_SIZE; }
  __device__ static unsigned of_lane(unsigned value, unsigned source) {
    return __shfl_sync(ALL_LANES, value, static_cast<int>(source));
  }

  template <class Combine> __device__ static unsigned inclusive_scan(unsigned value, Combine combine) {
#pragma unroll
    for (unsigned distance = 1; distance < WARP_SIZE; distance *= 2) {
      const unsigned earlier = of_lane(value, lane() - distance);
      value = lane() >= distance ? combine(earlier, value) : value;
    }
    return value;
  }

  __device__ unsigned tiles_down(unsigned rows) const { return (rows + tiling.bm - 1) / tiling.bm; }

  // Moves a group's first piece to its `tile`, as a TileOrder would.
  __device__ Piece placed(Piece piece, unsigned tile, unsigned down) const {
    const unsigned per_band = min(down, BAND) * tiling.across, band = tile / per_band;
    const unsigned at = tile - band * per_band, height = min(down - band * BAND, BAND);
    piece.first_row += int64_t{band * BAND + at % height} * tiling.bm;
    piece.first_column = int64_t{at / height} * tiling.bn;
    return piece;
  }

  __device__ Piece piece_of_group(unsigned tile) {
    unsigned reaching = 0;
    while ((reaching = __ballot_sync(ALL_LANES, tiles_through > tile)) == 0) {
      if (groups_read >= tiling.groups)
        return {.item = -1};
      read_groups();
    }
    const unsigned owner = WARP_SIZE - __popc(reaching);
    const unsigned first_row = of_lane(start, owner), end_row = of_lane(end, owner);
    const unsigned down = tiles_down(end_row - first_row);
    return placed({0, static_cast<int>(groups_read - WARP_SIZE + owner), first_row, end_row, 0},
                  tile + down * tiling.across - of_lane(tiles_through, owner), down);
  }

  // Gives each lane one of the next groups. Whatever the ends hold, the runs are disjoint and lie inside m.
  __device__ void read_groups() {
    const unsigned rows_before = of_lane(end, WARP_SIZE - 1);
    const unsigned tiles_before = of_lane(tiles_through, WARP_SIZE - 1);
    const unsigned group = groups_read + lane();
    const int given = group < tiling.groups ? tiling.group_ends[group] : 0;
    end = inclusive_scan(max(min(given, static_cast<int>(tiling.m)), static_cast<int>(rows_before)),
                         [](unsigned a, unsigned b) { return max(a, b); });
    const unsigned end_before = of_lane(end, lane() - 1);
    start = lane() > 0 ? end_before : rows_before;
    tiles_through = tiles_before + inclusive_scan(tiles_down(end - start) * tiling.across,
                                                  [](unsigned a, unsigned b) { return a + b; });
    groups_read += WARP_SIZE;
  }

  const Tiling &tiling;
  unsigned groups_read = 0;
  unsigned start = 0, end = 0, tiles_through = 0; // the lane's group, and the tiles up to its last
};

} // namespace batch
