/* Mistakes that a few elements of a wrong C give away, with no further call. `seen` is an outcome on small
 * integers, and is still in the operands. */
#pragma once

#include "harness/check/checked_call.h"

enum { ALL_MATRICES = (1 << MATRIX_COUNT) - 1 };

bool is_written_transposed(const checker *checks, const kernel_under_test *tested, const outcome *seen);

/* A bit for each matrix that the kernel takes as column-major, if that explains C; else 0. */
unsigned matrices_by_columns(const checker *checks, const kernel_under_test *tested, const outcome *seen);

/* How many of the K products the sums hold, if they all stop early at one place; else 0. */
int64_t depth_summed(const checker *checks, const kernel_under_test *tested, const outcome *seen);
