// A and B of a batch or of groups, from which a kernel takes the plain operands of one piece.
#pragma once

#include "batch/scheduler.cuh"
#include "common/operand.cuh"

namespace batch {

template <class T> struct Inputs {
  Operand<T> a, b; // the first of each
  int64_t stride_a, stride_b;

  __device__ Operand<T> a_of(const Piece &piece) const {
    return {a.data + piece.item * stride_a, piece.end_row, a.depth, a.ld, a.k_major};
  }
  __device__ Operand<T> b_of(const Piece &piece) const {
    return {b.data + piece.b_matrix * stride_b, b.lines, b.depth, b.ld, b.k_major};
  }
};

template <class T> Inputs<T> inputs_of(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  return {operand_a<T>(problem, operands), operand_b<T>(problem, operands), problem.stride_a,
          problem.stride_b};
}

// For tests of alignment alone: operands whose rows are aligned no better than those of any piece.
template <class T> Inputs<T> least_aligned(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  Inputs<T> inputs = inputs_of<T>(problem, operands);
  inputs.a.ld = gemmlab_row_steps_a(&problem);
  inputs.b.ld = gemmlab_row_steps_b(&problem);
  return inputs;
}

} // namespace batch
