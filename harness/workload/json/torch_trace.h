/* A trace of PyTorch's profiler, taken one event at a time. */
#pragma once

#include "harness/workload/tally.h"

#include <jansson.h>

/* Start from {0}. */
typedef struct torch_trace {
  struct span *spans;
  size_t span_count;
  double *tf32_operators; /* the ids of those that launched a TF32 kernel */
  size_t tf32_count;
} torch_trace;

void trace_add_event(torch_trace *trace, const json_t *event);

/* Fails if the trace has no product, or no sizes. */
bool trace_count_products(torch_trace *trace, tally *tally);

void trace_free(torch_trace *trace);
