// One block for each tile of C. The grid is one-dimensional because its y and z stop at 65,535.
#pragma once

#include "common/launch.cuh"
#include "common/operand.cuh"
#include "output/output.cuh"

#include <algorithm>

struct Corner {
  int64_t row, column;
};

// Where this block's tile starts in a C of n columns.
template <int BM, int BN> __device__ Corner tile_corner(int64_t n) {
  const auto tiles_per_row = static_cast<unsigned>(ceil_div(n, BN));
  return {int64_t{blockIdx.x / tiles_per_row} * BM, int64_t{blockIdx.x % tiles_per_row} * BN};
}

// Output::store for a thread with many accumulators, where inlined copies would outweigh the main loop.
template <class Accumulators>
__device__ __noinline__ void store_by_call(const Output<float> &output, int64_t row, int64_t column,
                                           Accumulators acc) {
  output.store(row, column, acc);
}

// A count that no grid can hold stays too large, so that the launch fails rather than wraps around.
inline unsigned tile_count(const gemmlab_problem &problem, int bm, int bn) {
  return static_cast<unsigned>(
      std::min<int64_t>(ceil_div(problem.m, bm) * ceil_div(problem.n, bn), UINT32_MAX));
}

template <int BM, int BN, class T>
gemmlab_status launch_tiles(void (*kernel)(Operand<T>, Operand<T>, Output<T>), dim3 block,
                            const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const Launch shape = {.grid = tile_count(job.problem, BM, BN), .block = block};
  return launch(kernel, shape, job.card, stream, operand_a<T>(job.problem, operands),
                operand_b<T>(job.problem, operands), output_of<T>(job, operands));
}
