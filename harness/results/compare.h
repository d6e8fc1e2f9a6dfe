/* Judges new results against base results, row by row. Pure functions. */
#pragma once

#include "harness/base/complain.h"
#include "harness/results/saved_results.h"

/* From the worst to the best, which is the order of a report. */
typedef enum outcome {
  OUTCOME_BROKEN,
  OUTCOME_REGRESSED,
  OUTCOME_INCONCLUSIVE,
  OUTCOME_FINE,
  OUTCOME_CONTROL,
  OUTCOME_NEW,
  OUTCOME_SKIPPED,
  OUTCOME_COUNT,
} outcome;

typedef struct finding {
  const saved_row *row; /* from either side; it names the case */
  outcome outcome;
  double base_us, new_us, new_range_us;   /* NAN where that side has no time */
  double change, change_low, change_high; /* 0.05 is 5% slower; the last two are its interval */
  char note[256];
} finding;

typedef struct finding_list {
  finding *items; /* the caller frees it */
  size_t count;
} finding_list;

typedef struct comparison_limits {
  double min_slowdown;  /* less is fine */
  double sure_slowdown; /* more is a regression; in between, one process a side cannot tell */
  bool allows_other_card;
} comparison_limits;

const char *outcome_name(outcome outcome);

/* One finding for each row of either side, which must outlive them. The base's rows come first, in order. */
finding_list compare_results(const saved_results *base, const saved_results *new,
                             const comparison_limits *limits);

/* Either row may be NULL. */
finding compare_rows(const saved_row *base, const saved_row *new, const comparison_limits *limits);

/* Whether both sides have a time, and the two may be compared. */
bool is_comparable(const finding *finding);

void sort_worst_first(finding_list *findings);

/* EXIT_FINE only if some row was compared and none is in doubt. */
exit_status status_of_findings(const finding_list *findings);
