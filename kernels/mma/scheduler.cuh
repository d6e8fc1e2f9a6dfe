// Which tile a block computes, and which range of K. A block has one such piece, unless it is one of
// stream-K's sharers, which follow the whole tiles in the grid.
#pragma once

#include "mma/schedule.h"
#include "output/stream_k.cuh"
#include "ptx/settle.cuh"

namespace mma {

struct Piece {
  TileOrder::Place place;
  int64_t first_k;
  int most_depth;
  Slots slots = {0, 0, 1};
  bool is_last = true; // of this block's
};

class Scheduler {
public:
  Scheduler(const gemmlab_mma_grid &grid, unsigned down, unsigned across)
      : order(down, across), split_depth(grid.split.depth), whole_tiles(down * across - grid.stream.tiles),
        steps(grid.stream.span), line(grid.stream) {}

  template <class Tile> __device__ Piece piece(int turn) const {
    // Worked out anew after the main loop, which has no registers to keep it in.
    unsigned block = blockIdx.x, split = blockIdx.z;
    ptx::settle(block);
    ptx::settle(split);
    if (!Tile::STREAMS || block < whole_tiles)
      return {order.place(block), int64_t{split} * split_depth, split_depth};
    // Last tile first. All sharers then begin at the start of K and stop at its end, and share their loads.
    const int sharer = block - whole_tiles, tile = line.last_tile(sharer) - turn;
    const auto [first_step, end_step, slots] = line.piece(sharer, tile, steps);
    return {order.place(whole_tiles + tile), first_step * Tile::BK, (end_step - first_step) * Tile::BK, slots,
            tile == line.first_tile(sharer)};
  }

private:
  TileOrder order;
  int split_depth;
  unsigned whole_tiles;
  int steps;
  StreamLine line;
};

} // namespace mma
