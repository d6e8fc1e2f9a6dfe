// Where a kernel's sums go. Output knows C's edges, alpha, beta and the epilogue, so kernels need not.
#pragma once

#include "common/arithmetic.h"
#include "common/element.cuh"
#include "output/activation.cuh"
#include "output/finish.h"

template <class T> struct Output {
  using Sum = SumOf<T>;

  T *c;
  int64_t m, n, ld;
  Sum alpha, beta;
  bool rows_aligned; // to 16 bytes
  bool has_epilogue;
  gemmlab_epilogue epilogue;
  // With K split over blockIdx.z, sums go here as they are, and gemmlab_finish writes C.
  Sum *partials;

  // What one element needs from memory besides its sum.
  struct Inputs {
    Sum old;
    float bias, activated;
  };

  // Whether an element is just alpha times its sum: the case that a kernel may write by its own means.
  __host__ __device__ bool is_plain() const { return beta == 0 && !has_epilogue && !partials; }

  // Ignores an element outside C, as do the other stores.
  __device__ void store(int64_t row, int64_t column, Sum sum) const {
    store(row, column, Vector<Sum, 1>{{sum}});
  }

  // N neighbours in a row; `column` is a multiple of N.
  template <int N> __device__ void store(int64_t row, int64_t column, const Vector<Sum, N> &sums) const {
    Inputs inputs[N];
    fetch(row, column, inputs);
    finish(row, column, sums, inputs);
  }

  // A BM x BN tile of sums in shared memory, PITCH apart, written by THREADS threads. Big tiles come this way
  // when they are not plain: one short loop, with several reads of C in flight.
  template <int BM, int BN, int PITCH, int THREADS>
  __device__ void store_tile(const Sum *tile, int64_t first_row, int64_t first_column, int thread) const {
    constexpr int N = 16 / sizeof(Sum), PER_ROW = BN / N, VECTORS = BM * PER_ROW;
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
        finish(first_row + row, first_column + column,
               *reinterpret_cast<const Vector<Sum, N> *>(tile + row * PITCH + column), inputs[i]);
      }
    }
  }

  // The first half of a store. Apart from the second, so that a kernel can start these reads early.
  template <int N> __device__ void fetch(int64_t row, int64_t column, Inputs (&inputs)[N]) const {
#pragma unroll
    for (int i = 0; i < N; i++)
      inputs[i] = {};
    if (partials || (beta == 0 && !has_epilogue))
      return;
    const int64_t inside = row < m ? n - column : 0;
    const auto read = [&](const auto *first, auto Inputs::*field) {
#pragma unroll
      for (int i = 0; i < N; i++)
        if (i < inside)
          inputs[i].*field = first[i];
    };
    if (beta != 0)
      read(c + row * ld + column, &Inputs::old);
    if constexpr (std::is_same_v<T, float>) {
      if (epilogue.bias)
        read(epilogue.bias + column, &Inputs::bias);
      if (epilogue.activated)
        read(epilogue.activated + row * epilogue.ld_activated + column, &Inputs::activated);
    }
  }

  template <int N>
  __device__ void finish(int64_t row, int64_t column, const Vector<Sum, N> &sums,
                         const Inputs (&inputs)[N]) const {
    static_assert(GEMMLAB_PARTIAL_ROW_MULTIPLE % N == 0);
    if (row >= m || column >= n)
      return;
    if (partials) {
      const int64_t pitch = round_up(n, GEMMLAB_PARTIAL_ROW_MULTIPLE);
      *reinterpret_cast<Vector<Sum, N> *>(partials + (blockIdx.z * m + row) * pitch + column) = sums;
      return;
    }
    Vector<T, N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = static_cast<T>(alpha * sums[i] + beta * inputs[i].old);
    if constexpr (std::is_same_v<T, float>)
      if (has_epilogue)
        apply_epilogue(values, inputs);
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

private:
  // One branch for the whole vector: a branch for each element costs more than the arithmetic.
  template <int N> __device__ void apply_epilogue(Vector<float, N> &values, const Inputs (&inputs)[N]) const {
    const auto apply = [&](gemmlab_activation activation) {
#pragma unroll
      for (int i = 0; i < N; i++) {
        const float z = values[i] + inputs[i].bias, forward = activate(activation, z);
        const float backward = z * activation_slope(activation, inputs[i].activated);
        values[i] = epilogue.activated ? backward : forward;
      }
    };
    if (epilogue.activation == GEMMLAB_RELU)
      apply(GEMMLAB_RELU);
    else if (epilogue.activation == GEMMLAB_SIGMOID)
      apply(GEMMLAB_SIGMOID);
    else
      apply(GEMMLAB_LINEAR);
  }
};

template <class Sum> Sum scalar_as(double value) {
  if constexpr (std::is_integral_v<Sum>)
    return static_cast<Sum>(static_cast<int64_t>(value));
  else
    return static_cast<Sum>(value);
}

// With `splits` above 1 the sums go to the start of the job's workspace; see output/finish.h.
template <class T>
Output<T> output_of(const gemmlab_job &job, const gemmlab_operands &operands, int splits = 1) {
  using Sum = SumOf<T>;
  const gemmlab_problem &problem = job.problem;
  return {.c = static_cast<T *>(operands.c),
          .m = problem.m,
          .n = problem.n,
          .ld = problem.ldc,
          .alpha = scalar_as<Sum>(problem.alpha),
          .beta = scalar_as<Sum>(problem.beta),
          .rows_aligned = is_aligned(operands.c, 16) && problem.ldc * sizeof(T) % 16 == 0,
          .has_epilogue = job.epilogue != nullptr,
          .epilogue = job.epilogue ? *job.epilogue : gemmlab_epilogue{},
          .partials = splits > 1 ? static_cast<Sum *>(job.workspace) : nullptr};
}
