/* The plans of the problems that this thread met last. They hold no device memory, so dropping one waits for
 * nothing, and no graph depends on it. */
#pragma once

#include "dropin/report.h"

typedef struct cached_plan {
  call_fate fate;
  gemmlab_plan *plan; /* NULL unless the fate is TAKEN */
  int comparisons;
} cached_plan;

/* For any alpha and beta, on the current device. Valid until the thread's next call. NULL without memory. */
cached_plan *plan_for(const gemmlab_problem *problem, int device);
