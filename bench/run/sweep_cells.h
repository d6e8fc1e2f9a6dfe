/* How a sweep's cases appear in the CSV and the table. These are the members of `benchmark` of the same
 * names. */
#pragma once

#include "bench/run/sweep.h"

#define SWEEP_KEY_COLUMNS "type,arithmetic,m,n,k,trans"
#define SWEEP_EXTRA_COLUMNS                                                                                  \
  "name,calls,choice,bits,intensity,peak_gflops,peak_gbps,limit,limit_share,"                                \
  "inputs," FEATURE_COLUMNS ",estimate_us,fallback_share,score,copies,sum_bits"

void sweep_put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                     const machine *machine, csv_writer *csv);
void sweep_annotate(const void *context, size_t index, const result *result, const machine *machine,
                    char *text, size_t size);
double sweep_limit_share(const void *context, size_t index, const result *result, cache_mode mode,
                         const machine *machine);
