// Output for kernels so short that its checks and its 64-bit arithmetic would show in their time.
#pragma once

#include "output/output.cuh"

// C as seen from one of its elements, for a thread that minds the edges itself, when K is not split.
template <class T> __device__ Output<T> output_from(Output<T> output, int64_t row, int64_t column) {
  output.c += row * output.ld + column;
  output.m = output.n = INT64_MAX;
  output.partials = nullptr;
  if (output.epilogue.bias)
    output.epilogue.bias += column;
  if (output.epilogue.activated)
    output.epilogue.activated += row * output.epilogue.ld_activated + column;
  return output;
}

// Output::fetch for one element, with no branch: after each branch the reads so far would be waited for.
template <class T>
__device__ typename Output<T>::Inputs fetch_if(bool inside, const Output<T> &corner, int row, int column) {
  typename Output<T>::Inputs inputs = {};
  inputs.old = static_cast<SumOf<T>>(inside && corner.beta != 0 ? corner.c[row * corner.ld + column] : T{});
  if constexpr (std::is_same_v<T, float>) {
    const gemmlab_epilogue &epilogue = corner.epilogue;
    inputs.bias = inside && epilogue.bias ? epilogue.bias[column] : 0;
    inputs.activated =
        inside && epilogue.activated ? epilogue.activated[row * epilogue.ld_activated + column] : 0;
  }
  return inputs;
}
