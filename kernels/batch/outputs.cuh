// C of a batch or of groups, with the problem's bias and activation, in any type.
#pragma once

#include "common/arithmetic.h"
#include "common/problem.h"
#include "common/store_vector.cuh"
#include "output/epilogue.cuh"

namespace batch {

// Vectors of C are aligned, and lie inside it.
template <class Out> struct ItemOutput {
  using Acc = AccumulatorOf<Out>;

  Out *c;
  int64_t n, ld, stride;
  FusingEpilogue<Out> epilogue;

  __device__ Out *at(int64_t item, int64_t row, int64_t column) const {
    return c + item * stride + row * ld + column;
  }

  // Whether an element is just alpha times its accumulator.
  __device__ bool is_plain() const { return epilogue.beta == 0 && !epilogue.fused; }

  // Whether every row of every item is made of whole, aligned vectors.
  template <int N> __device__ bool divides_into() const {
    return is_aligned(c, N * sizeof(Out)) && (n | ld | stride) % N == 0;
  }

  // The two reads that an element may need, on their own so that a kernel can start them early.
  template <int N> __device__ Vector<Out, N> old(const Out *target) const {
    return epilogue.beta != 0 ? *reinterpret_cast<const Vector<Out, N> *>(target) : Vector<Out, N>{};
  }
  __device__ Acc bias_of(int64_t column) const {
    return epilogue.aux ? static_cast<Acc>(epilogue.aux[column]) : 0;
  }

  template <int N>
  __device__ Vector<Out, N> finished(Vector<Acc, N> acc, const Vector<Out, N> &old,
                                     const Vector<Acc, N> &biases) const {
    typename FusingEpilogue<Out>::Inputs inputs[N];
#pragma unroll
    for (int i = 0; i < N; i++)
      inputs[i] = {static_cast<Acc>(old[i]), biases[i]};
    FusingEpilogue<Out> forward = epilogue;
    forward.activation.backward = false; // as it was, but now the compiler knows
    return forward(acc, inputs);
  }

  // For an output that is plain.
  template <int N> __device__ Vector<Out, N> scaled(const Vector<Acc, N> acc) const {
    Vector<Out, N> values;
#pragma unroll
    for (int i = 0; i < N; i++)
      values[i] = epilogue(acc[i]);
    return values;
  }

  template <int N> __device__ static void write(Out *target, const Vector<Out, N> &values) {
    if constexpr (N == 1)
      *target = values[0];
    else
      store_vector(target, values);
  }
};

// C has the inputs' type or the accumulators'. Only the store depends on which, so one kernel holds both.
template <class T> class Outputs {
  using Acc = AccumulatorOf<T>;

public:
  Outputs(const gemmlab_job &job, const gemmlab_operands &operands)
      : narrow(output_as<T>(job, operands)), wide(output_as<Acc>(job, operands)),
        is_narrow(gemmlab_c_size(&job.problem) < sizeof(Acc)) {}

  __device__ bool is_fused() const { return wide.epilogue.fused; }

  // For a kernel that finishes C in its accumulators, where beta is 0.
  template <int N>
  __device__ Vector<Acc, N> unrounded(const Vector<Acc, N> &acc, const Vector<Acc, N> &biases) const {
    return wide.finished(acc, {}, biases);
  }

  // What such a kernel's store has left to multiply by.
  __device__ Acc late_alpha() const { return is_fused() ? 1 : wide.epilogue.alpha; }

  // Calls action(ItemOutput).
  template <class Action> __device__ __forceinline__ void visit(Action action) const {
    if constexpr (sizeof(T) < sizeof(Acc))
      if (is_narrow)
        return action(narrow);
    action(wide);
  }

private:
  template <class Out>
  static ItemOutput<Out> output_as(const gemmlab_job &job, const gemmlab_operands &operands) {
    return {.c = static_cast<Out *>(operands.c),
            .n = job.problem.n,
            .ld = job.problem.ldc,
            .stride = job.problem.stride_c,
            .epilogue = fusing_epilogue_of<Out>(job, operands)};
  }

  ItemOutput<T> narrow;
  ItemOutput<Acc> wide;
  bool is_narrow;
};

} // namespace batch
