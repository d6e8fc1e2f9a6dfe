// Where a kernel's accumulators go: through the epilogue to C, or as they are to the split-K workspace.
// Output knows C's edges, so kernels need not.
#pragma once

#include "output/epilogue.cuh"
#include "output/split_k.h"

template <class T> struct Output {
  using Acc = AccumulatorOf<T>;
  using Inputs = typename Epilogue<T>::Inputs;

  T *c;
  int64_t m, n, ld;
  bool rows_aligned; // to 16 bytes
  Epilogue<T> epilogue;
  Acc *partials; // the split-K workspace, or null if K is whole

  // Whether an element is just epilogue(acc), with nothing to read first.
  __host__ __device__ bool is_plain() const { return epilogue.beta == 0 && !epilogue.fused && !partials; }

  // The m x n partial sums of one range of K, and the distance between their rows.
  __device__ Acc *partial_matrix(unsigned split) const { return partials + split * m * partial_ld(); }
  __device__ int64_t partial_ld() const { return gemmlab_partial_ld(n); }

  // C from one of its elements on, with no edges and K whole: for a thread that minds the edges itself, in a
  // kernel so short that Output's tests and 64-bit arithmetic would show in its time.
  __device__ Output from(int64_t row, int64_t column) const {
    Output corner = *this;
    corner.c += row * ld + column;
    corner.m = corner.n = INT64_MAX;
    corner.partials = nullptr;
    if (epilogue.aux)
      corner.epilogue.aux += row * epilogue.ld_aux + column;
    return corner;
  }

  // Ignores an element outside C, as do the other stores.
  __device__ void store(int64_t row, int64_t column, Acc acc) const {
    store(row, column, Vector<Acc, 1>{{acc}});
  }

  // N neighbours in a row; `column` is a multiple of N.
  template <int N> __device__ void store(int64_t row, int64_t column, const Vector<Acc, N> &acc) const {
    Inputs inputs[N];
    fetch(row, column, inputs);
    store(row, column, acc, inputs);
  }

  // A BM x BN tile of accumulators in shared memory, with rows PITCH apart, written by THREADS threads. Big
  // tiles come this way when they are not plain: one short loop, with several reads of C in flight.
  template <int BM, int BN, int PITCH, int THREADS>
  __device__ void store_tile(const Acc *tile, int64_t first_row, int64_t first_column, int thread) const {
    constexpr int N = 16 / sizeof(Acc), PER_ROW = BN / N, VECTORS = BM * PER_ROW;
    constexpr int BATCH = VECTORS % (4 * THREADS) == 0 ? 4 : 1;
    static_assert(BN % N == 0 && PITCH % N == 0);
#pragma unroll 1
    for (int first = thread; first < VECTORS; first += BATCH * THREADS) {
      Inputs inputs[BATCH][N];
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        const int at = first + i * THREADS;
        fetch(first_row + at / PER_ROW, first_column + at % PER_ROW * N, inputs[i]);
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        const int at = first + i * THREADS, row = at / PER_ROW, column = at % PER_ROW * N;
        store(first_row + row, first_column + column,
              *reinterpret_cast<const Vector<Acc, N> *>(tile + row * PITCH + column), inputs[i]);
      }
    }
  }

  // The reads that a store needs, on their own so that a kernel can start them early.
  template <int N> __device__ void fetch(int64_t row, int64_t column, Inputs (&inputs)[N]) const {
#pragma unroll
    for (int i = 0; i < N; i++)
      inputs[i] = {};
    if (partials || (epilogue.beta == 0 && !epilogue.fused))
      return;
    const int64_t inside = row < m ? n - column : 0;
    const auto read = [&](const auto *first, auto Inputs::*field) {
#pragma unroll
      for (int i = 0; i < N; i++)
        if (i < inside)
          inputs[i].*field = first[i];
    };
    if (epilogue.beta != 0)
      read(c + row * ld + column, &Inputs::old);
    if constexpr (std::is_same_v<T, float>)
      if (epilogue.aux)
        read(epilogue.aux + row * epilogue.ld_aux + column, &Inputs::aux);
  }

  // fetch for one element, with no branch: at each branch the reads so far would be waited for.
  __device__ Inputs fetch_if(bool inside, int row, int column) const {
    Inputs inputs = {static_cast<Acc>(inside && epilogue.beta != 0 ? c[row * ld + column] : T{}), 0};
    if constexpr (std::is_same_v<T, float>)
      inputs.aux = inside && epilogue.aux ? epilogue.aux[row * epilogue.ld_aux + column] : 0;
    return inputs;
  }

  // A store whose reads have been fetched. With split-K, blockIdx.z is the range of K.
  template <int N>
  __device__ void store(int64_t row, int64_t column, const Vector<Acc, N> &acc,
                        const Inputs (&inputs)[N]) const {
    static_assert(GEMMLAB_PARTIAL_ROW_MULTIPLE % N == 0);
    if (row >= m || column >= n)
      return;
    if (partials) {
      *reinterpret_cast<Vector<Acc, N> *>(partial_matrix(blockIdx.z) + row * partial_ld() + column) = acc;
      return;
    }
    const Vector<T, N> values = epilogue(acc, inputs);
    T *first = c + row * ld + column;
    if ((N == 1 || rows_aligned) && column + N <= n) {
      *reinterpret_cast<Vector<T, N> *>(first) = values;
      return;
    }
#pragma unroll
    for (int i = 0; i < N; i++)
      if (column + i < n)
        first[i] = values[i];
  }
};

// With `splits` above 1 the accumulators go to the start of the job's workspace; see output/split_k.h.
template <class T>
Output<T> output_of(const gemmlab_job &job, const gemmlab_operands &operands, int splits = 1) {
  return {.c = static_cast<T *>(operands.c),
          .m = job.problem.m,
          .n = job.problem.n,
          .ld = job.problem.ldc,
          .rows_aligned = is_aligned(operands.c, 16) && job.problem.ldc * sizeof(T) % 16 == 0,
          .epilogue = epilogue_of<T>(job),
          .partials = splits > 1 ? static_cast<AccumulatorOf<T> *>(job.workspace) : nullptr};
}
