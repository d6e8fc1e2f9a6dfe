// From wgmma's registers to C. A lane holds pairs from all over its warp's 16 rows, so each warp passes its
// accumulators through a staging buffer of shared memory, 128 bytes of each row at a time, and writes whole
// lines.
#pragma once

#include "hopper/pipeline.cuh"
#include "output/output.cuh"
#include "ptx/settle.cuh"

namespace hopper {

// Rows of a staging buffer are eight elements longer than their data, which spreads a warp's pairs over all
// banks.
constexpr int STAGING_PAD = 8, STAGING_BYTES = WARP_ROWS * (ROW_BYTES + STAGING_PAD * 4);

template <Tile TILE> constexpr int EPILOGUE_BYTES = CONSUMERS<TILE> / WARP_SIZE * STAGING_BYTES;

// Where accumulator i of this lane lies in its warp's rows.
__device__ inline int acc_row(int i, int of_lane = lane()) { return of_lane / 4 + i / 2 % 2 * 8; }
__device__ inline int acc_column(int i, int of_lane = lane()) { return i / 4 * 8 + of_lane % 4 * 2 + i % 2; }

template <class Acc, int COUNT> __device__ void clear(Acc (&acc)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    acc[i] = 0;
}

template <class Item> struct Staging {
  static constexpr int COLUMNS = ROW_BYTES / sizeof(Item), PITCH = COLUMNS + STAGING_PAD;
  Item *items;

  template <class Acc, int COUNT>
  __device__ void write(const Acc (&acc)[COUNT], int chunk, const Epilogue<Item> &epilogue) const {
#pragma unroll
    for (int i = 0; i < COLUMNS / 2; i += 2) {
      const int at = chunk * COLUMNS / 2 + i;
      *reinterpret_cast<Vector<Item, 2> *>(items + acc_row(i) * PITCH +
                                           acc_column(i)) = {{epilogue(acc[at]), epilogue(acc[at + 1])}};
    }
  }

  // For a chunk that is known only at run time, which registers cannot be indexed by.
  template <int COUNT> __device__ __forceinline__ void write_any(const Item (&acc)[COUNT], int chunk) const {
#pragma unroll
    for (int known = 0; known < 2 * COUNT / COLUMNS; known++)
      if (known == chunk)
        write(acc, known, {});
  }

  template <class Acc, int COUNT>
  __device__ void add_to(Acc (&acc)[COUNT], int chunk, const Epilogue<Item> &epilogue) const {
#pragma unroll
    for (int i = 0; i < COLUMNS / 2; i += 2) {
      const auto old = *reinterpret_cast<const Vector<Item, 2> *>(items + acc_row(i) * PITCH + acc_column(i));
      const int at = chunk * COLUMNS / 2 + i;
      acc[at] = epilogue.unrounded(acc[at], static_cast<Acc>(old[0]));
      acc[at + 1] = epilogue.unrounded(acc[at + 1], static_cast<Acc>(old[1]));
    }
  }
};

// A lane's words of a staging buffer, and of the matrix behind it, whose rows start and end on multiples of a
// Word. They go in batches, with all reads first and no arithmetic under a condition: else the compiler gives
// each access a branch.
template <class Word, class T> class Words {
  static constexpr int COLUMNS = Staging<T>::COLUMNS, WORD_BYTES = sizeof(Word),
                       WIDTH = WORD_BYTES / sizeof(T);
  static constexpr int LANES_PER_ROW = COLUMNS / WIDTH < WARP_SIZE ? COLUMNS / WIDTH : WARP_SIZE;
  static constexpr int ROWS_AT_ONCE = WARP_SIZE / LANES_PER_ROW, RUN = LANES_PER_ROW * WIDTH;
  static constexpr int ACROSS = COLUMNS / RUN,
                       DOWN = ROWS_AT_ONCE > 1 ? WARP_ROWS / ROWS_AT_ONCE : 16 / ACROSS;

public:
  static constexpr int BATCH_ROWS = DOWN * ROWS_AT_ONCE;

  __device__ Words(Staging<T> staging, T *matrix, int64_t ld, int64_t rows, int64_t columns, Corner corner,
                   int width)
      : ld(ld) {
    const int row = lane() / LANES_PER_ROW, column = lane() % LANES_PER_ROW * WIDTH;
    in_staging = staging.items + row * staging.PITCH + column;
    in_matrix = matrix + (corner.row + row) * ld + corner.column + column;
    rows_left = static_cast<int>(rows) - corner.row - row;
    columns_left = min(static_cast<int>(columns) - corner.column, width) - column;
  }

  __device__ void read_staging(int top) {
    each_in_staging(top, [](Word &own, const Word &there) { own = there; });
  }
  __device__ void write_staging(int top) {
    each_in_staging(top, [](const Word &own, Word &there) { there = own; });
  }
  __device__ void read_matrix(int chunk, int top) {
    each_in_matrix(chunk, top, [](Word &own, const Word &there) { own = there; });
  }
  __device__ void write_matrix(int chunk, int top) {
    each_in_matrix(chunk, top, [](const Word &own, Word &there) { there = own; });
  }

private:
  template <class Action> __device__ void each_in_staging(int top, Action action) {
#pragma unroll
    for (int i = 0; i < DOWN; i++)
#pragma unroll
      for (int j = 0; j < ACROSS; j++)
        action(words[i][j], *reinterpret_cast<Word *>(
                                in_staging + (top + i * ROWS_AT_ONCE) * Staging<T>::PITCH + j * RUN));
  }

  template <class Action> __device__ void each_in_matrix(int chunk, int top, Action action) {
    T *row = in_matrix + top * ld + chunk * COLUMNS;
#pragma unroll
    for (int i = 0; i < DOWN; i++, row += ROWS_AT_ONCE * ld) {
      ptx::settle_global(row);
#pragma unroll
      for (int j = 0; j < ACROSS; j++)
        if (top + i * ROWS_AT_ONCE < rows_left && chunk * COLUMNS + j * RUN < columns_left)
          action(words[i][j], *reinterpret_cast<Word *>(row + j * RUN));
    }
  }

  Word words[DOWN][ACROSS] = {};
  T *in_staging, *in_matrix;
  int64_t ld;
  int rows_left, columns_left;
};

template <class Word, class T, class Acc, int COUNT>
__device__ void store_plain(const Acc (&acc)[COUNT], const Epilogue<T> &epilogue, T *matrix, int64_t ld,
                            int64_t rows, int64_t columns, Corner corner, int width, char *memory) {
  const Staging<T> staging = {reinterpret_cast<T *>(memory)};
  Words<Word, T> words(staging, matrix, ld, rows, columns, corner, width);
#pragma unroll
  for (int chunk = 0; chunk < 2 * COUNT / staging.COLUMNS; chunk++) {
    if (chunk * staging.COLUMNS >= width)
      break;
    staging.write(acc, chunk, epilogue);
    __syncwarp();
#pragma unroll 1
    for (int top = 0; top < WARP_ROWS; top += words.BATCH_ROWS) {
      words.read_staging(top);
      words.write_matrix(chunk, top);
    }
    __syncwarp();
  }
}

// Turns the accumulators into alpha * acc + beta * C. C comes through the staging buffer too, and each chunk
// is read while the one before is added.
template <class Word, class T, int COUNT>
__device__ void add_old(AccumulatorOf<T> (&acc)[COUNT], const Output<T> &output, Corner corner, int width,
                        char *memory) {
  const Staging<T> staging = {reinterpret_cast<T *>(memory)};
  Words<Word, T> words(staging, output.c, output.ld, output.m, output.n, corner, width);
  constexpr int CHUNKS = 2 * COUNT / Staging<T>::COLUMNS;
  words.read_matrix(0, 0);
#pragma unroll
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    words.write_staging(0);
#pragma unroll
    for (int top = words.BATCH_ROWS; top < WARP_ROWS; top += words.BATCH_ROWS) {
      words.read_matrix(chunk, top);
      words.write_staging(top);
    }
    if (chunk + 1 < CHUNKS)
      words.read_matrix(chunk + 1, 0);
    __syncwarp();
    staging.add_to(acc, chunk, output.epilogue);
    __syncwarp();
  }
}

template <class Word, class T, int COUNT>
__device__ void store_scaled(AccumulatorOf<T> (&acc)[COUNT], const Output<T> &output, Corner corner,
                             int width, char *memory) {
  if (output.epilogue.beta != 0)
    add_old<Word>(acc, output, corner, width, memory);
  store_plain<Word>(acc, Epilogue<T>{.alpha = output.epilogue.beta != 0 ? 1 : output.epilogue.alpha},
                    output.c, output.ld, output.m, output.n, corner, width, memory);
}

// In a loop that is not unrolled: the activation's code is long.
template <class T, int COUNT>
__device__ void store_fused(const AccumulatorOf<T> (&acc)[COUNT], Output<T> output, Corner corner, int width,
                            char *memory) {
  output.n = min(output.n, int64_t{corner.column + width});
  using Acc = AccumulatorOf<T>;
  constexpr int COLUMNS = Staging<Acc>::COLUMNS, CHUNKS = 2 * COUNT / COLUMNS;
  const Staging<Acc> staging = {reinterpret_cast<Acc *>(memory)};
  int own_lane = lane();
  ptx::settle(own_lane); // or its offsets are computed ahead of the main loop, and spilled
#pragma unroll 1
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    staging.write_any(acc, chunk);
    __syncwarp();
    output.template store_tile<WARP_ROWS, COLUMNS, Staging<Acc>::PITCH, WARP_SIZE>(
        staging.items, corner.row, corner.column + chunk * COLUMNS, own_lane);
    __syncwarp();
  }
}

template <class T> __host__ __device__ bool stores_vectors(const Output<T> &output) {
  return output.rows_aligned && output.n * sizeof(T) % sizeof(uint4) == 0;
}

// Called by a warp, with the corner of its own rows and STAGING_BYTES of memory. It may change the
// accumulators, of which those of the first `width` columns count.
template <class T, int COUNT>
__device__ void store_warp_tile(AccumulatorOf<T> (&acc)[COUNT], const Output<T> &output, Corner corner,
                                char *memory, int width = 2 * COUNT) {
  if (output.partials) {
    store_plain<uint4>(acc, {}, output.partial_matrix(blockIdx.z), output.partial_ld(), output.m,
                       output.partial_ld(), corner, width, memory);
  } else if (std::is_same_v<T, float> && output.epilogue.fused) {
    store_fused(acc, output, corner, width, memory);
  } else if (stores_vectors(output)) {
    store_scaled<uint4>(acc, output, corner, width, memory);
  } else {
    store_scaled<T>(acc, output, corner, width, memory);
  }
}

// Called by each consumer warp, with the corner of the block's tile and EPILOGUE_BYTES of scratch.
template <class T, int COUNT>
__device__ void store_tile(AccumulatorOf<T> (&acc)[COUNT], const Output<T> &output, Corner corner,
                           char *scratch, int width = 2 * COUNT) {
  store_warp_tile(acc, output, {corner.row + warp() * WARP_ROWS, corner.column},
                  scratch + warp() * STAGING_BYTES, width);
}

} // namespace hopper
