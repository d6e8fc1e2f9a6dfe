/* The reference and the number formats under it, against plain loops in wider arithmetic. */
#include "harness/check/test_data.h"
#include "harness/check/verify.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static draw draw_of(gemmlab_type type, int64_t m, int64_t n, int64_t k, input_class inputs) {
  const gemmlab_problem problem = dense_problem(type, m, n, k, false, false);
  return draw_for(&problem, 3, inputs);
}

static void sixteen_bit_values_survive_a_round_trip(void **state) {
  (void)state;
  for (gemmlab_type type = GEMMLAB_F16; type <= GEMMLAB_BF16; type++)
    for (uint64_t bits = 0; bits < 0x10000; bits++) {
      const double value = element_value(type, bits);
      if (isnan(value))
        assert_true(isnan(element_rounded(type, value)));
      else if (value != 0)
        assert_int_equal(element_bits(type, value), bits);
    }
  assert_true(element_value(GEMMLAB_F16, 0x3c00) == 1 && element_value(GEMMLAB_F16, 1) == 0x1p-24);
  assert_true(element_value(GEMMLAB_F16, 0xfbff) == -65504 && element_value(GEMMLAB_BF16, 0x3fc0) == 1.5);
}

static void rounding_is_to_nearest_even_and_happens_once(void **state) {
  (void)state;
  for (gemmlab_type type = GEMMLAB_F16; type <= GEMMLAB_BF16; type++)
    for (uint64_t bits = 0; isfinite(element_value(type, bits + 1)); bits++) {
      const double tie = (element_value(type, bits) + element_value(type, bits + 1)) / 2;
      assert_int_equal(element_bits(type, tie), bits + bits % 2);
      assert_int_equal(element_bits(type, nextafter(tie, 0)), bits);
      assert_int_equal(element_bits(type, nextafter(tie, INFINITY)), bits + 1);
    }
  assert_true(element_rounded(GEMMLAB_F16, 65519) == 65504 && isinf(element_rounded(GEMMLAB_F16, 65520)));
  assert_true(element_rounded(GEMMLAB_I32, 0x1p32 + 0x1p31) == -0x1p31);
}

/* One tile with K shared out, and many ragged tiles. */
static const int64_t shapes[][3] = {{3, 5, 70001}, {259, 515, 300}};

static void for_sampled_cells(gemmlab_type type,
                              void (*compare)(const draw *, int64_t, int64_t, reference_cell)) {
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const int64_t m = shapes[i][0], n = shapes[i][1];
    const draw from = draw_of(type, m, n, shapes[i][2], INPUTS_UNIFORM);
    reference_cell *cells = reference_compute(&from);
    for (int64_t at = m * n - 1; at >= 0; at -= 1 + m * n / 200)
      compare(&from, at / n, at % n, cells[at]);
    free(cells);
  }
}

static void compare_wrapped(const draw *from, int64_t row, int64_t column, reference_cell cell) {
  uint32_t sum = 0;
  for (int64_t k = 0; k < from->depth; k++)
    sum += wrapped(input_value(from, MATRIX_A, row, k)) * wrapped(input_value(from, MATRIX_B, column, k));
  assert_int_equal(wrapped(cell.product), sum);
}

static void i32_is_exact_on_the_whole_range(void **state) {
  (void)state;
  for_sampled_cells(GEMMLAB_I32, compare_wrapped);
}

/* The f64 inputs are multiples of 2^-52, so 128-bit integers hold their sum exactly. */
static void compare_exact(const draw *from, int64_t row, int64_t column, reference_cell cell) {
  __int128 sum = 0;
  double magnitude = 0;
  for (int64_t k = 0; k < from->depth; k++) {
    const double a = input_value(from, MATRIX_A, row, k), b = input_value(from, MATRIX_B, column, k);
    sum += (__int128)(int64_t)(a * 0x1p52) * (int64_t)(b * 0x1p52);
    magnitude += fabs(a * b);
  }
  const double error = fabs((double)(sum - (__int128)(cell.product * 0x1p104))) * 0x1p-104;
  assert_true(error <= spacing_at(cell.product, 53, -1022) / 2 + 0x1p-66 * magnitude);
  assert_true(fabs(cell.magnitude / magnitude - 1) < 1e-9);
}

static void f64_is_rounded_once(void **state) {
  (void)state;
  for_sampled_cells(GEMMLAB_F64, compare_exact);
}

static void only_large_cases_use_the_pool(void **state) {
  (void)state;
  const draw full = draw_of(GEMMLAB_F32, 2048, 2048, 2048, INPUTS_UNIFORM);
  const draw large = draw_of(GEMMLAB_F32, 48000, 16, 2816, INPUTS_UNIFORM);
  assert_false(draw_is_pooled(&full));
  assert_true(draw_is_pooled(&large));
  bool used[POOL_VECTORS] = {false};
  int64_t same_as_neighbour = 0;
  for (int64_t row = 1; row < 48000; row++) {
    used[vector_of_line(&large, MATRIX_A, row)] = true;
    same_as_neighbour += vector_of_line(&large, MATRIX_A, row) == vector_of_line(&large, MATRIX_A, row - 1);
  }
  assert_null(memchr(used, false, sizeof used));
  assert_in_range(same_as_neighbour, 1, 2 * 48000 / POOL_VECTORS);
  assert_int_equal(vector_of_line(&large, MATRIX_B, 15), 15);
}

static void hard_classes_overflow_nothing(void **state) {
  (void)state;
  for (input_class inputs = INPUTS_POSITIVE; inputs < INPUTS_NOT_FINITE; inputs++) {
    const draw from = draw_of(GEMMLAB_F32, 100, 100, 500, inputs);
    reference_cell *cells = reference_compute(&from);
    int not_zero = 0;
    for (int at = 0; at < 100 * 100; at++) {
      assert_true(cells[at].magnitude < FLT_MAX * 0x1p-22);
      not_zero += (float)cells[at].product != 0;
    }
    assert_true(not_zero > 8000);
    free(cells);
  }
}

static void not_finite_holds_every_outcome(void **state) {
  (void)state;
  const draw from = draw_of(GEMMLAB_F32, 40, 56, 200, INPUTS_NOT_FINITE);
  reference_cell *cells = reference_compute(&from);
  int nan = 0, above = 0, below = 0, finite = 0;
  for (int at = 0; at < 40 * 56; at++) {
    nan += isnan(cells[at].product) != 0;
    above += cells[at].product == INFINITY;
    below += cells[at].product == -INFINITY;
    finite += is_finite(cells[at].product);
  }
  assert_true(nan > 50 && above > 50 && below > 50 && finite > 500);
  free(cells);
}

static bool passes(double got, double expected) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 1, 1, 1, false, false);
  const test_data data = {.problem = problem, .allowed = tolerance_of(&problem, INPUTS_UNIFORM)};
  tally found = empty_tally();
  return judge_value(&data, got, (expectation){expected, fabs(expected), 0}, &found);
}

static void the_judge_draws_its_line_at_sixteen_and_lets_no_nan_through(void **state) {
  (void)state;
  assert_true(passes(1 + 16 * 0x1p-23, 1));
  assert_false(passes(1 + 17 * 0x1p-23, 1));
  assert_false(passes(0, 1e-30));
  assert_true(passes(NAN, NAN) && passes(INFINITY, INFINITY));
  assert_false(passes(NAN, 1) || passes(1, NAN) || passes(NAN, INFINITY) || passes(-INFINITY, INFINITY));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sixteen_bit_values_survive_a_round_trip),
      cmocka_unit_test(rounding_is_to_nearest_even_and_happens_once),
      cmocka_unit_test(i32_is_exact_on_the_whole_range),
      cmocka_unit_test(f64_is_rounded_once),
      cmocka_unit_test(only_large_cases_use_the_pool),
      cmocka_unit_test(hard_classes_overflow_nothing),
      cmocka_unit_test(not_finite_holds_every_outcome),
      cmocka_unit_test(the_judge_draws_its_line_at_sixteen_and_lets_no_nan_through),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
