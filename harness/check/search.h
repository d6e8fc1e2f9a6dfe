/* Searches through other shapes, for more to say about a fault. */
#pragma once

#include "harness/check/diagnose.h"

/* The same kind of fault on the smallest shape that a short search finds, which may be the given one. */
diagnosis smallest_failure(const check_case *the_case, const kernel_under_test *tested,
                           const diagnosis *found);

typedef struct tile_need {
  int64_t multiples[3]; /* of M, N and K; zeros if whole tiles do not cure the fault */
  bool reads_c;         /* even on whole tiles, it is right only if C starts as zeros */
} tile_need;

/* The least powers of two on whose multiples a user's kernel is right. */
tile_need whole_tiles_needed(const check_case *the_case, const kernel_under_test *tested,
                             const diagnosis *found);
