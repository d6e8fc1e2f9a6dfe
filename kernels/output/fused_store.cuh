// Output's store for a 16-bit kernel with GEMMLAB_TAKES_EPILOGUE. It stands apart, so that a plain product's
// stores stay as short as they are.
#pragma once

#include "common/store_vector.cuh"
#include "output/output.cuh"

// For a thread that stores the same N columns in each of its rows. K is whole.
template <class T, int N> class FusedStore {
public:
  // Starts to read the bias, so that the main loop hides the wait.
  __device__ void fetch(const Output<T> &output, const FusingEpilogue<T> &epilogue, int64_t column) {
#pragma unroll
    for (int i = 0; i < N; i++)
      bias[i] = epilogue.aux && column + i < output.n ? epilogue.aux[column + i] : T{};
  }

  __device__ void store(const Output<T> &output, const FusingEpilogue<T> &epilogue, int64_t row,
                        int64_t column, const Vector<float, N> &acc) const {
    const int64_t inside = row < output.m ? output.n - column : 0;
    T *first = output.c + row * output.ld + column;
    typename FusingEpilogue<T>::Inputs inputs[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      inputs[i] = {static_cast<float>(i < inside && epilogue.beta != 0 ? first[i] : T{}),
                   static_cast<float>(bias[i])};
    const Vector<T, N> values = epilogue(acc, inputs);
    if constexpr (N > 1)
      if (output.rows_aligned && inside >= N)
        return store_vector(first, values);
#pragma unroll
    for (int i = 0; i < N; i++)
      if (i < inside)
        first[i] = values[i];
  }

private:
  T bias[N];
};
