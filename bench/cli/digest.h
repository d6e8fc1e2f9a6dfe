/* The few figures of a finished case that the summaries need. */
#pragma once

#include "bench/cli/rows.h"

/* One cache mode. A time that is missing is NAN. */
typedef struct mode_digest {
  const char *winner; /* NULL if nothing was timed */
  char winners_choice[64];
  double winner_us, baseline_us;
  double featured_us; /* see featured_name */
  double limit_share; /* of the baseline, or without one of the winner */
} mode_digest;

typedef struct case_digest {
  case_info info;
  mode_digest modes[CACHE_MODE_COUNT];
} case_digest;

typedef struct digest_list {
  case_digest *items;
  size_t count;
} digest_list;

case_digest digest_of(const finished_case *done);

/* What summaries set against the baseline: "best", or where that does not run, "the fastest kernel". */
const char *featured_name(const benchmark *benchmark);

/* How many times as fast as the baseline the featured kernel is; NAN without both. */
static inline double featured_ratio(const mode_digest *digest) {
  return digest->baseline_us / digest->featured_us;
}
