// Output's store for a 16-bit kernel with GEMMLAB_TAKES_EPILOGUE. It stands apart, so that a plain product's
// stores stay as short as they are.
#pragma once

#include "output/output.cuh"

// N neighbours in a row, through the problem's own bias and activation. K is whole.
template <class T, int N>
__device__ void store_with_epilogue(const Output<T> &output, const FusingEpilogue<T> &epilogue, int64_t row,
                                    int64_t column, const Vector<float, N> &acc) {
  const int64_t inside = row < output.m ? output.n - column : 0;
  T *first = output.c + row * output.ld + column;
  typename FusingEpilogue<T>::Inputs inputs[N];
#pragma unroll
  for (int i = 0; i < N; i++)
    inputs[i] = {static_cast<float>(i < inside && epilogue.beta != 0 ? first[i] : T{}),
                 static_cast<float>(i < inside && epilogue.aux ? epilogue.aux[column + i] : T{})};
  const Vector<T, N> values = epilogue(acc, inputs);
#pragma unroll
  for (int i = 0; i < N; i++)
    if (i < inside)
      first[i] = values[i];
}
