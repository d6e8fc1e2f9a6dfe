/* Between the harness's contenders and results, and the checker's subjects and findings. */
#pragma once

#include "harness/check/verify.h"
#include "harness/measure/benchmark.h"

/* In the worker. `plan` may be NULL. The subject has no strategy if the contender's file fails to load. */
check_subject subject_of(const contender *contender, gemmlab_plan *plan, gemmlab_stream stream);

/* Gives the result the finding's status and note. Returns whether the finding is that it is right. */
bool accept_finding(result *result, const finding *found);

/* Whether the library's call succeeded. If not, the result is skipped where it declined, and else crashed. */
bool accept_status(result *result, gemmlab_status status);

/* Whether there is memory to check the problem on the contender's side; if not, skips the result. */
bool fits_for_check(const gemmlab_problem *problem, const contender *contender, result *result);

/* The class of that name; else a usage error. */
input_class choose_inputs(const char *name);
