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

/* What stands at `index` of an input's buffer. */
static inline double stored_value(const test_data *data, matrix_name matrix, int64_t index) {
  const buffer *in = &data->buffers[matrix];
  return element_value(in->type, starting_bits(data, matrix, position_of(in, index)));
}

/* What the scales multiply term k of an element's sum by. */
static inline double scale_of_term(const test_data *data, position at, int64_t k) {
  if (data->values.scaling == GEMMLAB_SCALING_DEFAULT)
    return 1;
  return scale_value(&data->values, MATRIX_A, line_behind(data, MATRIX_A, at), k / GEMMLAB_SCALE_BLOCK) *
         scale_value(&data->values, MATRIX_B, line_behind(data, MATRIX_B, at), k / GEMMLAB_SCALE_BLOCK);
}

static inline bool would_pass(const test_data *data, double got, expectation expected) {
  tally unused = empty_tally();
  return judge_value(data, got, expected, &unused);
}
