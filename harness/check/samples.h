/* A few elements of the C that a wrong call left, against which an explanation can be tested. */
#pragma once

#include "harness/check/checked_call.h"

enum { SAMPLES = 32 };

/* The first wrong element, and others from all over C. */
static inline position sample_position(const outcome *seen, int sample) {
  const buffer *c = &seen->data.buffers[MATRIX_C];
  if (sample == 0)
    return position_of(c, seen->found.first_wrong);
  return (position){.item = (int64_t)(hashed(3, sample) % (uint64_t)c->items),
                    .row = (int64_t)(hashed(1, sample) % (uint64_t)c->rows),
                    .column = (int64_t)(hashed(2, sample) % (uint64_t)c->columns)};
}

/* What stands `offset` elements after the start of C. */
static inline double value_in_c(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                                int64_t offset) {
  const buffer *c = &seen->data.buffers[MATRIX_C];
  if (c->start + offset >= c->length)
    return NAN;
  return element_value(c->type, checker_peek(checks, tested, MATRIX_C, c->start + offset));
}

static inline double value_at(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                              position at) {
  const buffer *c = &seen->data.buffers[MATRIX_C];
  return value_in_c(checks, tested, seen, index_of(c, at) - c->start);
}

static inline bool would_pass(const test_data *data, double got, expectation expected) {
  tally unused = empty_tally();
  return judge_value(data, got, expected, &unused);
}
