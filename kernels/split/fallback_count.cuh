// Counts the work that goes a slower way, for gemmlab_plan_fallback_share.
#pragma once

#include "output/output.cuh"

// One thread calls it, for a tile of `rows` x `columns` that may reach past C. `counter` is null
// in an ordinary run.
__device__ inline void count_fallback(unsigned long long *counter, const Output<float> &output,
                                      int64_t first_row, int64_t first_column, int64_t rows, int64_t columns,
                                      int64_t depth) {
  const int64_t products = min(rows, output.m - first_row) * min(columns, output.n - first_column) * depth;
  if (counter)
    atomicAdd(counter, static_cast<unsigned long long>(products));
}
