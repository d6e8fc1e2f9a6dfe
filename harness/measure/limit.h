/* The least time that a card needs for a product, and what sets it. Pure functions. */
#pragma once

#include "gemmlab.h"
#include "harness/measure/result.h"

typedef struct limit {
  const char *bound;  /* "arithmetic", "memory" or "launch" */
  double share;       /* the least time over the measured one, at most 1 */
  double peak_gflops; /* of the units behind this arithmetic, counting only the product's own operations */
  bool impossible;    /* the measured time is below what any arithmetic or the memory allows */
} limit;

/* Of the whole batch. */
double problem_operations(const gemmlab_problem *problem);

/* Of A, B, C and the bias, each moved once. */
double problem_bytes(const gemmlab_problem *problem);

/* An unknown `arithmetic` is taken as the type's usual one, or as the fastest where the time rules that out.
 */
limit limit_of(const gemmlab_problem *problem, const gemmlab_card *card, const char *arithmetic,
               cache_mode mode, double launch_us, double measured_us);
