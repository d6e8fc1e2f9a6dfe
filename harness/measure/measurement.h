/* What the parent asks of the worker for one case, and what it learns back. */
#pragma once

#include "harness/measure/benchmark.h"

/* How a kernel takes part. */
typedef struct terms {
  bool untimed;
  bool no_graph;  /* its calls do not survive being captured and replayed */
  bool capturing; /* set meanwhile, for the parent: a death then may be the capture's fault */
} terms;

/* The arrays have an item for each kernel, and are shared with the parent. */
typedef struct measurement {
  const benchmark *benchmark;
  const machine *machine;
  size_t index;
  unsigned caches;
  sampling sampling;
  double timeout_s;
  result *results; /* those that are `ok` on entry take part */
  terms *terms;
} measurement;

typedef enum measurement_end {
  MEASURED,
  MEASURE_AGAIN,     /* a kernel's terms have changed */
  MEASURE_ELSEWHERE, /* the CUDA context is spoilt: the kernels that are left need a new process */
} measurement_end;
