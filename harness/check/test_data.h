/* What every element of the three buffers holds before a call, and must hold after it. The host and the
 * device sweep their buffers with these same functions. */
#pragma once

#include "harness/check/reference.h"
#include "harness/check/tolerance.h"

/* A guard band, the rows as they are stored, and another guard band. Counts are in elements. */
typedef struct buffer {
  void *memory;
  int64_t start, length;
  int64_t rows, columns, ld;
} buffer;

typedef struct test_data {
  gemmlab_problem problem;
  draw values;
  tolerance allowed;
  bool zeroed_c, rubbish_in_c; /* in place of poison */
  buffer buffers[MATRIX_COUNT];
  const reference_cell *reference;
} test_data;

#define NOWHERE INT64_MAX

/* What a sweep found. Positions are indices into a buffer, or NOWHERE. */
typedef struct tally {
  int64_t wrong, unwritten, not_finite, not_zero; /* elements of C; the middle two are among the wrong */
  int64_t rows_written, columns_written;          /* one past the last of each */
  int64_t first_wrong;
  int64_t first_stray[MATRIX_COUNT]; /* a change anywhere but in C's own elements */
  double worst_score, worst_error, error_squares, reference_squares;
  uint64_t checksum;
} tally;

HOST_DEVICE tally empty_tally(void) {
  const tally empty = {0, 0, 0, 0, 0, 0, NOWHERE, {NOWHERE, NOWHERE, NOWHERE}, 0, 0, 0, 0, 0};
  return empty;
}

HOST_DEVICE double worse(double a, double b) { return a > b ? a : b; }

HOST_DEVICE void merge_tally(tally *total, const tally *part) {
  total->wrong += part->wrong;
  total->unwritten += part->unwritten;
  total->not_finite += part->not_finite;
  total->not_zero += part->not_zero;
  total->rows_written = larger(total->rows_written, part->rows_written);
  total->columns_written = larger(total->columns_written, part->columns_written);
  total->first_wrong = smaller(total->first_wrong, part->first_wrong);
  for (int matrix = 0; matrix < MATRIX_COUNT; matrix++)
    total->first_stray[matrix] = smaller(total->first_stray[matrix], part->first_stray[matrix]);
  total->worst_score = worse(total->worst_score, part->worst_score);
  total->worst_error = worse(total->worst_error, part->worst_error);
  total->error_squares += part->error_squares;
  total->reference_squares += part->reference_squares;
  total->checksum += part->checksum;
}

HOST_DEVICE bool tally_is_clean(const tally *found) {
  return found->wrong == 0 && found->first_stray[MATRIX_A] == NOWHERE &&
         found->first_stray[MATRIX_B] == NOWHERE && found->first_stray[MATRIX_C] == NOWHERE;
}

HOST_DEVICE uint64_t poison_bits(gemmlab_type type) { return type_info_of(type).poison; }

typedef struct position {
  int64_t row, column; /* as stored */
  bool inside;         /* not in a guard band, nor in the padding of a row */
} position;

HOST_DEVICE position position_of(const buffer *in, int64_t index) {
  position at = {0, 0, false};
  const int64_t offset = index - in->start;
  if (offset >= 0 && offset < in->rows * in->ld) {
    at.row = offset / in->ld;
    at.column = offset - at.row * in->ld;
    at.inside = at.column < in->columns;
  }
  return at;
}

/* Whatever a call has no right to read is poison. */
HOST_DEVICE uint64_t starting_bits(const test_data *data, matrix_name matrix, position at) {
  const gemmlab_problem *problem = &data->problem;
  if (at.inside && matrix == MATRIX_C && data->zeroed_c)
    return 0;
  if (!at.inside || (matrix == MATRIX_C ? problem->beta == 0 && !data->rubbish_in_c : problem->alpha == 0))
    return poison_bits(problem->type);
  if (matrix == MATRIX_C)
    return element_bits(problem->type, old_c_value(&data->values, at.row, at.column));
  const bool rows_are_lines = matrix == MATRIX_A ? !problem->trans_a : problem->trans_b;
  return element_bits(problem->type, input_value(&data->values, matrix, rows_are_lines ? at.row : at.column,
                                                 rows_are_lines ? at.column : at.row));
}

HOST_DEVICE void fill_element(const test_data *data, matrix_name matrix, int64_t index) {
  const buffer *in = &data->buffers[matrix];
  element_store(data->problem.type, in->memory, index, starting_bits(data, matrix, position_of(in, index)));
}

/* alpha * factor^2 * cell + beta * C, not yet rounded to the type. */
HOST_DEVICE reference_cell completed(const test_data *data, reference_cell cell, int64_t row,
                                     int64_t column) {
  const double beta = data->problem.beta, square = data->values.factor * data->values.factor;
  const double old = beta == 0 ? 0 : old_c_value(&data->values, row, column);
  if (data->problem.type == GEMMLAB_I32) {
    const uint32_t scale = wrapped(data->problem.alpha) * wrapped(square);
    cell.product = (int32_t)(scale * wrapped(cell.product) + wrapped(beta) * wrapped(old));
    return cell;
  }
  const double scale = data->problem.alpha * square;
  cell.product = (scale == 0 ? 0 : scale * cell.product) + beta * old;
  cell.magnitude = (scale == 0 ? 0 : fabs(scale) * cell.magnitude) + fabs(beta * old);
  return cell;
}

HOST_DEVICE reference_cell expected_at(const test_data *data, int64_t row, int64_t column) {
  const int64_t cell = vector_of_line(&data->values, MATRIX_A, row) * data->values.vectors[MATRIX_B] +
                       vector_of_line(&data->values, MATRIX_B, column);
  return completed(data, data->reference[cell], row, column);
}

/* Rounding a sum to a 16-bit output is not counted against it. */
HOST_DEVICE double score_of(const test_data *data, double got, reference_cell expected) {
  const gemmlab_type type = data->problem.type;
  double error = fabs(got - expected.product);
  if (is_16_bit(type))
    error -= (type == GEMMLAB_F16 ? spacing_at(got, 11, -14) : spacing_at(got, 8, -126)) / 2;
  return error > 0 ? error / (data->allowed.unit * expected.magnitude + data->allowed.underflow) : 0;
}

/* Returns whether the value is right. Each test asks for success, so that NaN cannot slip through. */
HOST_DEVICE bool judge_value(const test_data *data, double got, reference_cell expected, tally *found) {
  const double rounded = element_rounded(data->problem.type, expected.product);
  if (!is_finite(got) || !is_finite(rounded))
    return got == rounded || (isnan(got) && isnan(rounded));
  const double error = fabs(got - expected.product);
  found->worst_error = worse(found->worst_error, error);
  found->error_squares += error * error;
  found->reference_squares += expected.product * expected.product;
  if (data->allowed.exact)
    return got == rounded;
  const double score = score_of(data, got, expected);
  found->worst_score = worse(found->worst_score, score);
  return score <= data->allowed.limit;
}

HOST_DEVICE void judge_element(const test_data *data, matrix_name matrix, int64_t index, tally *found) {
  const gemmlab_type type = data->problem.type;
  const position at = position_of(&data->buffers[matrix], index);
  const uint64_t bits = element_load(type, data->buffers[matrix].memory, index);
  if (matrix != MATRIX_C || !at.inside) {
    if (bits != starting_bits(data, matrix, at))
      found->first_stray[matrix] = smaller(found->first_stray[matrix], index);
    return;
  }
  const double got = element_value(type, bits);
  const bool written = bits != poison_bits(type);
  found->checksum += hashed(scrambled(bits), at.row * data->problem.n + at.column);
  found->not_zero += got != 0;
  if (written) {
    found->rows_written = larger(found->rows_written, at.row + 1);
    found->columns_written = larger(found->columns_written, at.column + 1);
  }
  /* The poison of i32 is also a number, which may be the answer. */
  if (judge_value(data, got, expected_at(data, at.row, at.column), found) && (written || type == GEMMLAB_I32))
    return;
  found->wrong++;
  found->unwritten += !written;
  found->not_finite += written && !is_finite(got);
  found->first_wrong = smaller(found->first_wrong, index);
}
