/* From options to what a command runs. Bad usage ends the program. Call select_kernels last, since it may
 * start the compiler. */
#pragma once

#include "bench/cli/kernel.h"
#include "bench/cli/options.h"
#include "harness/workload/shapes.h"

typedef struct kernel_list {
  kernel *items;
  size_t count;
} kernel_list;

/* The GEMM strategies of --kernels (NAME or NAME:VARIANT), then those of --kernel-file. Without --kernels,
 * `defaults` stands in for it: names joined by commas, or "all". Sets options->needs_gpu if the user named
 * one that runs there. */
kernel_list select_kernels(options *options, const char *defaults);

/* What the options say about every kernel file; the path and the architecture are left open. */
plugin_request select_request(const options *options);

/* GEMMLAB_TYPE_BIT of each of --types, or `defaults`. */
unsigned select_types(const options *options, unsigned defaults);

/* Of `offered`, the types to run where neither the user nor a shape names one: with --scaling, those that
 * have scales. */
unsigned default_types(const options *options, unsigned offered);

/* The shapes of --sizes and --shapes, or of `default_sizes`, after --scaling, --trans or --layout, and
 * --shard. With
 * --types, none has a type of its own. */
shape_list select_shapes(const options *options, const char *default_sizes);

/* The library's strategies and then the CPU's; NULL past the last. */
const gemmlab_strategy *strategy_at(size_t index);
