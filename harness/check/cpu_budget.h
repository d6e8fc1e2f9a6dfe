/* Keeps slow CPU strategies from eating a run's time. */
#pragma once

#include "gemmlab.h"
#include "harness/measure/result.h"

/* Whether one call would take at most `budget_s`, going by the time of a slice of the problem. If not, skips
 * the result with the figures. */
bool fits_cpu_budget(const gemmlab_strategy *strategy, const gemmlab_problem *problem, double budget_s,
                     result *result);
