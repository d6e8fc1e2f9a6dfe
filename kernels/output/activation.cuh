#pragma once

#include "output/epilogue.h"

// Sigmoid, SiLU and GELU are one formula, scale / (1 + exp(-x)), since (1 + tanh(u)) / 2 is the sigmoid of
// 2u. So a kernel that chooses among them at run time holds one copy of the long part.
template <class Real> __device__ Real gated(gemmlab_activation activation, Real z) {
  constexpr Real SATURATED = 1e4; // keeps an infinity from meeting the zero
  const bool is_gelu = activation == GEMMLAB_GELU;
  const Real linear = is_gelu ? Real(GEMMLAB_GELU_LINEAR) : 1, cubic = is_gelu ? Real(GEMMLAB_GELU_CUBIC) : 0;
  const Real x = z * (linear + cubic * fmin(z * z, SATURATED));
  const Real scale = activation == GEMMLAB_SIGMOID ? 1 : z;
  if constexpr (sizeof(Real) == sizeof(float))
    return __fdividef(scale, 1 + __expf(-x));
  else
    return scale / (1 + exp(-x));
}

// For float and double.
template <class Real> __device__ Real activate(gemmlab_activation activation, Real z) {
  if (activation == GEMMLAB_RELU)
    return z < 0 ? 0 : z; // unlike fmaxf, this keeps a NaN, so that divergence shows
  return activation == GEMMLAB_LINEAR ? z : gated(activation, z);
}

// The derivative of ReLU or sigmoid at the point where it gave `activated`.
template <class Real> __device__ Real activation_slope(gemmlab_activation activation, Real activated) {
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
        const auto z = values[i] + inputs[i].aux;
        const auto forward = f == GEMMLAB_SIGMOID ? gated(function, z) : activate(f, z);
        const auto gradient = values[i] * activation_slope(f, inputs[i].aux);
        values[i] = backward ? gradient : forward;
      }
    };
    function == GEMMLAB_RELU     ? each(GEMMLAB_RELU)
    : function != GEMMLAB_LINEAR ? each(GEMMLAB_SIGMOID) // which stands for all that are gated
                                 : each(GEMMLAB_LINEAR);
  }
};
