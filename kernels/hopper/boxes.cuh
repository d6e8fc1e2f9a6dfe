// Operands that TMA loads through tensor maps, as they lie. Operand 0 has the tile's rows and operand 1 its
// columns: they are A and B, or B and A for a kernel that computes the transpose of C.
#pragma once

#include "common/operand.cuh"
#include "hopper/pipeline.cuh"
#include "hopper/tensor_map.h"
#include "output/output.cuh"
#include "ptx/tma.cuh"

namespace hopper {

// A step takes 128 bytes of K. In a stage, rows of 128 bytes run as the operand's stored rows do: one for
// each line if it is K-major, and else one for each k, in squares.
template <class T> constexpr int SQUARE_SIDE = ROW_BYTES / sizeof(T);
template <class T> constexpr int SQUARE_BYTES = SQUARE_SIDE<T> * ROW_BYTES;

// A tile's lines of one operand, and how many blocks of its cluster need the same ones. Each of those fetches
// its share of the rows for all. Their ranks are `rank_stride` apart; both are powers of two.
struct Share {
  int lines, sharers, rank_stride;
};

// Where a tile's boxes of one operand lie in a stage, and which of them a block loads.
struct Boxes {
  bool k_major;
  int box_rows, squares, whole_squares;
  int offset, room, loaded_bytes; // in a stage
  unsigned rank_mask, rank_shift; // find a block's place among the sharers in its rank
  unsigned prefetch_mask;         // a block prefetches if its number has none of these bits
  unsigned first_sharers;         // a bit for rank 0 and for each that shares with it
};

// The second map is for a last square that the tile does not fill.
using BoxMaps = CUtensorMap[2];

template <class T>
gemmlab_status describe_boxes(gemmlab_type type, const Operand<T> &operand, Share share, bool reads_ahead,
                              Boxes &boxes, BoxMaps &maps) {
  boxes.k_major = operand.k_major;
  boxes.rank_mask = (share.sharers - 1) * share.rank_stride;
  boxes.rank_shift = std::countr_zero(static_cast<unsigned>(share.rank_stride));
  boxes.first_sharers = ((1 << share.sharers * share.rank_stride) - 1) / ((1 << share.rank_stride) - 1);
  if (operand.k_major) {
    // TMA is slow to fill rows with zeros, so a box has no more rows than the operand. wgmma then multiplies
    // whatever lies behind the box, into accumulators that are never stored.
    boxes.box_rows =
        share.sharers > 1 ? share.lines / share.sharers : std::min<int64_t>(share.lines, operand.lines);
    boxes.loaded_bytes = boxes.box_rows * share.sharers * ROW_BYTES;
    boxes.room = round_up(boxes.loaded_bytes, GROUP_BYTES);
    return gemmlab_tensor_map(&maps[0], type, operand.data, operand.lines, operand.depth, operand.ld,
                              {boxes.box_rows, ROW_BYTES, reads_ahead});
  }
  boxes.box_rows = SQUARE_SIDE<T> / share.sharers;
  boxes.squares = ceil_div(share.lines, SQUARE_SIDE<T>);
  boxes.whole_squares = share.lines / SQUARE_SIDE<T>;
  boxes.loaded_bytes = share.lines * ROW_BYTES;
  boxes.room = boxes.squares * SQUARE_BYTES<T>;
  const int widths[] = {SQUARE_SIDE<T>, share.lines % SQUARE_SIDE<T>};
  for (int i = 0; i < 2 && widths[i] > 0; i++)
    GEMMLAB_TRY(gemmlab_tensor_map(&maps[i], type, operand.data, operand.depth, operand.lines, operand.ld,
                                   {boxes.box_rows, widths[i] * int{sizeof(T)}, reads_ahead}));
  return GEMMLAB_OK;
}

// Where stream-K keeps its partial sums; see stream_k.cuh.
struct StreamRoom {
  int *counters;
  void *partials;
};

struct BoxArguments {
  BoxMaps maps[2], maps_of_c;
  Boxes boxes[2];
  RingShape ring;
  int height, width; // of the tile
  int staging_bytes; // of each warp, in the scratch
  bool transposed;   // the tile's rows are columns of C
  int lead_steps;    // see multiply_tile
  bool stores_by_tma;
  StreamRoom stream;
};

// For a C of the inputs' type.
template <class T> struct TypedArguments : BoxArguments {
  Output<T> output;
  FusingEpilogue<T> fusing; // the problem's own bias and activation
  bool stores_plainly;      // C takes alpha times the accumulators, 16 bytes at a time
  bool only_stores;         // and there is no alpha, bias or activation
};

// The producers' half of a Scheme that loads boxes.
template <class T> struct BoxLoader {
  using Arguments = TypedArguments<T>;
  static constexpr int STAGE_BYTES = 0; // see Arguments::ring
  // A store of f32 has no registers to spare for the next Work.
  static constexpr bool LOOKS_AHEAD = sizeof(T) < 4;

  __device__ static void prefetch(const BoxArguments &arguments) {
    ptx::prefetch_tensor_map(&arguments.maps[0][0]);
    ptx::prefetch_tensor_map(&arguments.maps[1][0]);
    if (arguments.stores_by_tma)
      ptx::prefetch_tensor_map(&arguments.maps_of_c[0]);
  }

  // A block's own boxes of one operand of one tile. All that is the same in each step is worked out first.
  class Producer {
    static constexpr int MOST_SQUARES = 4;

  public:
    __device__ Producer(const BoxArguments &arguments, int operand, const Work &work)
        : operand(operand), boxes(arguments.boxes[operand]) {
      const int skipped = ((ptx::cluster_rank() & boxes.rank_mask) >> boxes.rank_shift) * boxes.box_rows;
      const int line = operand == 0 ? work.corner.row : work.corner.column;
      const int k = work.first_step * SQUARE_SIDE<T>;
      map = arguments.maps[operand];
      row = (boxes.k_major ? line : k) + skipped;
      column = boxes.k_major ? k : line;
      offset = boxes.offset + skipped * ROW_BYTES;
      sharers = boxes.first_sharers << (ptx::cluster_rank() & ~boxes.rank_mask);
      steps = work.end_step - work.first_step;
    }

    __device__ void prefetch(int count) const {
      if (count == 0 || (blockIdx.x & boxes.prefetch_mask) != 0)
        return;
      const int squares = boxes.k_major ? 1 : boxes.squares;
#pragma unroll 1
      for (int i = 0; i < min(count, steps); i++)
#pragma unroll 1
        for (int square = 0; square < squares; square++)
          ptx::tensor_prefetch(map, row + (boxes.k_major ? 0 : i * SQUARE_SIDE<T>),
                               column + (boxes.k_major ? i : square) * SQUARE_SIDE<T>);
    }

    template <class Fill> __device__ void load(Fill fill) {
      if constexpr (sizeof(T) == 1) // wgmma takes 8 bits only K-major
        boxes.rank_mask == 0 ? load<true, false>(fill) : load<true, true>(fill);
      else if (boxes.rank_mask == 0)
        boxes.k_major ? load<true, false>(fill) : load<false, false>(fill);
      else
        boxes.k_major ? load<true, true>(fill) : load<false, true>(fill);
    }

    int operand;

  private:
    template <bool K_MAJOR, bool SHARED, class Fill> __device__ void load(Fill fill) {
#pragma unroll 1
      do {
        fill(boxes.loaded_bytes, [&](uint32_t stage, uint32_t barrier) {
#pragma unroll
          for (int i = 0; i < (K_MAJOR ? 1 : MOST_SQUARES); i++) {
            if (i > 0 && i >= boxes.squares)
              break;
            const CUtensorMap *own = map + (!K_MAJOR && i == boxes.whole_squares);
            const uint32_t target = stage + offset + i * SQUARE_BYTES<T>;
            if constexpr (SHARED)
              ptx::tensor_multicast(target, own, row, column + i * SQUARE_SIDE<T>, barrier, sharers);
            else
              ptx::tensor_load(target, own, row, column + i * SQUARE_SIDE<T>, barrier);
          }
        });
        (K_MAJOR ? column : row) += SQUARE_SIDE<T>;
      } while (--steps > 0);
    }

    Boxes boxes;
    const CUtensorMap *map;
    int row, column, offset, steps; // of the first box in the operand as it is stored, and in a stage
    uint16_t sharers;
  };
};

// The same for a tile that is fixed when the kernel is built, and that lies within the operands. Its block
// has far less to work out before its first load, which counts in a product of a few microseconds.
template <class T, Tile TILE> struct FixedBoxLoader : BoxLoader<T> {
  static_assert(TILE.cluster_n == 1);
  static constexpr int STAGE_BYTES = (TILE.bm + TILE.bn) * ROW_BYTES, SCRATCH_BYTES = TILE.bm * 2 * ROW_BYTES;
  static constexpr bool LOOKS_AHEAD = false;

  __device__ static void load(const BoxArguments &arguments, Corner corner, int step, uint32_t stage,
                              uint32_t barrier) {
    load<0, TILE.bm, 1>(arguments, corner.row, step * SQUARE_SIDE<T>, stage, barrier);
    load<1, TILE.bn, TILE.cluster_m>(arguments, corner.column, step * SQUARE_SIDE<T>,
                                     stage + TILE.bm * ROW_BYTES, barrier);
  }

  template <int OPERAND, int LINES, int SHARERS>
  __device__ static void load(const BoxArguments &arguments, int line, int k, uint32_t target,
                              uint32_t barrier) {
    const auto load_box = [&](uint32_t box, int rows, int row, int column) {
      const int skipped = ptx::cluster_rank() * (rows / SHARERS);
      if constexpr (SHARERS == 1)
        ptx::tensor_load(box, arguments.maps[OPERAND], row, column, barrier);
      else
        ptx::tensor_multicast(box + skipped * ROW_BYTES, arguments.maps[OPERAND], row + skipped, column,
                              barrier, (1 << SHARERS) - 1);
    };
    if (arguments.boxes[OPERAND].k_major)
      return load_box(target, LINES, line, k);
#pragma unroll
    for (int i = 0; i < LINES / SQUARE_SIDE<T>; i++)
      load_box(target + i * SQUARE_BYTES<T>, SQUARE_SIDE<T>, k, line + i * SQUARE_SIDE<T>);
  }
};

template <class T, Tile TILE>
using BoxLoaderOf = std::conditional_t<FLEXIBLE<TILE>, BoxLoader<T>, FixedBoxLoader<T, TILE>>;

} // namespace hopper
