/* Runs a benchmark from its first case to its last: progress, CSV rows, the table and the exit status. */
#pragma once

#include "bench/cli/options.h"
#include "harness/base/complain.h"
#include "harness/measure/benchmark.h"

#include <stdio.h>

/* Optional: sees each case's results, one for each kernel, and then prints a summary under the table. */
typedef struct observer {
  void *context;
  void (*case_done)(void *context, size_t index, const result *results, const machine *machine);
  void (*finish)(void *context, FILE *table);
  bool replaces_table;
} observer;

exit_status run_session(const benchmark *benchmark, const options *options, const observer *observer);
