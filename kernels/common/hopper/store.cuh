// From wgmma's registers to C. A lane holds pairs from all over its warp's 16 rows, so each warp passes its
// sums through a patch of shared memory, 128 bytes of each row at a time, and writes whole lines.
#pragma once

#include "common/hopper/pipeline.cuh"
#include "common/output.cuh"

namespace hopper {

// Rows of a patch are eight elements longer than their data, which spreads a warp's pairs over all banks.
constexpr int PATCH_PAD = 8, PATCH_BYTES = WARP_ROWS * (ROW_BYTES + PATCH_PAD * 4);

template <Tile TILE> constexpr int STORE_SCRATCH_BYTES = CONSUMERS<TILE> / WARP_SIZE * PATCH_BYTES;

// Where sum i of this lane lies in its warp's rows.
__device__ inline int sum_row(int i, int of_lane = lane()) { return of_lane / 4 + i / 2 % 2 * 8; }
__device__ inline int sum_column(int i, int of_lane = lane()) { return i / 4 * 8 + of_lane % 4 * 2 + i % 2; }

template <class Sum, int COUNT> __device__ void clear(Sum (&sums)[COUNT]) {
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    sums[i] = 0;
}

template <class Item> struct Patch {
  static constexpr int COLUMNS = ROW_BYTES / sizeof(Item), PITCH = COLUMNS + PATCH_PAD;
  Item *items;

  template <class Sum, int COUNT>
  __device__ void write(const Sum (&sums)[COUNT], int chunk, Sum factor) const {
#pragma unroll
    for (int i = 0; i < COLUMNS / 2; i += 2) {
      const int at = chunk * COLUMNS / 2 + i;
      *reinterpret_cast<Vector<Item, 2> *>(items + sum_row(i) * PITCH + sum_column(i)) = {
          {static_cast<Item>(factor * sums[at]), static_cast<Item>(factor * sums[at + 1])}};
    }
  }
};

// Writes factor * sums to a matrix whose rows start and end on multiples of the size of a Word.
template <class Word, class T, class Sum, int COUNT>
__device__ void store_plain(const Sum (&sums)[COUNT], Sum factor, T *matrix, int64_t ld, int rows,
                            int columns, Corner corner, char *memory) {
  constexpr int COLUMNS = Patch<T>::COLUMNS, WIDTH = sizeof(Word) / sizeof(T);
  constexpr int LANES_PER_ROW = COLUMNS / WIDTH < WARP_SIZE ? COLUMNS / WIDTH : WARP_SIZE;
  constexpr int ROWS_AT_ONCE = WARP_SIZE / LANES_PER_ROW;
  const Patch<T> patch = {reinterpret_cast<T *>(memory)};
  const int row = lane() / LANES_PER_ROW, column = lane() % LANES_PER_ROW * WIDTH;
  T *first = matrix + (corner.row + row) * ld + corner.column + column;
#pragma unroll
  for (int chunk = 0; chunk < 2 * COUNT / COLUMNS; chunk++) {
    patch.write(sums, chunk, factor);
    __syncwarp();
#pragma unroll WIDTH> 1 ? WARP_ROWS : 8
    for (int down = 0; down < WARP_ROWS; down += ROWS_AT_ONCE)
#pragma unroll
      for (int along = 0; along < COLUMNS; along += LANES_PER_ROW * WIDTH) {
        const Word word =
            *reinterpret_cast<const Word *>(patch.items + (row + down) * patch.PITCH + column + along);
        if (corner.row + row + down < rows && corner.column + chunk * COLUMNS + column + along < columns)
          *reinterpret_cast<Word *>(first + down * ld + chunk * COLUMNS + along) = word;
      }
    __syncwarp();
  }
}

// Everything else, in a loop that is not unrolled: the epilogue's code is long.
template <class T, int COUNT>
__device__ void store_general(const SumOf<T> (&sums)[COUNT], const Output<T> &output, Corner corner,
                              char *memory) {
  using Sum = SumOf<T>;
  constexpr int COLUMNS = Patch<Sum>::COLUMNS, CHUNKS = 2 * COUNT / COLUMNS;
  const Patch<Sum> patch = {reinterpret_cast<Sum *>(memory)};
#pragma unroll 1
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
#pragma unroll
    for (int known = 0; known < CHUNKS; known++) // registers have no run-time index
      if (known == chunk)
        patch.write(sums, known, Sum{1});
    __syncwarp();
    output.template store_tile<WARP_ROWS, COLUMNS, Patch<Sum>::PITCH, WARP_SIZE>(
        patch.items, corner.row, corner.column + chunk * COLUMNS, lane());
    __syncwarp();
  }
}

// Called by each consumer warp, with the corner of the block's tile and STORE_SCRATCH_BYTES of scratch.
template <class T, int COUNT>
__device__ void store_sums(const SumOf<T> (&sums)[COUNT], const Output<T> &output, Corner corner,
                           char *scratch) {
  corner.row += warp() * WARP_ROWS;
  char *memory = scratch + warp() * PATCH_BYTES;
  const int m = static_cast<int>(output.m), n = static_cast<int>(output.n);
  if (output.partials) {
    const int64_t pitch = round_up(n, GEMMLAB_PARTIAL_ROW_MULTIPLE);
    store_plain<uint4>(sums, SumOf<T>{1}, output.partials + blockIdx.z * output.m * pitch, pitch, m, n,
                       corner, memory);
  } else if (output.is_plain() && output.rows_aligned && n * sizeof(T) % 16 == 0) {
    store_plain<uint4>(sums, output.alpha, output.c, output.ld, m, n, corner, memory);
  } else if (output.is_plain()) {
    store_plain<T>(sums, output.alpha, output.c, output.ld, m, n, corner, memory);
  } else {
    store_general(sums, output, corner, memory);
  }
}

} // namespace hopper
