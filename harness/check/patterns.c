#include "harness/check/patterns.h"

#include "common/problem.h"
#include "harness/check/layouts.h"
#include "harness/check/samples.h"

enum { LONGEST_TAIL = 512 };

/* Whether C[i][j] stands at j * pitch + i. Past the smaller side, such writes may have hit each other. */
static bool lies_transposed(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                            int64_t pitch) {
  const int64_t side = smaller(seen->data.problem.m, seen->data.problem.n);
  bool explains_a_fault = false;
  for (int sample = 0; sample < SAMPLES; sample++) {
    position at = sample_position(seen, sample);
    at.row %= side;
    at.column %= side;
    const double expected = outcome_expected(seen, at);
    if (value_in_c(checks, tested, seen,
                   at.item * seen->data.problem.stride_c + at.column * pitch + at.row) != expected)
      return false;
    explains_a_fault |= value_at(checks, tested, seen, at) != expected;
  }
  return explains_a_fault;
}

bool is_written_transposed(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  return lies_transposed(checks, tested, seen, seen->data.problem.m) ||
         lies_transposed(checks, tested, seen, seen->data.problem.ldc);
}

/* Element (row, column) of a dense matrix that is read in row-major or in column-major order. */
static double read_as(const test_data *data, matrix_name matrix, bool by_columns, int64_t row,
                      int64_t column) {
  const buffer *in = &data->buffers[matrix];
  const int64_t offset = by_columns ? column * in->rows + row : row * in->columns + column;
  return stored_value(data, matrix, in->start + offset);
}

/* Whether C is right if the matrices in the mask are taken as column-major. */
static bool is_right_by_columns(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                                unsigned mask) {
  const test_data *data = &seen->data;
  const gemmlab_problem *p = &data->problem;
  if (p->trans_a || p->trans_b || padding_of(p) != PADDING_NONE || p->alpha != 1 || p->beta != 0 ||
      gemmlab_features(p) & ~(unsigned)(GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_SCALING))
    return false;
  for (int sample = 0; sample < SAMPLES; sample++) {
    const position at = sample_position(seen, sample);
    double sum = 0;
    for (int64_t k = 0; k < p->k; k++)
      sum += scale_of_term(data, at, k) * read_as(data, MATRIX_A, mask >> MATRIX_A & 1, at.row, k) *
             read_as(data, MATRIX_B, mask >> MATRIX_B & 1, k, at.column);
    const int64_t offset = mask >> MATRIX_C & 1 ? at.column * p->m + at.row : at.row * p->n + at.column;
    if (value_in_c(checks, tested, seen, offset) != element_rounded(c_type_of(data), sum))
      return false;
  }
  return true;
}

unsigned matrices_by_columns(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  static const unsigned masks[] = {ALL_MATRICES, 1 << MATRIX_B, 1 << MATRIX_A, 1 << MATRIX_A | 1 << MATRIX_B};
  for (size_t i = 0; i < sizeof masks / sizeof *masks; i++)
    if (is_right_by_columns(checks, tested, seen, masks[i]))
      return masks[i];
  return 0;
}

int64_t depth_summed(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  const test_data *data = &seen->data;
  const int64_t k = data->problem.k;
  /* With few elements, a long search would find a match by chance. */
  const int64_t longest = smaller(k - 1, data->problem.m * data->problem.n < 4 ? 2 : LONGEST_TAIL);
  int matches[LONGEST_TAIL + 1] = {0};
  for (int sample = 0; sample < SAMPLES; sample++) {
    const position at = sample_position(seen, sample);
    const double got = value_at(checks, tested, seen, at);
    const int64_t of_a = line_behind(data, MATRIX_A, at), of_b = line_behind(data, MATRIX_B, at);
    reference_cell sum = {0};
    for (int64_t depth = 1; depth < k; depth++) {
      sum.product += scale_of_term(data, at, depth - 1) *
                     input_value(&data->values, MATRIX_A, of_a, depth - 1) *
                     input_value(&data->values, MATRIX_B, of_b, depth - 1);
      if (k - depth <= longest)
        matches[k - depth] += would_pass(data, got, completed(data, sum, at));
    }
  }
  for (int64_t tail = 1; tail <= longest; tail++)
    if (matches[tail] == SAMPLES)
      return k - tail;
  return 0;
}
