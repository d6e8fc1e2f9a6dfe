// C and its transpose are the same product with A and B exchanged. Kernels for skinny shapes use that to see
// every problem one way round: a thin operand with few lines against a wide one with many.
#pragma once

#include "common/operand.cuh"
#include "output/output.cuh"

// What the cost models need to know of an operand.
struct Side {
  int64_t lines, ld;
  bool k_major;
};

struct Orientation {
  Side thin, wide;
  bool exchanged; // whether A is the wide one
};

inline Side side_of(int64_t lines, int64_t ld, bool k_major) {
  // A stored matrix of one dense column is also one row, which is read far better.
  if (ld == 1)
    return {lines, 0, !k_major};
  return {lines, ld, k_major};
}

inline Orientation orientation_of(const gemmlab_problem &problem) {
  const Side a = side_of(problem.m, problem.lda, !problem.trans_a);
  const Side b = side_of(problem.n, problem.ldb, problem.trans_b);
  return problem.m > problem.n ? Orientation{b, a, true} : Orientation{a, b, false};
}

template <class T> struct Oriented {
  Operand<T> thin, wide;
  Output<T> output;
  bool exchanged;
};

template <class T>
Oriented<T> oriented(const gemmlab_job &job, const gemmlab_operands &operands, int splits) {
  const Orientation sides = orientation_of(job.problem);
  const auto operand = [&](const void *data, Side side) {
    return Operand<T>{static_cast<const T *>(data), side.lines, job.problem.k, side.ld, side.k_major};
  };
  return {operand(sides.exchanged ? operands.b : operands.a, sides.thin),
          operand(sides.exchanged ? operands.a : operands.b, sides.wide), output_of<T>(job, operands, splits),
          sides.exchanged};
}

// How many of the `most` positions from `first` on lie before `end`; negative past it.
__device__ inline int count_before(int64_t end, int64_t first, int most) {
  return static_cast<int>(end - first < most ? end - first : most);
}
