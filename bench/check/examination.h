/* Hard cases as a benchmark with no timing: what `gemmlab check` runs. */
#pragma once

#include "bench/cli/selection.h"
#include "harness/check/hard_cases.h"

/* A result's figures. The last two are 0 unless the contender was held to the strict limit. */
enum { FIGURE_SCORE, FIGURE_LIMIT, FIGURE_CUBLAS_SCORE };

/* After this many faults in a type, a contender's other cases are skipped: each may cost a time-out. */
enum { ENOUGH_FAULTS = 3 };

typedef struct examination {
  contender_list contenders;
  case_list cases;
  double cpu_budget_s;
  bool classes_are_named; /* by the user, so a case tries no others */
  bool brief;             /* one call a case, on the class that tells most */
  /* For each contender and type. The parent counts in its copy, which a new worker inherits. */
  int (*faults)[GEMMLAB_TYPE_COUNT];
} examination;

benchmark examination_benchmark(const examination *exam);
