/* Results as CSV rows. */
#pragma once

#include "harness/measure/benchmark.h"

/* NULL, after a complaint, on failure. */
csv_writer *rows_create(const char *path, const benchmark *benchmark);

typedef struct finished_case {
  const benchmark *benchmark;
  const machine *machine;
  size_t index;
  case_info info;
  const result *results;
} finished_case;

/* One row for each kernel and each mode in `caches`; with no mode, one row that has no times. */
bool rows_write(csv_writer *csv, const finished_case *done, unsigned caches, uint64_t seed);

/* The result as it stands in one mode: with the remarks on its timing, and skipped if it has none there. */
result result_in_mode(const result *whole, cache_mode mode);
