/* Plans a selected kernel, hands it to the checker, and turns what comes back into its result. */
#pragma once

#include "harness/check/verify.h"
#include "harness/measure/benchmark.h"

/* In the worker. `plan` may be NULL. The strategy is NULL if the kernel's file fails to load. */
kernel_under_test under_test(const kernel *kernel, gemmlab_plan *plan, gemmlab_stream stream);

/* Gives the result the finding's status and note. Returns whether the kernel was right. */
bool accept_finding(result *result, const finding *found);

/* Whether the library's call succeeded. If not, the result is skipped where it declined, and else crashed. */
bool accept_status(result *result, gemmlab_status status);

/* Not every type has an epilogue or another output. If not, gemmlab_last_error says why. */
bool type_has_features(gemmlab_type type, features extras);

/* Whether there is memory to check the problem where the kernel runs; if not, skips the result. */
bool fits_for_check(const gemmlab_problem *problem, const kernel *kernel, result *result);

/* GEMMLAB_TYPE_BIT of each type that it offers. */
unsigned kernel_types(const kernel *kernel);

/* In the worker: the kernel's descriptor, loading its file if need be. NULL sets gemmlab_last_error. */
const gemmlab_strategy *kernel_strategy(const kernel *kernel);

/* In the worker: plans the case's problem, and records the arithmetic and the choice. A refusal or a lack of
 * memory makes the result `skipped`, and another failure `crashed`. */
gemmlab_plan *kernel_plan(const kernel *kernel, const check_case *the_case, result *result);
