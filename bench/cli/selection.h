/* From options to what a command runs. Bad usage ends the program. Call select_contenders last, since it may
 * start the compiler. */
#pragma once

#include "bench/cli/options.h"
#include "harness/measure/benchmark.h"
#include "harness/workload/shapes.h"

typedef struct contender_list {
  contender *items;
  size_t count;
} contender_list;

/* The GEMM strategies of --kernels (NAME or NAME:VARIANT), then those of --kernel-file. Without --kernels,
 * `defaults` stands in for it: names joined by commas, or "all". Sets options->needs_gpu if the user named
 * one that runs there. */
contender_list select_contenders(options *options, const char *defaults);

/* GEMMLAB_TYPE_BIT of each of --types, or `defaults`. */
unsigned select_types(const options *options, unsigned defaults);

/* The shapes of --sizes and --shapes, or of `default_sizes`, after --trans and --shard. */
shape_list select_shapes(const options *options, const char *default_sizes);

/* The library's strategies and then the CPU's; NULL past the last. */
const gemmlab_strategy *strategy_at(size_t index);

/* GEMMLAB_TYPE_BIT of each type that it offers. */
unsigned contender_types(const contender *contender);

/* In the worker: the contender's descriptor, loading its file if need be. NULL with gemmlab_last_error set.
 */
const gemmlab_strategy *contender_strategy(const contender *contender);

/* In the worker: plans `problem`, and records the arithmetic and the choice. A refusal or a lack of memory
 * makes the result `skipped`, and another failure `crashed`. */
gemmlab_plan *contender_plan(const contender *contender, const gemmlab_problem *problem, result *result);
