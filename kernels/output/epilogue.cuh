// The one functor that turns an accumulator into an element of C, whatever loop stores it.
#pragma once

#include "common/element.cuh"
#include "common/problem.h"
#include "output/activation.cuh"

// T is the type of C, which need not be that of A and B. The result is rounded to it once. The code of the
// second step is long, so outside f32 only a kernel that asks for it with FUSES has it.
template <class T, bool FUSES = std::is_same_v<T, float>> struct Epilogue {
  using Acc = AccumulatorOf<T>;
  using Aux = std::conditional_t<FUSES, T, float>;

  Acc alpha = 1, beta = 0;
  // The optional second step: a function of the element and of aux[row * ld_aux + column].
  bool fused = false;
  using Function = Activation<std::conditional_t<FUSES, Acc, float>>;
  Function activation = {};
  const Aux *aux = nullptr; // a bias has an ld_aux of 0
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
    Vector<Acc, N> exact;
#pragma unroll
    for (int i = 0; i < N; i++)
      exact[i] = unrounded(acc[i], inputs[i].old);
    if constexpr (FUSES)
      if (fused)
        activation.apply(exact, inputs);
    Vector<T, N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = static_cast<T>(exact[i]);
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
          .activation = Epilogue<T>::Function::of(layer.activation, layer.activated != nullptr),
          .aux = layer.activated ? layer.activated : layer.bias,
          .ld_aux = layer.activated ? layer.ld_activated : 0};
}

// For a strategy with GEMMLAB_TAKES_EPILOGUE: the problem's own bias and activation, in any floating type.
template <class T> using FusingEpilogue = Epilogue<T, !std::is_integral_v<T>>;

template <class T>
FusingEpilogue<T> fusing_epilogue_of(const gemmlab_job &job, const gemmlab_operands &operands) {
  return {.alpha = scalar_as<AccumulatorOf<T>>(job.problem.alpha),
          .beta = scalar_as<AccumulatorOf<T>>(job.problem.beta),
          .fused = gemmlab_has_epilogue(&job.problem),
          .activation = FusingEpilogue<T>::Function::of(job.problem.activation, false),
          .aux = static_cast<const typename FusingEpilogue<T>::Aux *>(operands.bias)};
}
