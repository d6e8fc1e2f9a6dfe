/* What every element of the operands' buffers holds before a call, and must hold after it. The host and the
 * device sweep their buffers with these same functions. */
#pragma once

#include "harness/check/buffer.h"
#include "harness/check/expectation.h"
#include "harness/check/reference.h"
#include "harness/check/routing.h"
#include "harness/check/scale_values.h"

typedef struct test_data {
  gemmlab_problem problem;
  draw values;
  routing runs;
  tolerance allowed;
  bool zeroed_c, rubbish_in_c; /* in place of poison */
  bool awaits_writer;          /* the bias and the groups' ends are poison too */
  buffer buffers[OPERAND_COUNT];
  const reference_cell *reference;
} test_data;

#define NOWHERE INT64_MAX

/* What a sweep found. Positions are indices into a buffer, or NOWHERE. */
typedef struct tally {
  int64_t wrong, unwritten, not_finite, not_zero; /* elements of C; the middle two are among the wrong */
  int64_t items_written, rows_written, columns_written; /* one past the last of each */
  int64_t first_wrong;
  int64_t first_stray[OPERAND_COUNT]; /* a change anywhere but in C's own elements */
  double worst_score, worst_error, error_squares, reference_squares;
  uint64_t checksum;
} tally;

HOST_DEVICE tally empty_tally(void) {
  const tally empty = {
      0, 0, 0, 0, 0, 0, 0, NOWHERE, {NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
      0, 0, 0, 0, 0};
  return empty;
}

HOST_DEVICE double worse(double a, double b) { return a > b ? a : b; }

HOST_DEVICE void merge_tally(tally *total, const tally *part) {
  total->wrong += part->wrong;
  total->unwritten += part->unwritten;
  total->not_finite += part->not_finite;
  total->not_zero += part->not_zero;
  total->items_written = larger(total->items_written, part->items_written);
  total->rows_written = larger(total->rows_written, part->rows_written);
  total->columns_written = larger(total->columns_written, part->columns_written);
  total->first_wrong = smaller(total->first_wrong, part->first_wrong);
  for (int matrix = 0; matrix < OPERAND_COUNT; matrix++)
    total->first_stray[matrix] = smaller(total->first_stray[matrix], part->first_stray[matrix]);
  total->worst_score = worse(total->worst_score, part->worst_score);
  total->worst_error = worse(total->worst_error, part->worst_error);
  total->error_squares += part->error_squares;
  total->reference_squares += part->reference_squares;
  total->checksum += part->checksum;
}

HOST_DEVICE bool tally_is_clean(const tally *found) {
  for (int matrix = 0; matrix < OPERAND_COUNT; matrix++)
    if (found->first_stray[matrix] != NOWHERE)
      return false;
  return found->wrong == 0;
}

HOST_DEVICE uint64_t poison_bits(gemmlab_type type) { return type_info_of(type).poison; }

HOST_DEVICE gemmlab_type c_type_of(const test_data *data) { return data->buffers[MATRIX_C].type; }

HOST_DEVICE int64_t elements_of_c(const test_data *data) {
  return data->buffers[MATRIX_C].items * data->problem.m * data->problem.n;
}

/* The row of C, numbered on from one item to the next. */
HOST_DEVICE int64_t stacked_row(const test_data *data, position in_c) {
  return in_c.item * data->problem.m + in_c.row;
}

/* Whatever a call has no right to read is poison. */
HOST_DEVICE bool may_be_read(const test_data *data, matrix_name matrix) {
  if (matrix == MATRIX_C)
    return data->problem.beta != 0 || data->rubbish_in_c;
  return matrix == BIAS || matrix == GROUP_ENDS ? !data->awaits_writer : data->problem.alpha != 0;
}

/* The buffers' columns are lines, except that B's block scales have a row for each block of lines. */
HOST_DEVICE double stored_scale(const draw *from, matrix_name side, position at) {
  const int64_t first = at.item * from->lines[side];
  const bool shared = shares_scales(from, side);
  return scale_value(from, side, first + (shared ? at.row * GEMMLAB_SCALE_BLOCK : at.column),
                     shared ? at.column : at.row);
}

HOST_DEVICE double starting_value(const test_data *data, matrix_name matrix, position at) {
  if (matrix == MATRIX_C)
    return old_c_value(&data->values, stacked_row(data, at), at.column);
  if (matrix == BIAS)
    return bias_value(&data->values, at.column);
  if (matrix == GROUP_ENDS)
    return (double)run_end(&data->runs, at.column);
  if (matrix >= SCALE_A)
    return stored_scale(&data->values, matrix == SCALE_A ? MATRIX_A : MATRIX_B, at);
  const bool rows_are_lines = matrix == MATRIX_A ? !data->problem.trans_a : data->problem.trans_b;
  return input_value(&data->values, matrix,
                     at.item * data->values.lines[matrix] + (rows_are_lines ? at.row : at.column),
                     rows_are_lines ? at.column : at.row);
}

HOST_DEVICE uint64_t starting_bits(const test_data *data, matrix_name matrix, position at) {
  const gemmlab_type type = data->buffers[matrix].type;
  if (at.inside && matrix == MATRIX_C && data->zeroed_c)
    return 0;
  return at.inside && may_be_read(data, matrix) ? element_bits(type, starting_value(data, matrix, at))
                                                : poison_bits(type);
}

HOST_DEVICE void fill_element(const test_data *data, matrix_name matrix, int64_t index) {
  const buffer *in = &data->buffers[matrix];
  element_store(in->type, in->memory, index, starting_bits(data, matrix, position_of(in, index)));
}

/* alpha * factor^2 * cell + beta * C. */
HOST_DEVICE expectation scaled(const test_data *data, reference_cell cell, position at) {
  const double beta = data->problem.beta, square = data->values.factor * data->values.factor;
  const double old = beta == 0 ? 0 : starting_value(data, MATRIX_C, at);
  expectation sum = {0, 0, 0};
  if (c_type_of(data) == GEMMLAB_I32) {
    const uint32_t scale = wrapped(data->problem.alpha) * wrapped(square);
    sum.value = (int32_t)(scale * wrapped(cell.product) + wrapped(beta) * wrapped(old));
    return sum;
  }
  const double scale = data->problem.alpha * square;
  sum.value = (scale == 0 ? 0 : scale * cell.product) + beta * old;
  sum.magnitude = (scale == 0 ? 0 : fabs(scale) * cell.magnitude) + fabs(beta * old);
  return sum;
}

/* The element of C that comes of this product of two lines. */
HOST_DEVICE expectation completed(const test_data *data, reference_cell cell, position at) {
  expectation sum = scaled(data, cell, at);
  if (data->allowed.rounds_twice) /* the kernel's own sum may lie just past the next power of two */
    sum.slack = half_spacing(c_type_of(data), 1.01 * sum.value);
  if (data->problem.bias)
    sum = with_bias(sum, bias_value(&data->values, at.column));
  return activated(sum, data->problem.activation, &data->allowed);
}

/* The item of A or of B that an element of C is computed from. */
HOST_DEVICE int64_t item_behind(const test_data *data, matrix_name side, position at) {
  if (data->values.items[side] == 1)
    return 0;
  return data->problem.groups > 0 ? group_of_row(&data->runs, at.row) : at.item;
}

HOST_DEVICE int64_t line_behind(const test_data *data, matrix_name side, position at) {
  return item_behind(data, side, at) * data->values.lines[side] + (side == MATRIX_A ? at.row : at.column);
}

HOST_DEVICE reference_cell product_of_lines(const test_data *data, int64_t of_a, int64_t of_b) {
  const draw *from = &data->values;
  const reference_cell cell = data->reference[vector_of_line(from, MATRIX_A, of_a) * from->vectors[MATRIX_B] +
                                              vector_of_line(from, MATRIX_B, of_b)];
  const double scale = line_scale(from, MATRIX_A, of_a) * line_scale(from, MATRIX_B, of_b);
  const reference_cell made = {scale * cell.product, scale * cell.magnitude};
  return made;
}

HOST_DEVICE reference_cell product_behind(const test_data *data, position at) {
  return product_of_lines(data, line_behind(data, MATRIX_A, at), line_behind(data, MATRIX_B, at));
}

HOST_DEVICE expectation expected_at(const test_data *data, position at) {
  return completed(data, product_behind(data, at), at);
}

/* Rounding a sum to a 16-bit output is not counted against it, and neither is the epilogue's slack. */
HOST_DEVICE double score_of(const test_data *data, double got, expectation expected) {
  double error = fabs(got - expected.value) - expected.slack;
  if (is_16_bit(c_type_of(data)))
    error -= half_spacing(c_type_of(data), got);
  return error > 0 ? error / (data->allowed.unit * expected.magnitude + data->allowed.underflow) : 0;
}

/* Returns whether the value is right. Each test asks for success, so that NaN cannot slip through. */
HOST_DEVICE bool judge_value(const test_data *data, double got, expectation expected, tally *found) {
  const double rounded = element_rounded(c_type_of(data), expected.value);
  if (!is_finite(got) || !is_finite(rounded))
    return got == rounded || (isnan(got) && isnan(rounded));
  const double error = fabs(got - expected.value);
  found->worst_error = worse(found->worst_error, error);
  found->error_squares += error * error;
  found->reference_squares += expected.value * expected.value;
  if (data->allowed.exact)
    return expected.slack == 0 ? got == rounded : score_of(data, got, expected) == 0;
  const double score = score_of(data, got, expected);
  found->worst_score = worse(found->worst_score, score);
  return score <= data->allowed.limit;
}

HOST_DEVICE void judge_element(const test_data *data, matrix_name matrix, int64_t index, tally *found) {
  const gemmlab_type type = data->buffers[matrix].type;
  const position at = position_of(&data->buffers[matrix], index);
  const uint64_t bits = element_load(type, data->buffers[matrix].memory, index);
  if (matrix != MATRIX_C || !at.inside) {
    if (bits != starting_bits(data, matrix, at))
      found->first_stray[matrix] = smaller(found->first_stray[matrix], index);
    return;
  }
  const double got = element_value(type, bits);
  const bool written = bits != poison_bits(type);
  found->checksum += hashed(scrambled(bits), stacked_row(data, at) * data->problem.n + at.column);
  found->not_zero += got != 0;
  if (written) {
    found->items_written = larger(found->items_written, at.item + 1);
    found->rows_written = larger(found->rows_written, at.row + 1);
    found->columns_written = larger(found->columns_written, at.column + 1);
  }
  /* The poison of i32 is also a number, which may be the answer. */
  if (judge_value(data, got, expected_at(data, at), found) && (written || type == GEMMLAB_I32))
    return;
  found->wrong++;
  found->unwritten += !written;
  found->not_finite += written && !is_finite(got);
  found->first_wrong = smaller(found->first_wrong, index);
}
