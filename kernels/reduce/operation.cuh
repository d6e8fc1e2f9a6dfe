// Each operation as a sum: `term` turns an element into a Partial, partials are added in any order, and
// `finish` turns the last one into the result. An element of zero adds nothing.
#pragma once

#include "reduce/reduction.h"

#include <cuda_runtime.h>

template <class Element, class Total> struct Sum {
  using Input = Element;
  using Partial = Total;
  using Result = Total;
  __host__ __device__ static Partial term(Input value) { return value; }
  __host__ __device__ static Result finish(Partial sum) { return sum; }
};

// Doubles, because four squared counts can already fill 64 bits.
struct alignas(16) Moments {
  double total, squares;
  __host__ __device__ Moments operator+(Moments other) const {
    return {total + other.total, squares + other.squares};
  }
  __host__ __device__ Moments &operator+=(Moments other) { return *this = *this + other; }
};

// The sum of (count / total)^2 is the sum of count^2 over total^2, so one pass finds both.
struct Energy {
  using Input = int32_t;
  using Partial = Moments;
  using Result = double;
  __host__ __device__ static Partial term(Input count) {
    const double value = count;
    return {value, value * value};
  }
  __host__ __device__ static Result finish(Partial sum) {
    return sum.total == 0 ? 0 : sum.squares / (sum.total * sum.total);
  }
};

template <class Op> const typename Op::Input *input_of(const reduce_job &job) {
  return static_cast<const typename Op::Input *>(job.input);
}

template <class Op> typename Op::Result *result_of(const reduce_job &job) {
  return static_cast<typename Op::Result *>(job.result);
}

// Calls action(Operation{}) with the problem's operation.
template <class Action> auto with_operation(const reduce_problem &problem, Action action) {
  if (problem.op == REDUCE_ENERGY)
    return action(Energy{});
  switch (problem.type) {
  case GEMMLAB_F64:
    return action(Sum<double, double>{});
  case GEMMLAB_I32:
    return action(Sum<int32_t, int64_t>{});
  default:
    return action(Sum<float, float>{});
  }
}
