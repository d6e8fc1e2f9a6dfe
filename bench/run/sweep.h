/* What `run` measures: GEMM strategies over types, classes of inputs and shapes. */
#pragma once

#include "bench/cli/selection.h"
#include "harness/measure/limit.h"

/* The cases go type by type: first a probe on odd shapes, then each class of inputs on every shape. */
typedef struct sweep {
  kernel_list kernels;
  shape_list shapes;
  shape_list *shapes_by_type; /* GEMMLAB_TYPE_END lists if the types' shapes differ; else NULL */
  gemmlab_type types[GEMMLAB_TYPE_END];
  size_t type_count;
  input_set inputs; /* none means uniform */
  bool has_calls;   /* the shapes come from a file, so their calls are weights */
  unsigned caches;
  uint64_t seed;
  double cpu_budget_s;
} sweep;

/* The sweep that the options ask for; `default_kernels` is as for select_kernels. Bad usage ends the program.
 */
sweep select_sweep(options *options, const char *default_kernels);

/* Probes included. */
size_t sweep_case_count(const sweep *sweep);

/* NULL for a probe. */
const shape *sweep_shape(const sweep *sweep, size_t index);
gemmlab_type sweep_type(const sweep *sweep, size_t index);
input_class sweep_inputs(const sweep *sweep, size_t index);
gemmlab_problem sweep_problem(const sweep *sweep, size_t index);

/* The scaling and the output of a case in 8 bits, which a user's function is written for; else nothing. */
features sweep_scales(const sweep *sweep, size_t index);

/* For a result that has a time on the GPU. */
limit sweep_limit(const sweep *sweep, size_t index, const result *result, cache_mode mode,
                  const gemmlab_card *card);
