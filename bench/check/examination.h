/* Hard cases as a benchmark with no timing: what `gemmlab check` runs. */
#pragma once

#include "bench/cli/selection.h"
#include "harness/check/hard_cases.h"

/* After this many faults in a type, a kernel's other cases are skipped: each may cost a time-out. */
enum { ENOUGH_FAULTS = 3 };

typedef struct examination {
  kernel_list kernels;
  case_list cases;
  double cpu_budget_s;
  bool classes_are_named; /* by the user, so a case tries no others */
  bool shapes_are_named, features_are_named;
  bool brief; /* one call a case, on the class that tells most */
  /* For each kernel and type. The parent counts in its copy, which a new worker inherits. */
  int (*faults)[GEMMLAB_TYPE_END];
} examination;

/* Unasked, a user's kernel gets only the features that it takes itself, and no strategy a long loop. */
bool is_meant_for(const examination *exam, const kernel *kernel, const gemmlab_problem *problem);

benchmark examination_benchmark(const examination *exam);
