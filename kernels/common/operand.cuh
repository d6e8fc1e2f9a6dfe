// A and B seen alike, as lines of K elements: the lines of A are the rows of op(A), those of B the columns of
// op(B), and C[i][j] is the dot product of line i of A with line j of B.
#pragma once

#include "common/arithmetic.h"
#include "gemmlab.h"

template <class T> struct Operand {
  const T *data;
  int64_t lines, depth;
  int64_t ld;
  bool k_major; // whether neighbours in memory are neighbours along K

  __host__ __device__ int64_t line_stride() const { return k_major ? ld : 1; }
  __host__ __device__ int64_t k_stride() const { return k_major ? 1 : ld; }
  __host__ __device__ const T *address(int64_t line, int64_t k) const {
    return data + line * line_stride() + k * k_stride();
  }
  __device__ T at(int64_t line, int64_t k) const { return *address(line, k); }
  __device__ T at_or_zero(int64_t line, int64_t k) const {
    return line < lines && k < depth ? at(line, k) : T{};
  }

  // Whether every stored row starts at a multiple of `bytes`.
  __host__ __device__ bool rows_aligned(int bytes) const {
    return is_aligned(data, bytes) && ld * sizeof(T) % bytes == 0;
  }

  // Whether every stored row is made of whole, aligned pieces of `bytes`.
  bool divides_into(int bytes) const {
    return rows_aligned(bytes) && (k_major ? depth : lines) * sizeof(T) % bytes == 0;
  }
};

// Whether vectors can be copied to where the lines lie side by side. They must run across the lines, be
// aligned, and end where the operand ends.
template <class T> bool allows_vectors(const Operand<T> &operand) {
  return !operand.k_major && operand.divides_into(16);
}

template <class T> Operand<T> operand_a(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  return {static_cast<const T *>(operands.a), problem.m, problem.k, problem.lda, !problem.trans_a};
}

template <class T> Operand<T> operand_b(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  return {static_cast<const T *>(operands.b), problem.n, problem.k, problem.ldb, problem.trans_b};
}
