/* The inputs of a reduction, and the exact answer for them.
 *
 * An input is a random period, repeated. That makes a billion elements as quick to write as to copy, and
 * their answer a matter of two short sums. The period is prime, so no stride or wrapped index falls in step.
 */
#pragma once

#include "reduce/reduction.h"

enum { REDUCE_PERIOD = 262139 };

typedef enum reduce_inputs {
  REDUCE_SMALL_INTEGERS, /* summed exactly in any type; none is zero, so none can go missing unseen */
  REDUCE_ZEROS,
  REDUCE_RANDOM, /* reals from -1 to 1, or the whole range of integers or counts; these are timed */
  REDUCE_INPUTS_COUNT,
} reduce_inputs;

typedef struct reduce_values {
  void *period; /* the caller frees it */
  int64_t length;
  long double answer, allowed_error;
} reduce_values;

reduce_values reduce_values_of(const reduce_problem *problem, reduce_inputs inputs, uint64_t seed);

typedef union reduce_result {
  float f32;
  double f64;
  int64_t i64;
} reduce_result;

long double reduce_result_value(const reduce_problem *problem, const reduce_result *result);
