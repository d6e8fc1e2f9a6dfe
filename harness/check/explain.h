/* Puts a diagnosis into a learner's words, on one line. */
#pragma once

#include "harness/check/search.h"

#include <stdio.h>

/* In the note on an f32 kernel of the user's that has the precision of tf32. */
#define TF32_AS_F32 "TF32 under the name of f32"

/* The cause, the element, the smallest failing shape and a command that shows the fault again. */
void explain_fault(FILE *to, const check_case *the_case, const kernel_under_test *tested,
                   const diagnosis *found, const diagnosis *smallest, const tile_need *tiles);

/* Why a call failed, and the command that finds the line at fault. */
void explain_crash(FILE *to, const check_case *the_case, const kernel_under_test *tested, const char *reason);

/* The command that checks the case again. The kernel needs a strategy only if it has no selector. */
void explain_rerun(FILE *to, const check_case *the_case, const kernel_under_test *tested);
