// Writes rows of a tile through Output. In a short kernel every instruction after the main loop shows in the
// time, so the host sorts out the case, and each thread computes its addresses and C's edges once.
#pragma once

#include "common/store_vector.cuh"
#include "output/output.cuh"
#include "ptx/settle.cuh"

namespace mma {

enum class Writing {
  VECTORS,  // alpha times the accumulators, and C is aligned
  ELEMENTS, // the same at any alignment
  READING,  // beta or an epilogue
  PARTIALS, // sums for gemmlab_split_k_reduce
};

template <class T> Writing writing_for(const Output<T> &output) {
  if (!output.is_plain())
    return output.partials ? Writing::PARTIALS : Writing::READING;
  const bool aligned =
      is_aligned(output.c, 16) && (output.ld | output.n) % (16 / sizeof(AccumulatorOf<T>)) == 0;
  return aligned ? Writing::VECTORS : Writing::ELEMENTS;
}

// Accumulators come from an object with total<N>(row, column): BlockAccumulators or ClusterAccumulators.
template <class Tile> class TileWriter {
  using T = typename Tile::Element;
  using Acc = typename Tile::Acc;
  static constexpr int BN = Tile::BN, THREADS = Tile::THREADS, VECTOR = 16 / sizeof(Acc);
  static constexpr int PER_ROW = BN / VECTOR, ROWS_PER_PASS = THREADS / PER_ROW;
  static constexpr int PASSES = (Tile::BM + ROWS_PER_PASS - 1) / ROWS_PER_PASS, BATCH = PASSES < 2 ? 1 : 2;
  static_assert(THREADS % BN == 0);

public:
  TileWriter() = default;

  __device__ TileWriter(const Output<T> &output, Writing writing, int64_t first_row, int64_t first_column,
                        int most_rows)
      : output(&output), writing(writing), first_row(first_row), first_column(first_column),
        rows(static_cast<int>(min(output.m - first_row, int64_t{most_rows}))),
        columns(static_cast<int>(min(output.n - first_column, int64_t{BN}))) {
    const int row = threadIdx.x / PER_ROW, column = threadIdx.x % PER_ROW * VECTOR;
    const Output<T> own = output.from(first_row + row, first_column + column);
    place = {own.c, own.epilogue.aux, column < columns ? rows - row : 0, max(columns - column, 1)};
  }

  // Computes this thread's addresses now, before the wait for the previous kernel.
  __device__ void settle() {
    ptx::settle_global(place.c);
    ptx::settle(place.aux);
    ptx::settle(place.rows);
    ptx::settle(place.columns);
  }

  // The first reads of C overlap the adding of the accumulators.
  __device__ void start_reading() {
    if (writing == Writing::READING)
      fetch(own_column(), 0);
  }

  template <class Accumulators> __device__ void write(const Accumulators &acc) {
    if (writing != Writing::PARTIALS)
      return write_c(acc);
    write_from_corner<VECTOR>(acc, Epilogue<Acc>{}, output->partial_matrix(blockIdx.z), output->partial_ld());
  }

  template <class Accumulators> __device__ void write_c(const Accumulators &acc) {
    if (writing == Writing::VECTORS)
      write_scaled<VECTOR>(acc, output->epilogue, place.c, output->ld, place.rows);
    else if (writing == Writing::ELEMENTS)
      write_from_corner<1>(acc, output->epilogue, output->c, output->ld);
    else
      write_after_reading(acc);
  }

private:
  template <int N, class Accumulators, class Target>
  __device__ void write_from_corner(const Accumulators &acc, const Epilogue<Target> epilogue, Target *matrix,
                                    int64_t ld) const {
    const int row = threadIdx.x / (BN / N), column = threadIdx.x % (BN / N) * N;
    write_scaled<N>(acc, epilogue, matrix + (first_row + row) * ld + first_column + column, ld,
                    column < columns ? rows - row : 0);
  }

  // Writes the thread's column of vectors of N, which starts at `target`.
  template <int N, class Accumulators, class Target>
  __device__ static void write_scaled(const Accumulators &acc, const Epilogue<Target> epilogue,
                                      Target *target, int64_t ld, int rows_left) {
    constexpr int ACROSS = BN / N, STEP = THREADS / ACROSS;
    const int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * N;
    // Single elements go in groups that share one wait for shared memory.
    constexpr int GROUP = N == 1 && Accumulators::HAS_ALL_ROWS && Tile::BM >= 8 * STEP ? 8 : 1;
#pragma unroll(GROUP == 1 ? 2 : 1)
    for (int down = 0; down < Tile::BM && down < rows_left; down += GROUP * STEP) {
      Vector<Target, N> values[GROUP];
#pragma unroll
      for (int i = 0; i < GROUP; i++) {
        const Vector<Acc, N> total = acc.template total<N>(row + down + i * STEP, column);
#pragma unroll
        for (int j = 0; j < N; j++)
          values[i][j] = epilogue(total[j]);
      }
#pragma unroll
      for (int i = 0; i < GROUP; i++, target += STEP * ld)
        if (down + i * STEP < rows_left)
          store(target, values[i]);
    }
  }

  template <class Target, int N>
  __device__ static void store(Target *target, const Vector<Target, N> &values) {
    if constexpr (N == 1)
      *target = values[0];
    else
      store_vector(target, values);
  }

  // This thread's column of vectors, from its first row down, as an Output of its own. Its bounds are small
  // or constant, which spares Output's stores nearly all their tests.
  __device__ Output<T> own_column() const {
    Output<T> own = *output;
    own.c = place.c;
    own.m = place.rows;
    own.n = place.columns;
    own.partials = nullptr;
    own.epilogue.aux = place.aux;
    return own;
  }

  __device__ void fetch(const Output<T> &own, int first) {
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      own.fetch(first + i * ROWS_PER_PASS, 0, inputs[i]);
  }

  template <class Accumulators> __device__ void write_after_reading(const Accumulators &acc) {
    const Output<T> own = own_column();
#pragma unroll 1
    for (int first = 0; first < own.m;) {
      typename Output<T>::Inputs arrived[BATCH][VECTOR];
      memcpy(arrived, inputs, sizeof inputs);
      if constexpr (BATCH < PASSES)
        fetch(own, first + BATCH * ROWS_PER_PASS);
#pragma unroll
      for (int i = 0; i < BATCH; i++, first += ROWS_PER_PASS)
        if (first < own.m)
          own.store(first, 0,
                    acc.template total<VECTOR>(threadIdx.x / PER_ROW + first, threadIdx.x % PER_ROW * VECTOR),
                    arrived[i]);
      if constexpr (BATCH == PASSES)
        return;
    }
  }

  // Of this thread's first vector, with how far C reaches from there.
  struct {
    T *c;
    const float *aux;
    int rows, columns;
  } place;

  const Output<T> *output;
  Writing writing;
  int64_t first_row, first_column;
  int rows, columns; // that lie inside C
  typename Output<T>::Inputs inputs[BATCH][VECTOR];
};

} // namespace mma
