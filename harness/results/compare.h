/* Judges new results against base results, row by row. Pure functions. */
#pragma once

#include "harness/base/complain.h"
#include "harness/results/saved_results.h"

/* From the worst to the best, which is the order of a report. */
typedef enum judgement {
  JUDGED_BROKEN,
  JUDGED_REGRESSED,
  JUDGED_INCONCLUSIVE,
  JUDGED_FINE,
  JUDGED_CONTROL,
  JUDGED_NEW,
  JUDGED_SKIPPED,
  JUDGEMENT_COUNT,
} judgement;

typedef struct comparison {
  const saved_row *row; /* from either side; it names the case */
  judgement judgement;
  double base_us, new_us, new_range_us;   /* NAN where that side has no time */
  double change, change_low, change_high; /* 0.05 is 5% slower; the last two are its interval */
  char note[256];
} comparison;

typedef struct comparison_list {
  comparison *items; /* the caller frees it */
  size_t count;
} comparison_list;

typedef struct comparison_limits {
  double min_slowdown;  /* less is fine */
  double sure_slowdown; /* more is a regression; in between, one process a side cannot tell */
  bool allows_other_card;
} comparison_limits;

const char *judgement_name(judgement judgement);

/* One for each row of either side, which must outlive them. The base's rows come first, in order. */
comparison_list compare_results(const saved_results *base, const saved_results *new,
                                const comparison_limits *limits);

/* Either row may be NULL. */
comparison compare_rows(const saved_row *base, const saved_row *new, const comparison_limits *limits);

/* Whether both sides have a time, and the two may be compared. */
bool is_comparable(const comparison *comparison);

void sort_worst_first(comparison_list *list);

/* EXIT_FINE only if some row was compared and none is in doubt. */
exit_status status_of_comparisons(const comparison_list *list);
