// A tile of an operand in shared memory that is filled and read 16 bytes at a time.
#pragma once

#include "fma/tile_grid.cuh"

using Float4 = Vector<float, 4>;

// Four neighbours in memory, from (line, k) on. One load if they are all there and aligned; else one by one.
__device__ inline Float4 load_four(const Operand<float> &operand, int64_t line, int64_t k) {
  const int line_step = operand.k_major ? 0 : 1, k_step = 1 - line_step;
  if (operand.rows_aligned(sizeof(Float4)) && line + 3 * line_step < operand.lines &&
      k + 3 * k_step < operand.depth)
    return *reinterpret_cast<const Float4 *>(operand.address(line, k));
  Float4 values;
#pragma unroll
  for (int i = 0; i < 4; i++)
    values[i] = operand.at_or_zero(line + i * line_step, k + i * k_step);
  return values;
}

// Neighbouring lines lie side by side, whichever way the operand is stored, so that one read gives four
// lines.
template <int LINES, int BK, int THREADS> class VectorTile {
  static constexpr int LOADS = LINES * BK / 4 / THREADS; // by each thread
  static_assert(LOADS * THREADS * 4 == LINES * BK);

public:
  struct Share {
    Float4 values[LOADS];
  };

  // Apart from `store`, so that the loads of both operands can be on their way at once.
  __device__ static Share load(const Operand<float> &operand, int64_t first_line, int64_t first_k) {
    Share share;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
      const Place place = place_of(i, operand.k_major);
      share.values[i] = load_four(operand, first_line + place.line, first_k + place.k);
    }
    return share;
  }

  __device__ void store(const Share &share, bool k_major) {
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
      const Place place = place_of(i, k_major);
      if (!k_major)
        rows[place.k][place.line / 4] = share.values[i];
      else // four values of K go to four rows
#pragma unroll
        for (int step = 0; step < 4; step++)
          rows[place.k + step][place.line / 4][place.line % 4] = share.values[i][step];
    }
  }

  // `line` is a multiple of four.
  __device__ Float4 four_lines(unsigned line, int k) const { return rows[k][line / 4]; }

private:
  struct Place {
    unsigned line, k;
  };

  __device__ static Place place_of(int load, bool k_major) {
    const unsigned at = 4 * (load * THREADS + threadIdx.x);
    return k_major ? Place{at / BK, at % BK} : Place{at % LINES, at / LINES};
  }

  Float4 rows[BK][LINES / 4 + 1]; // the padding spreads a column over the banks
};

// A thread's 8 x 8 accumulators, as four squares of 4 x 4. Its rows start at `row` and at `row + ROW_GAP` of
// the block's tile, and its columns likewise.
template <int ROW_GAP, int COLUMN_GAP> struct ThreadTile {
  unsigned row, column;
  Float4 acc[8][2] = {};

  template <class TileA, class TileB> __device__ void add_products(const TileA &a, const TileB &b, int k) {
    const Float4 from_a[2] = {a.four_lines(row, k), a.four_lines(row + ROW_GAP, k)};
    const Float4 from_b[2] = {b.four_lines(column, k), b.four_lines(column + COLUMN_GAP, k)};
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
      for (int j = 0; j < 8; j++)
        acc[i][j / 4][j % 4] += from_a[i / 4][i % 4] * from_b[j / 4][j % 4];
  }

  __device__ void store(const Output<float> &output, Corner corner) const {
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
      for (int j = 0; j < 2; j++)
        store_by_call(output, corner.row + row + i / 4 * ROW_GAP + i % 4,
                      corner.column + column + j * COLUMN_GAP, acc[i][j]);
  }
};

// The whole product for one block: stage, multiply, and store at the end.
template <int BM, int BN, int BK, int THREADS, class Accumulators>
__device__ void multiply_by_vectors(const Operand<float> &a, const Operand<float> &b,
                                    const Output<float> &output, Accumulators acc) {
  __shared__ VectorTile<BM, BK, THREADS> tile_a;
  __shared__ VectorTile<BN, BK, THREADS> tile_b;
  const Corner corner = tile_corner<BM, BN>(output.n);
  for (int64_t first_k = 0; first_k < a.depth; first_k += BK) {
    const auto share_a = tile_a.load(a, corner.row, first_k);
    const auto share_b = tile_b.load(b, corner.column, first_k);
    tile_a.store(share_a, a.k_major);
    tile_b.store(share_b, b.k_major);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < BK; k++)
      acc.add_products(tile_a, tile_b, k);
    __syncthreads();
  }
  acc.store(output, corner);
}
