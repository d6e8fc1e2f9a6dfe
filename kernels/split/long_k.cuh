// A very long K in several runs, each of which adds to C. An accumulator's error grows with the number of
// additions to it, and the split kernels have no registers for a second level of them.
#pragma once

#include "common/operand.cuh"
#include "common/status.h"

#include <algorithm>

// Calls run(job, operands) for nearly equal ranges of K, each of at most `most_depth`, a multiple of 64.
template <class Run>
gemmlab_status in_runs_of_k(const gemmlab_job &job, const gemmlab_operands &operands, int64_t most_depth,
                            Run run) {
  constexpr int64_t DEPTH_MULTIPLE = 64; // keeps every range as aligned as the first
  const int64_t k = job.problem.k;
  if (k <= most_depth)
    return run(job, operands);
  const int64_t runs = ceil_div(k, most_depth), units = ceil_div(k, DEPTH_MULTIPLE);
  for (int64_t i = 0; i < runs; i++) {
    const int64_t first = units * i / runs * DEPTH_MULTIPLE,
                  end = std::min(units * (i + 1) / runs * DEPTH_MULTIPLE, k);
    gemmlab_job part = job;
    part.problem.k = end - first;
    part.problem.beta = i == 0 ? job.problem.beta : 1;
    part.epilogue = end == k ? job.epilogue : nullptr;
    gemmlab_operands from = operands;
    from.a = operand_a<float>(job.problem, operands).address(0, first);
    from.b = operand_b<float>(job.problem, operands).address(0, first);
    GEMMLAB_TRY(run(part, from));
  }
  return GEMMLAB_OK;
}
