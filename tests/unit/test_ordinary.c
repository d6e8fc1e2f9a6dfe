/* The ordinary classes are what their names say. */
#include "harness/check/expected.h"
#include "harness/check/layouts.h"
#include "harness/check/ordinary.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* From omp.h, which clang-tidy's package lacks. */
void omp_set_num_threads(int threads);

enum { N = 203 };

static expected held;
static draw from;
static const reference_cell *cells;

static void make(gemmlab_type type, input_class inputs, int64_t m, int64_t n, int64_t k) {
  expected_free(&held);
  held = (expected){0};
  const gemmlab_problem problem = dense_problem(type, m, n, k, false, false);
  from = draw_for(&problem, 5, inputs);
  assert_int_equal(expected_provide(&held, true, NULL, &from, &cells), GEMMLAB_OK);
}

static void make_square(input_class inputs) { make(GEMMLAB_F64, inputs, N, N, N); }
static double a_at(int64_t row, int64_t k) { return input_value(&from, MATRIX_A, row, k); }
static double b_at(int64_t k, int64_t column) { return input_value(&from, MATRIX_B, column, k); }

static double mean_of(matrix_name side, double (*function)(double)) {
  double sum = 0;
  for (int at = 0; at < N * N; at++)
    sum += function(input_value(&from, side, at / N, at % N));
  return sum / (N * N);
}

static double itself(double x) { return x; }
static double square(double x) { return x * x; }
static double fourth_power(double x) { return x * x * x * x; }
static double is_zero(double x) { return x == 0; }
static double is_negative(double x) { return x < 0; }
static double square_of_log(double x) { return square(log(fabs(x))); }

#define assert_near(value, wanted, by) assert_true(fabs((value) - (wanted)) <= (by))

static void the_distributions_have_their_moments(void **state) {
  (void)state;
  make_square(INPUTS_RELU);
  assert_near(mean_of(MATRIX_A, is_zero), 0.5, 0.01);
  assert_near(mean_of(MATRIX_B, itself), 0, 0.02);
  assert_near(mean_of(MATRIX_B, square), 1, 0.03);
  assert_near(mean_of(MATRIX_B, fourth_power), 3, 0.2);
  make_square(INPUTS_GELU);
  assert_near(mean_of(MATRIX_A, itself), 9 / sqrt(20 * M_PI), 0.03);
  assert_near(mean_of(MATRIX_A, is_negative), 0.5, 0.01);
  for (matrix_name side = MATRIX_A; side <= MATRIX_B; side++) {
    make_square(INPUTS_LOGNORMAL);
    assert_near(mean_of(side, square_of_log), 9, 0.3);
    make_square(INPUTS_SIGNED_LOGNORMAL);
    assert_near(mean_of(side, square_of_log), 4, 0.15);
    assert_near(mean_of(side, is_negative), 0.5, 0.01);
    make_square(INPUTS_SPARSE);
    assert_near(mean_of(side, is_zero), 0.99, 0.002);
  }
}

static void rows_of_probabilities_add_up(void **state) {
  (void)state;
  static const input_class classes[] = {INPUTS_SOFTMAX_4, INPUTS_SOFTMAX_10, INPUTS_SOFTMAX_CAUSAL,
                                        INPUTS_ONE_HOT_ROWS, INPUTS_CROSS_ENTROPY};
  for (size_t i = 0; i < sizeof classes / sizeof *classes; i++)
    for (int64_t k = 1; k < 1000; k *= 9) {
      make(GEMMLAB_F64, classes[i], 30, 2, k);
      for (int row = 0; row < 30; row++) {
        double sum = 0;
        for (int64_t at = 0; at < k; at++)
          sum += a_at(row, at);
        assert_near(sum, classes[i] != INPUTS_CROSS_ENTROPY, 1e-13);
      }
    }
}

static void masks_follow_the_diagonal(void **state) {
  (void)state;
  make_square(INPUTS_TRIANGULAR);
  for (int at = 0; at < N * N; at++) {
    assert_int_equal(a_at(at / N, at % N) != 0, at % N <= at / N);
    assert_int_equal(b_at(at / N, at % N) != 0, at % N <= at / N);
  }
  make_square(INPUTS_SOFTMAX_CAUSAL);
  for (int at = 0; at < N * N; at++)
    assert_int_equal(a_at(at / N, at % N) > 0, at % N <= at / N);
}

static void assert_identity(double error) {
  for (int at = 0; at < N * N; at++)
    assert_near(cells[at].product, at / N == at % N, error);
}

static void q_is_orthogonal_with_gaussian_entries(void **state) {
  (void)state;
  make_square(INPUTS_ORTHOGONAL);
  assert_identity(1e-13);
  assert_true(a_at(3, 7) == b_at(7, 3));
  assert_near(mean_of(MATRIX_A, fourth_power) * N * N, 3, 0.2);
}

static void the_inverse_undoes_a_badly_conditioned_matrix(void **state) {
  (void)state;
  make_square(INPUTS_INVERSE);
  assert_identity(1e-9);
  assert_true(N * sqrt(mean_of(MATRIX_A, square)) * N * sqrt(mean_of(MATRIX_B, square)) > 1e6);
}

static void the_kernel_matrix_is_symmetric_with_ones_on_its_diagonal(void **state) {
  (void)state;
  make_square(INPUTS_RBF_SQUARED);
  double least = 1;
  for (int at = 0; at < N * N; at++) {
    const int i = at / N, j = at % N;
    assert_true(a_at(i, j) == a_at(j, i) && a_at(i, j) == b_at(i, j) && (a_at(i, j) == 1) == (i == j));
    least = fmin(least, a_at(i, j));
  }
  assert_true(least > 0 && least < 1e-30);
}

/* The largest magnitude at K position k. */
static double largest_at(matrix_name side, int k) {
  double largest = 0;
  for (int line = 0; line < N; line++)
    largest = fmax(largest, fabs(input_value(&from, side, line, k)));
  return largest;
}

static double spread_along_k(matrix_name side) {
  double low = INFINITY, high = 0;
  for (int k = 0; k < N; k++) {
    low = fmin(low, largest_at(side, k));
    high = fmax(high, largest_at(side, k));
  }
  return high / low;
}

static void scales_spread_along_k(void **state) {
  (void)state;
  make_square(INPUTS_MIXED_UNITS);
  assert_near(log10(spread_along_k(MATRIX_A)), 7, 0.4);
  for (int k = 0; k < N; k++)
    assert_near(largest_at(MATRIX_A, k) * largest_at(MATRIX_B, k), 12, 9);
  make_square(INPUTS_WEIGHT_GRADIENT);
  assert_near(log2(spread_along_k(MATRIX_B)), 40, 2);
  int zero_rows = 0;
  for (size_t row = 0; row < N; row++) {
    double size = 0;
    for (size_t column = 0; column < N; column++)
      size += cells[row * N + column].magnitude;
    zero_rows += size == 0;
  }
  assert_in_range(zero_rows, N / 16, N / 4);
}

static void values_are_finite_and_do_not_depend_on_the_threads(void **state) {
  (void)state;
  for (input_class inputs = INPUTS_GAUSSIAN; inputs < INPUT_CLASS_COUNT; inputs++)
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
      if (!input_class_suits(inputs, type))
        continue;
      omp_set_num_threads(3);
      make(type, inputs, 40, 9, 500);
      for (int at = 0; at < 40 * 9; at++)
        assert_true(is_finite(element_rounded(type, cells[at].magnitude)));
      omp_set_num_threads(1);
      void *again = ordinary_table(&from, MATRIX_A);
      assert_memory_equal(again, from.tables[MATRIX_A], gemmlab_type_size(type) * 40 * 500);
      free(again);
    }
}

static void neighbours_share_a_vector_only_past_4096_cubed(void **state) {
  (void)state;
  gemmlab_problem problem = dense_problem(GEMMLAB_F32, 4096, 4096, 4096, false, false);
  draw values = draw_for(&problem, 1, INPUTS_TRIANGULAR);
  assert_false(draw_is_pooled(&values));
  problem = dense_problem(GEMMLAB_F32, 8191, 8191, 4096, false, false);
  values = draw_for(&problem, 1, INPUTS_TRIANGULAR);
  for (int64_t row = 0; row < 8191; row++)
    assert_int_equal(vector_of_line(&values, MATRIX_A, row), row / 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_distributions_have_their_moments),
      cmocka_unit_test(rows_of_probabilities_add_up),
      cmocka_unit_test(masks_follow_the_diagonal),
      cmocka_unit_test(q_is_orthogonal_with_gaussian_entries),
      cmocka_unit_test(the_inverse_undoes_a_badly_conditioned_matrix),
      cmocka_unit_test(the_kernel_matrix_is_symmetric_with_ones_on_its_diagonal),
      cmocka_unit_test(scales_spread_along_k),
      cmocka_unit_test(values_are_finite_and_do_not_depend_on_the_threads),
      cmocka_unit_test(neighbours_share_a_vector_only_past_4096_cubed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
