// Operands that TMA loads through a tensor map, from where they lie if it can, and else from a copy.
#pragma once

#include "hopper/alternate_rows.cuh"
#include "hopper/pack.cuh"
#include "hopper/pipeline.cuh"
#include "hopper/tensor_map.h"
#include "ptx/tma.cuh"

namespace hopper {

// A step takes 128 bytes of K. In a stage, rows of 128 bytes run as the operand's stored rows do: one for
// each line if it is K-major, and else one for each k, in squares.
template <class T> constexpr int SQUARE_SIDE = ROW_BYTES / sizeof(T);
template <class T> constexpr int SQUARE_BYTES = SQUARE_SIDE<T> * ROW_BYTES;

// A tile's lines of one operand, and how many blocks of its cluster need the same ones. Each of those fetches
// its share of the rows for all. Their ranks are `rank_stride` apart.
struct Share {
  int lines, sharers, rank_stride;
};

constexpr __host__ __device__ Share share_of_a(Tile tile) {
  return {tile.bm, tile.cluster_n, tile.cluster_m};
}
constexpr __host__ __device__ Share share_of_b(Tile tile) { return {tile.bn, tile.cluster_m, 1}; }

template <class T> struct Boxes {
  CUtensorMap map;
  bool k_major;

  __host__ __device__ int box_rows(Share share) const {
    return (k_major ? share.lines : SQUARE_SIDE<T>) / share.sharers;
  }

  template <Share SHARE>
  __device__ void load(uint32_t target, int first_line, int k, uint32_t barrier) const {
    static_assert(SHARE.lines % SQUARE_SIDE<T> == 0 && SQUARE_SIDE<T> % (SHARE.sharers * GROUP_ROWS) == 0);
    constexpr unsigned FIRST_SHARERS =
        ((1 << SHARE.sharers * SHARE.rank_stride) - 1) / ((1 << SHARE.rank_stride) - 1);
    const unsigned rank = ptx::cluster_rank(), place = rank / SHARE.rank_stride % SHARE.sharers;
    const int skipped = place * box_rows(SHARE);
    const auto load_box = [&](uint32_t box, int row, int column) {
      if constexpr (SHARE.sharers == 1)
        ptx::tensor_load(box, &map, row, column, barrier);
      else
        ptx::tensor_multicast(box + skipped * ROW_BYTES, &map, row + skipped, column, barrier,
                              FIRST_SHARERS << (rank - place * SHARE.rank_stride));
    };
    if (k_major)
      load_box(target, first_line, k);
    else
#pragma unroll
      for (int square = 0; square < SHARE.lines / SQUARE_SIDE<T>; square++)
        load_box(target + square * SQUARE_BYTES<T>, k, first_line + square * SQUARE_SIDE<T>);
  }
};

// The producer's half of a Scheme that loads boxes. `a` and `b` are wgmma's operands.
template <class T> struct BoxArguments {
  Boxes<T> a, b;
  Output<T> output;
  AlternateRows alternate_rows;
};

template <class T, Tile TILE> struct BoxLoader {
  using Arguments = BoxArguments<T>;
  static constexpr int A_BYTES = TILE.bm * ROW_BYTES, STAGE_BYTES = A_BYTES + TILE.bn * ROW_BYTES, BATCH = 1;

  __device__ static void prefetch(const Arguments &arguments) {
    ptx::prefetch_tensor_map(&arguments.a.map);
    ptx::prefetch_tensor_map(&arguments.b.map);
  }

  __device__ static void load(const Arguments &arguments, Corner corner, int step, uint32_t stage,
                              uint32_t barrier) {
    const int k = step * SQUARE_SIDE<T> - arguments.alternate_rows.lead(corner);
    arguments.a.template load<share_of_a(TILE)>(stage, corner.row, k, barrier);
    arguments.b.template load<share_of_b(TILE)>(stage + A_BYTES, corner.column, k, barrier);
  }
};

// Writes each line as an aligned row.
template <class T> struct RowPacker {
  T *data;
  int rows;
  int64_t ld;

  __host__ __device__ int lines() const { return rows; }

  __device__ void write(const Slices<T> &slices, int block) const {
#pragma unroll
    for (int i = 0; i < SLICES * RUNS; i++) {
      const Slice<T> &slice = slices[i / RUNS];
      if (const int k = block * PACK_DEPTH + slice.k_of(i % RUNS); slice.line < rows && k < ld)
        *reinterpret_cast<Vector<T, RUN> *>(data + slice.line * ld + k) = slice.runs[i % RUNS];
    }
  }
};

template <class T> using RowCopy = PackJob<T, RowPacker<T>>;

constexpr int COPY_ROW_MULTIPLE = PACK_DEPTH;

// Room for a copy of an operand, either way round.
inline size_t copy_bytes(int64_t lines, int64_t depth, size_t element_bytes) {
  return round_up(lines, COPY_ROW_MULTIPLE) * round_up(depth, COPY_ROW_MULTIPLE) * element_bytes;
}

// Points `boxes` at the operand, or at `room` if `copy` has to bring it there first: because its rows are not
// aligned, or to make it K-major.
template <class T>
gemmlab_status map_operand(gemmlab_type type, Operand<T> operand, bool make_k_major, Share share,
                           int row_stride, char *room, Boxes<T> &boxes, RowCopy<T> &copy) {
  boxes.k_major = operand.k_major || make_k_major;
  const bool transposes = boxes.k_major != operand.k_major;
  if (!boxes.k_major) // from here on, the lines are the rows that TMA will see
    operand = {operand.data, operand.depth, operand.lines, operand.ld, true};
  copy = {operand, {}};
  if (transposes || !gemmlab_fits_tensor_map(operand.ld, sizeof(T)) || !is_aligned(operand.data, 16)) {
    copy.packer = {reinterpret_cast<T *>(room), static_cast<int>(operand.lines),
                   round_up(operand.depth, COPY_ROW_MULTIPLE)};
    operand.data = copy.packer.data;
    operand.depth = operand.ld = copy.packer.ld; // whole boxes load faster, and the padding is zeros
  }
  return gemmlab_tensor_map(&boxes.map, type, operand.data, operand.lines, operand.depth, operand.ld,
                            boxes.box_rows(share), row_stride);
}

} // namespace hopper
