#include "harness/check/reduce_values.h"

#include "harness/base/complain.h"
#include "harness/check/draw.h"

#include <stdlib.h>

enum {
  FURTHEST_RUNNING_SUM = 64, /* keeps the sum of many periods within f32's whole numbers */
  SUM_LIMIT = 16,            /* in units of eps times the sum of magnitudes, as for products */
  ENERGY_LIMIT = 256,        /* in units of eps times the answer */
  FRACTION_BITS = 52,        /* every real input is a whole multiple of 2^-52 */
};

static double drawn(const reduce_problem *problem, reduce_inputs inputs, uint64_t hash, double running_sum) {
  const bool is_count = problem->op == REDUCE_ENERGY;
  if (inputs == REDUCE_ZEROS)
    return 0;
  if (inputs == REDUCE_SMALL_INTEGERS) {
    const double value = small_integer(hash);
    return is_count ? fabs(value) : fabs(running_sum + value) > FURTHEST_RUNNING_SUM ? -value : value;
  }
  if (problem->type == GEMMLAB_I32)
    return (int32_t)(is_count ? hash & INT32_MAX : hash);
  return element_rounded(problem->type, uniform_value(hash));
}

reduce_values reduce_values_of(const reduce_problem *problem, reduce_inputs inputs, uint64_t seed) {
  const bool is_real = problem->type != GEMMLAB_I32;
  const int64_t length = problem->n < REDUCE_PERIOD ? problem->n : REDUCE_PERIOD;
  reduce_values made = {must_have(calloc((size_t)length, gemmlab_type_size(problem->type))), length, 0, 0};
  __int128_t total = 0, squares = 0;
  double running_sum = 0, magnitudes = 0;
  for (int64_t i = 0; i < length; i++) {
    const double value = drawn(problem, inputs, hashed(hashed(seed, inputs), i), running_sum);
    const int64_t repeats = problem->n / length + (i < problem->n % length);
    const __int128_t whole = (int64_t)(is_real ? value * power_of_two(FRACTION_BITS) : value);
    element_store(problem->type, made.period, i, element_bits(problem->type, value));
    running_sum += value;
    magnitudes += fabs(value) * (double)repeats;
    total += whole * repeats;
    squares += is_real ? 0 : whole * whole * repeats;
  }
  if (problem->op == REDUCE_ENERGY) {
    made.answer = total ? (long double)squares / ((long double)total * (long double)total) : 0;
    made.allowed_error = ENERGY_LIMIT * DBL_EPSILON * made.answer;
    return made;
  }
  made.answer = ldexpl((long double)total, is_real ? -FRACTION_BITS : 0);
  if (is_real && inputs == REDUCE_RANDOM)
    made.allowed_error = SUM_LIMIT * (problem->type == GEMMLAB_F32 ? FLT_EPSILON : DBL_EPSILON) * magnitudes;
  return made;
}

long double reduce_result_value(const reduce_problem *problem, const reduce_result *result) {
  if (problem->op == REDUCE_ENERGY || problem->type == GEMMLAB_F64)
    return result->f64;
  return problem->type == GEMMLAB_F32 ? result->f32 : (long double)result->i64;
}
