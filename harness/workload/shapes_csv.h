/* Shapes files, with their columns named as gemmlab, DeepBench, CUTLASS's profiler or hipblaslt-bench does.
 */
#pragma once

#include "harness/workload/tally.h"

#define SHAPES_CSV_REQUIRED "m,n,k"

bool read_shapes_csv(tally *tally, const csv_table *table, bool column_major);

/* `path` may be "-". */
bool write_shapes_csv(const char *path, const shape_list *list);
