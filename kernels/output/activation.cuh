#pragma once

#include "output/epilogue.h"

__device__ inline float activate(gemmlab_activation activation, float z) {
  if (activation == GEMMLAB_RELU)
    return z < 0 ? 0 : z; // unlike fmaxf, this keeps a NaN, so that divergence shows
  return activation == GEMMLAB_SIGMOID ? __fdividef(1, 1 + __expf(-z)) : z;
}

// The activation's derivative at the point where it gave `activated`.
__device__ inline float activation_slope(gemmlab_activation activation, float activated) {
  if (activation == GEMMLAB_RELU)
    return activated > 0 ? 1 : 0;
  return activation == GEMMLAB_SIGMOID ? activated * (1 - activated) : 1;
}

// Forward, f(value + aux), where aux is the bias. Backward, value * f', where aux is the layer's output.
struct Activation {
  gemmlab_activation function;
  bool backward;

  // One branch for the whole vector: a branch for each element costs more than the arithmetic.
  template <class Values, class Inputs, int N>
  __device__ void apply(Values &values, const Inputs (&inputs)[N]) const {
    const auto each = [&](gemmlab_activation f) {
#pragma unroll
      for (int i = 0; i < N; i++) {
        const float forward = activate(f, values[i] + inputs[i].aux);
        const float gradient = values[i] * activation_slope(f, inputs[i].aux);
        values[i] = backward ? gradient : forward;
      }
    };
    function == GEMMLAB_RELU      ? each(GEMMLAB_RELU)
    : function == GEMMLAB_SIGMOID ? each(GEMMLAB_SIGMOID)
                                  : each(GEMMLAB_LINEAR);
  }
};
