/* How far from the reference an element may be. docs/checking.md explains each figure. */
#pragma once

#include "harness/check/inputs.h"

/* An element's score is its error over unit * (|A| |B|) + underflow, and must be at most `limit`. */
typedef struct tolerance {
  bool exact; /* if so, the element must equal the reference rounded once to its type */
  double unit, underflow, limit;
  double gate_error; /* in the factor between 0 and 1 by which a smooth activation multiplies */
  bool rounds_twice; /* the product may be rounded to C's type before the epilogue too */
} tolerance;

/* The limit of the reference BLAS's own tester. */
#define BLAS_SCORE_LIMIT 16.0

tolerance tolerance_of(const gemmlab_problem *problem, input_class inputs);

/* For other people's libraries, which are timed as they are: the hardware's tanh in f32 too, and an epilogue
 * that is a second pass over C. */
void allow_library_epilogue(tolerance *allowed, const gemmlab_problem *problem);

/* Lets each product and each partial sum that is subnormal in f32 become zero. */
void allow_flushed_results(tolerance *allowed);

/* The significant bits to which inputs would have to be rounded to give this relative error. */
double bits_delivered(gemmlab_type type, double relative_error);
