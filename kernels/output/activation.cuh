#pragma once

#include "output/epilogue.h"

#include <cmath>

// Sigmoid, SiLU and GELU are one formula, clamp(z) / (1 + exp(-x)), since (1 + tanh(u)) / 2 is the sigmoid of
// 2u. They differ only in these numbers, so a kernel that takes them as arguments has one copy of the code,
// with no branch.
template <class Real> struct Gate {
  Real linear, cubic; // x = linear * z + cubic * z^3
  Real lowest, highest;

  __host__ __device__ static Gate of(gemmlab_activation activation) {
    if (activation == GEMMLAB_GELU)
      return {Real(GEMMLAB_GELU_LINEAR), Real(GEMMLAB_GELU_CUBIC), -INFINITY, INFINITY};
    return activation == GEMMLAB_SILU ? Gate{1, 0, -INFINITY, INFINITY} : Gate{1, 0, 1, 1};
  }

  __device__ Real operator()(Real z) const {
    constexpr Real SATURATED = 1e4; // keeps an infinity from meeting a zero
    const Real x = z * (linear + cubic * fmin(z * z, SATURATED)), scale = fmin(fmax(z, lowest), highest);
    if constexpr (sizeof(Real) == sizeof(float))
      return __fdividef(scale, 1 + __expf(-x));
    else
      return scale / (1 + exp(-x));
  }
};

// For float and double.
template <class Real> __device__ Real activate(gemmlab_activation activation, Real z) {
  if (activation == GEMMLAB_RELU)
    return z < 0 ? 0 : z; // unlike fmaxf, this keeps a NaN, so that divergence shows
  return activation == GEMMLAB_LINEAR ? z : Gate<Real>::of(activation)(z);
}

// The derivative of ReLU or sigmoid at the point where it gave `activated`.
template <class Real> __device__ Real activation_slope(gemmlab_activation activation, Real activated) {
  if (activation == GEMMLAB_RELU)
    return activated > 0 ? 1 : 0;
  return activation == GEMMLAB_SIGMOID ? activated * (1 - activated) : 1;
}

// Forward, f(value + aux), where aux is the bias. Backward, value * f', where aux is the layer's output.
template <class Real> struct Activation {
  gemmlab_activation function; // GEMMLAB_SIGMOID stands for every gate
  bool backward;
  Gate<Real> gate;

  static Activation of(gemmlab_activation function, bool backward) {
    const bool gated = function != GEMMLAB_LINEAR && function != GEMMLAB_RELU;
    return {gated ? GEMMLAB_SIGMOID : function, backward, Gate<Real>::of(function)};
  }

  // One branch for the whole vector: a branch for each element costs more than the arithmetic.
  template <class Values, class Inputs, int N>
  __device__ void apply(Values &values, const Inputs (&inputs)[N]) const {
    const auto each = [&](gemmlab_activation f) {
#pragma unroll
      for (int i = 0; i < N; i++) {
        const Real z = values[i] + inputs[i].aux;
        const Real forward = f == GEMMLAB_SIGMOID ? gate(z) : activate(f, z);
        const Real gradient = values[i] * activation_slope(f, inputs[i].aux);
        values[i] = backward ? gradient : forward;
      }
    };
    function == GEMMLAB_RELU      ? each(GEMMLAB_RELU)
    : function == GEMMLAB_SIGMOID ? each(GEMMLAB_SIGMOID)
                                  : each(GEMMLAB_LINEAR);
  }
};
