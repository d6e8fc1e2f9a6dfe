/* The benchmark behind `run`: GEMM strategies over types and shapes. */
#pragma once

#include "bench/cli/selection.h"
#include "harness/measure/limit.h"

/* The cases go type by type: first a probe on odd shapes, then the shapes. */
typedef struct sweep {
  kernel_list kernels;
  shape_list shapes;
  gemmlab_type types[GEMMLAB_TYPE_COUNT];
  size_t type_count;
  input_class inputs;
  uint64_t seed;
  double cpu_budget_s;
} sweep;

benchmark sweep_benchmark(const sweep *sweep);

/* NULL for a probe. */
const shape *sweep_shape(const sweep *sweep, size_t index);
gemmlab_type sweep_type(const sweep *sweep, size_t index);
gemmlab_problem sweep_problem(const sweep *sweep, size_t index);

/* For a result that has a time on the GPU. */
limit sweep_limit(const sweep *sweep, size_t index, const result *result, cache_mode mode,
                  const gemmlab_card *card);
