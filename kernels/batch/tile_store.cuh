// Writes a tile of accumulators from shared memory to C. A thread keeps its columns, and walks down the rows.
#pragma once

#include "batch/outputs.cuh"
#include "batch/scheduler.cuh"

namespace batch {

template <int N, int BM, int BN, int PITCH, int THREADS, class Acc, class Out>
__device__ void store_columns(const Acc *tile, const ItemOutput<Out> &output, const Piece &piece,
                              unsigned thread) {
  constexpr int PER_ROW = BN / N, STEP = THREADS / PER_ROW, IN_FLIGHT = sizeof(Acc) == 8 ? 2 : 4;
  static_assert(THREADS % PER_ROW == 0 && BM % (IN_FLIGHT * STEP) == 0);
  const int top = thread / PER_ROW, column = thread % PER_ROW * N;
  const int rows = static_cast<int>(min(piece.end_row - piece.first_row, int64_t{BM}));
  if (piece.first_column + column >= output.n)
    return;
  const auto acc = [&](int row) {
    return *reinterpret_cast<const Vector<Acc, N> *>(tile + row * PITCH + column);
  };
  Out *target = output.at(piece.item, piece.first_row + top, piece.first_column + column);
  const int64_t step = STEP * output.ld;
  if (output.is_plain()) {
#pragma unroll 4
    for (int row = top; row < rows; row += STEP, target += step)
      output.write(target, output.scaled(acc(row)));
    return;
  }
  Vector<Acc, N> bias;
#pragma unroll
  for (int i = 0; i < N; i++)
    bias[i] = output.bias_of(piece.first_column + column + i);
#pragma unroll 1
  for (int row = top; row < rows; row += IN_FLIGHT * STEP) {
    Vector<Out, N> old[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (row + i * STEP < rows)
        old[i] = output.template old<N>(target + i * step);
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++, target += step) {
      const Vector<Out, N> values = output.finished(acc(row + i * STEP), old[i], bias);
      if (row + i * STEP < rows)
        output.write(target, values);
    }
  }
}

// The BM x BN accumulators at the piece's corner, with rows PITCH apart, by THREADS threads.
template <int BM, int BN, int PITCH, int THREADS, class Acc, class Out>
__device__ void store_tile(const Acc *tile, const ItemOutput<Out> &output, const Piece &piece,
                           unsigned thread) {
  constexpr int N = 16 / sizeof(Acc);
  if (output.template divides_into<N>())
    store_columns<N, BM, BN, PITCH, THREADS>(tile, output, piece, thread);
  else
    store_columns<1, BM, BN, PITCH, THREADS>(tile, output, piece, thread);
}

} // namespace batch
