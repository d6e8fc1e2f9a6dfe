// The one functor that turns an accumulator into an element of C, whatever loop stores it.
#pragma once

#include "common/element.cuh"
#include "output/activation.cuh"

// T is the type of C, which need not be that of A and B. The result is rounded to it once.
template <class T, class Acc = AccumulatorOf<T>> struct Epilogue {
  Acc alpha = 1, beta = 0;
  // The optional second step, for f32: a function of the element and of aux[row * ld_aux + column].
  bool fused = false;
  Activation activation = {};
  const float *aux = nullptr; // a bias has an ld_aux of 0
  int64_t ld_aux = 0;

  // What one element needs from memory besides its accumulator.
  struct Inputs {
    Acc old;
    Acc aux;
  };

  // The first two forms are for loops that have ruled out `fused`, and the first also beta.
  __device__ T operator()(Acc acc) const { return static_cast<T>(alpha * acc); }
  __device__ T operator()(Acc acc, Acc old) const { return static_cast<T>(unrounded(acc, old)); }

  template <int N>
  __device__ Vector<T, N> operator()(const Vector<Acc, N> &acc, const Inputs (&inputs)[N]) const {
    Vector<T, N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = (*this)(acc[i], inputs[i].old);
    if constexpr (std::is_same_v<T, float>)
      if (fused)
        activation.apply(values, inputs);
    return values;
  }

  // For a loop that keeps the result in its accumulators until it stores them.
  __device__ Acc unrounded(Acc acc, Acc old) const { return alpha * acc + beta * old; }
};

template <class Acc> Acc scalar_as(double value) {
  return static_cast<Acc>(static_cast<std::conditional_t<std::is_integral_v<Acc>, int64_t, double>>(value));
}

template <class T> Epilogue<T> epilogue_of(const gemmlab_job &job) {
  const gemmlab_epilogue layer = job.epilogue ? *job.epilogue : gemmlab_epilogue{};
  return {.alpha = scalar_as<AccumulatorOf<T>>(job.problem.alpha),
          .beta = scalar_as<AccumulatorOf<T>>(job.problem.beta),
          .fused = job.epilogue != nullptr,
          .activation = {layer.activation, layer.activated != nullptr},
          .aux = layer.activated ? layer.activated : layer.bias,
          .ld_aux = layer.activated ? layer.ld_activated : 0};
}
