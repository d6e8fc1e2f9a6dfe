// How the FMA pipeline's accumulators leave: through shared memory, which adds up the slices of K and lets a
// warp write whole rows.
#pragma once

#include "fma/fma_stage.cuh"
#include "output/output.cuh"

#include <bit>

template <unsigned LEAST> constexpr int POWER_OF_TWO_FROM = std::bit_ceil(LEAST);

// SLICES tiles of BM x BN partial sums, one after the other.
template <class T, int BM, int BN, int SLICES, int THREADS> struct AccumulatorTile {
  using Acc = AccumulatorOf<T>;
  static constexpr int N = PER_VECTOR<Acc>, PITCH = PADDED<Acc, BN>;

  Acc *shared;

  template <int WIDTH> __device__ Vector<Acc, WIDTH> &at(int slice, int row, int column) const {
    return *reinterpret_cast<Vector<Acc, WIDTH> *>(shared + (slice * BM + row) * PITCH + column);
  }

  // Into the first slice. Ends with a barrier, if there was anything to add.
  __device__ void add_slices() const {
    if constexpr (SLICES > 1) {
      for (unsigned first = threadIdx.x * N; first < BM * BN; first += THREADS * N)
        at<N>(0, first / BN, first % BN) = sum_of_slices<N>(first / BN, first % BN);
      __syncthreads();
    }
  }

  // Output's own stores test every case for every vector, which costs as much as a short K. So the cases with
  // no epilogue get a loop of their own.
  __device__ void store(const Output<T> &output, int64_t first_row, int64_t first_column) const {
    if constexpr (std::is_same_v<T, Acc>)
      if (output.partials || !output.epilogue.fused) {
        const Target target = target_of(output);
        return target.whole_vectors ? store_rows<N>(target, first_row, first_column)
                                    : store_rows<1>(target, first_row, first_column);
      }
    add_slices();
    output.template store_tile<BM, BN, PITCH, THREADS>(shared, first_row, first_column, threadIdx.x);
  }

private:
  // C, or this block's part of the partial sums.
  struct Target {
    Acc *data;
    int64_t m, n, ld;
    Epilogue<Acc> epilogue;
    bool whole_vectors;
  };

  __device__ static Target target_of(const Output<T> &output) {
    const int64_t m = output.m, n = output.n;
    if (output.partials)
      return {output.partial_matrix(blockIdx.z), m, n, output.partial_ld(), {}, true};
    return {output.c, m, n, output.ld, output.epilogue, output.rows_aligned && n % N == 0};
  }

  template <int WIDTH> __device__ Vector<Acc, WIDTH> sum_of_slices(int row, int column) const {
    Vector<Acc, WIDTH> total = at<WIDTH>(0, row, column);
#pragma unroll
    for (int slice = 1; slice < SLICES; slice++) {
      const Vector<Acc, WIDTH> part = at<WIDTH>(slice, row, column);
#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        total[i] += part[i];
    }
    return total;
  }

  // A thread keeps its columns and walks down the rows, with a batch of its reads of C in flight at once.
  // Where BN is no power of two, some threads sit out.
  template <int WIDTH>
  __device__ void store_rows(const Target &target, int64_t first_row, int64_t first_column) const {
    using Values = Vector<Acc, WIDTH>;
    constexpr int PER_ROW = BN / WIDTH, STEP = THREADS / POWER_OF_TWO_FROM<PER_ROW>,
                  MOST_BATCH = WIDTH > 1 ? 4 : 16;
    constexpr int BATCH = BM / STEP < MOST_BATCH ? BM / STEP : MOST_BATCH;
    static_assert(BM % (BATCH * STEP) == 0);
    const int top = threadIdx.x / PER_ROW, column = threadIdx.x % PER_ROW * WIDTH;
    const int rows = static_cast<int>(min(target.m - first_row, int64_t{BM}));
    if (first_column + column >= target.n || (STEP * PER_ROW < THREADS && top >= STEP))
      return;
    auto *to =
        reinterpret_cast<Values *>(target.data + (first_row + top) * target.ld + first_column + column);
    const int64_t step_bytes = STEP * target.ld * sizeof(Acc);
#pragma unroll 1
    for (int row = top; row < rows; row += BATCH * STEP) {
      Values old[BATCH] = {};
      if (target.epilogue.beta != 0) {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
          if (row + i * STEP < rows)
            old[i] = *plus_bytes(to, i * step_bytes);
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++, to = plus_bytes(to, step_bytes)) {
        Values values = sum_of_slices<WIDTH>(row + i * STEP, column);
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
          values[j] = target.epilogue(values[j], old[i][j]);
        if (row + i * STEP < rows)
          *to = values;
      }
    }
  }
};
