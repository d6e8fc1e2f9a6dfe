// Operands cut into narrow pieces, for split_f16 and int8_limbs. The 64 values that a line has in a block of
// K become two rows of 128 bytes, one in each of two planes. The pass writes them just as wgmma wants them in
// shared memory, so a tile is one run of bytes and TMA needs no tensor map:
//
//   [block of K][group of 8 lines][plane][line][128 swizzled bytes]
//
// Within a block the values are in the order of the packing lanes, not of K. A and B agree, so no sum cares.
#pragma once

#include "hopper/pack.cuh"
#include "hopper/variants.cuh"
#include "ptx/tma.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

constexpr int PLANES = 2, PLANES_LINE_BYTES = PLANES * ROW_BYTES, PLANES_GROUP_BYTES = PLANES * GROUP_BYTES;
// The instructions that cover a line: first those of plane 0, then those of plane 1.
constexpr int PIECES_PER_PLANE = ROW_BYTES / INSTRUCTION_BYTES, PIECES = PLANES * PIECES_PER_PLANE;

// Where a 16-byte unit lies, counted from line 0.
__device__ inline int64_t unit_offset(int64_t line, int plane, int unit) {
  const int row = line & (GROUP_ROWS - 1);
  return (line - row) * PLANES_LINE_BYTES + plane * GROUP_BYTES + row * ROW_BYTES + (unit ^ row) * 16;
}

// Something for each line and block of K, in the workspace. Lines are padded to whole tiles.
template <int LINE_BYTES> struct PerLine {
  char *data;
  int lines;

  __device__ int64_t index(int block, int line) const { return int64_t{block} * lines + line; }

  __device__ void load(uint32_t target, int block, int first_line, int count, uint32_t barrier) const {
    ptx::bulk_load(target, data + index(block, first_line) * LINE_BYTES, count * LINE_BYTES, barrier);
  }
};

template <int LINE_BYTES> struct PerLineOfBoth {
  PerLine<LINE_BYTES> a, b;

  static int64_t a_lines(Tile tile, const gemmlab_schedule &schedule) {
    return int64_t{schedule.rows} * tile.bm;
  }
  static int64_t b_lines(Tile tile, const gemmlab_schedule &schedule) {
    return round_up(int64_t{schedule.columns} * tile.bn, PACK_SIDE);
  }

  static size_t bytes(Tile tile, const gemmlab_schedule &schedule) {
    return (a_lines(tile, schedule) + b_lines(tile, schedule)) * schedule.steps * LINE_BYTES;
  }

  static PerLineOfBoth at(char *room, Tile tile, const gemmlab_schedule &schedule) {
    return {{room, static_cast<int>(a_lines(tile, schedule))},
            {room + a_lines(tile, schedule) * schedule.steps * LINE_BYTES,
             static_cast<int>(b_lines(tile, schedule))}};
  }

  // A's lines, then B's.
  template <Tile TILE>
  __device__ void load(uint32_t target, int block, Corner corner, uint32_t barrier) const {
    static_assert(CLUSTER<TILE> == 1);
    a.load(target, block, corner.row, TILE.bm, barrier);
    b.load(target + TILE.bm * LINE_BYTES, block, corner.column, TILE.bn, barrier);
  }
};

using Planes = PerLineOfBoth<PLANES_LINE_BYTES>;

template <Tile TILE> constexpr int PLANES_STAGE_BYTES = (TILE.bm + TILE.bn) * PLANES_LINE_BYTES;

// wgmma's view of one piece of the lines of a stage, from `first_line` on.
__device__ inline uint64_t piece_descriptor(uint32_t stage, int first_line, int piece) {
  return ptx::advance_descriptor(
      ptx::matrix_descriptor(stage + first_line * PLANES_LINE_BYTES, PLANES_GROUP_BYTES),
      piece / PIECES_PER_PLANE * GROUP_BYTES + piece % PIECES_PER_PLANE * INSTRUCTION_BYTES);
}

// The estimate of a strategy that packs `packed_bytes`. It gives up where they would break the promise that a
// workspace is at most A and B, padded, and 64 MiB.
inline double packed_estimate_us(const gemmlab_problem &problem, const gemmlab_card &card,
                                 const gemmlab_schedule &schedule, size_t packed_bytes) {
  constexpr int64_t PADDED_LINES = 128, ALLOWANCE = 64 << 20;
  const int64_t padded = (round_up(problem.m, PADDED_LINES) + round_up(problem.n, PADDED_LINES)) *
                         schedule.steps * PLANES_LINE_BYTES;
  if (packed_offset(problem, schedule) + packed_bytes > static_cast<size_t>(padded + ALLOWANCE))
    return INFINITY;
  return schedule.estimate_us + gemmlab_pack_us(&card, static_cast<double>(packed_bytes));
}

} // namespace hopper
