/* The first case that each of the user's kernels got right in this process. A kernel that stops working after
 * some calls fails later cases from their first call on, and only its past tells it from one that never
 * works. */
#pragma once

#include "harness/check/checker.h"

void history_add(const kernel_under_test *tested, const check_case *passed);

/* NULL if there is none. */
const check_case *history_find(const kernel_under_test *tested, gemmlab_type type);
