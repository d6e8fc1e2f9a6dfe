/* Kernels with one planted mistake each, on the CPU. Every one must fail, in words that point to it. */
#include "harness/check/element.h"
#include "harness/check/verify.h"
#include "tests/support/planted_kernel.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static check_case case_of(gemmlab_type type, int64_t m, int64_t n, int64_t k) {
  return (check_case){.problem = dense_problem(type, m, n, k, false, false), .seed = 7};
}

static finding check(mistake chosen, check_case the_case) {
  const kernel_under_test tested = kernel_with(chosen);
  return verify_case(&the_case, &tested);
}

static void assert_says(const finding *result, const char *words) {
  if (result->status != CHECK_WRONG || !strstr(result->note, words))
    fail_msg("wanted a wrong result and \"%s\"; got status %d and \"%s\"", words, result->status,
             result->note);
}

static void each_mistake_is_named(void **state) {
  (void)state;
  static const struct {
    mistake planted;
    int64_t m, n, k;
    const char *cause, *detail, *smallest;
  } cases[] = {
      {DOES_NOTHING, 20, 20, 20, "output is unwritten", "C[0][0] is unwritten and should be ", "1x1x1"},
      {WRITES_ZEROS, 20, 20, 20, "wrong at any scale", "C[0][0] is 0 and should be ", "1x1x1"},
      {ONE_NAN, 64, 64, 64, "NaN", "C[37][5] is NaN and should be ", "38x6x1"},
      {ONE_ELEMENT_OFF, 64, 64, 64, "1 of the 4096 elements", "C[37][5] is ", "38x6x1"},
      {GRID_ROUNDED_DOWN, 40, 40, 40, "edge of C is unwritten", "first 32 rows and 32 columns", "16x17x1"},
      {SKIPS_ODD_COLUMNS, 20, 20, 20, "unwritten elements (200", "C[0][1] is unwritten", "1x3x1"},
      {DROPS_K_TAIL, 32, 32, 75, "K tail", "first 64 of its 75", "1x1x17"},
      {READS_PAST_K, 20, 20, 20, "memory around A and B", "is NaN", "1x1x1"},
      {SWAPS_M_AND_N, 20, 30, 20, "M and N swapped", "C[0][0]", "1x2x2"},
      {SWAPS_N_AND_K, 20, 20, 10, "M, N and K are equal", "C[1][0]", "2x1x3"},
      {TRANSPOSES_C, 20, 20, 20, "transposed", "C[0][1]", "2x2x1"},
      {TRANSPOSES_C, 20, 33, 9, "transposed", "C[0][1]", "2x2x1"},
      {COLUMN_MAJOR, 20, 33, 9, "right in column-major order", "swap A with B", "1x2x2"},
      {COLUMN_MAJOR, 20, 20, 20, "right in column-major order", "swap A with B", "1x2x2"},
      {READS_B_TRANSPOSED, 20, 33, 9, "it reads B transposed", "k * N + j", "2x2x2"},
      {NEEDS_NAN_IN_C, 20, 20, 20, "right only if C starts as NaN", "C[0][0] is ", "1x1x1"},
      {ADDS_INTO_C, 20, 20, 20, "it reads C", "C[0][0]", "1x1x1"},
      {WRITES_PAST_C, 20, 20, 20, "guard band", "element 1 past the end of C is 99", "1x1x1"},
      {WRITES_BEFORE_C, 20, 20, 20, "guard band", "element 1 before the start of C is 99", "1x1x1"},
      {WRITES_INTO_A, 20, 20, 20, "changed its input A", "A[0][0] is 99 and should be ", "1x1x1"},
      {WRITES_INTO_B, 20, 20, 20, "changed its input B", "B[19][19] is 99", "1x1x1"},
      {ROUNDS_TO_TF32, 32, 32, 64, "about 11 bits of precision", "f32 has 24", "1x1x1"},
      {ROUNDS_TO_TF32, 16, 16, 4096, "about 11 bits of precision", "f32 has 24", "1x1x1"},
      {REPLAYS_ITS_ANSWER, 20, 20, 20, "timed output is stale", "Rerun: gemmlab run", "20x20x20"},
      {RACES, 64, 64, 8, "change between calls", "barrier", "64x64x8"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const finding result = check(cases[i].planted, case_of(GEMMLAB_F32, cases[i].m, cases[i].n, cases[i].k));
    char command[128];
    snprintf(command, sizeof command, "--kernels mine --types f32 --sizes %s --seed 7", cases[i].smallest);
    assert_says(&result, cases[i].cause);
    assert_says(&result, cases[i].detail);
    assert_says(&result, command);
  }
}

static void index_mistakes_are_named_in_every_type(void **state) {
  (void)state;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
    const check_case odd = case_of(type, 19, 21, 35);
    assert_int_equal(check(NONE, odd).status, CHECK_RIGHT);
    const finding results[] = {check(DOES_NOTHING, odd), check(DROPS_K_TAIL, odd), check(ADDS_INTO_C, odd),
                               check(WRITES_PAST_C, odd)};
    assert_says(&results[0], "output is unwritten");
    assert_says(&results[1], "first 32 of its 35");
    assert_says(&results[2], "it reads C");
    assert_says(&results[3], "guard band");
  }
}

static void narrow_arithmetic_fails_at_any_depth(void **state) {
  (void)state;
  static const struct {
    mistake planted;
    gemmlab_type type;
    int64_t k;
    const char *words;
  } cases[] = {
      {ROUNDS_TO_TF32, GEMMLAB_F32, 200000, "bits of precision"},
      {ROUNDS_TO_F32, GEMMLAB_F64, 100, "about 24 bits of precision, where f64 has 53"},
      {TRUNCATES_TO_TF32, GEMMLAB_TF32, 100, "rounds its inputs to nearest"},
      {SUMS_IN_F16, GEMMLAB_TF32, 100, "keeps its sums in f32"},
      {SUMS_IN_F16, GEMMLAB_F16, 16, "keeps its sums in f32"},
      {SUMS_IN_F16, GEMMLAB_F16, 2000, "keeps its sums in f32"},
      {SUMS_IN_F16, GEMMLAB_F16, 100000, "narrower type"},
      {SUMS_IN_BF16, GEMMLAB_BF16, 16, "keeps its sums in f32"},
      {SUMS_IN_BF16, GEMMLAB_BF16, 4096, "narrower type"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const finding result = check(cases[i].planted, case_of(cases[i].type, 4, 4, cases[i].k));
    assert_says(&result, cases[i].words);
  }
}

static void tf32_may_round_its_inputs_or_not(void **state) {
  (void)state;
  for (int64_t k = 1; k < 10000; k *= 9) {
    assert_int_equal(check(ROUNDS_TO_TF32, case_of(GEMMLAB_TF32, 16, 16, k)).status, CHECK_RIGHT);
    assert_int_equal(check(NONE, case_of(GEMMLAB_TF32, 16, 16, k)).status, CHECK_RIGHT);
  }
  assert_true(fabs(check(ROUNDS_TO_TF32, case_of(GEMMLAB_TF32, 32, 32, 64)).bits - 11) < 0.2);
}

static void a_plain_loop_passes_on_very_long_sums_and_every_hard_class(void **state) {
  (void)state;
  const finding long_sum = check(NONE, case_of(GEMMLAB_F32, 3, 3, 500000));
  assert_int_equal(long_sum.status, CHECK_RIGHT);
  assert_true(long_sum.score < 4);
  for (input_class inputs = INPUTS_POSITIVE; inputs < INPUT_CLASS_COUNT; inputs++) {
    check_case hard = case_of(GEMMLAB_F32, 24, 24, 300);
    hard.inputs = inputs;
    const finding result = check(NONE, hard);
    assert_int_equal(result.status, CHECK_RIGHT);
    assert_non_null(strstr(result.note, input_class_name(inputs)));
  }
}

static void small_inputs_are_held_to_the_same_relative_limit(void **state) {
  (void)state;
  const finding result = check(FLUSHES_SMALL_INPUTS, case_of(GEMMLAB_F32, 2, 2, 2));
  assert_says(&result, "on inputs near 1e-4, C is all zeros, which is wrong at any scale");
}

static void the_rest_of_the_contract_is_judged(void **state) {
  (void)state;
  check_case padded = case_of(GEMMLAB_F32, 9, 9, 9), scaled = padded;
  padded.problem.ldc = 12;
  scaled.problem.alpha = -2;
  scaled.problem.beta = 3;
  assert_int_equal(check(NONE, padded).status, CHECK_RIGHT);
  assert_int_equal(check(NONE, scaled).status, CHECK_RIGHT);
  const finding in_padding = check(IGNORES_LDC, padded), without_beta = check(IGNORES_BETA, scaled);
  assert_says(&in_padding, "the padding after row 0 of C");
  assert_says(&without_beta, "with alpha -2, beta 3");
}

static void probes_find_what_squares_hide_unless_multiples_are_declared(void **state) {
  (void)state;
  assert_int_equal(check(SWAPS_M_AND_N, case_of(GEMMLAB_F32, 32, 32, 32)).status, CHECK_RIGHT);
  kernel_under_test tested = kernel_with(SWAPS_M_AND_N);
  const finding swapped = verify_probes(&tested, &(gemmlab_problem){.type = GEMMLAB_F32}, 1);
  assert_says(&swapped, "M and N swapped");

  tested = kernel_with(DROPS_K_TAIL);
  const finding tail = verify_probes(&tested, &(gemmlab_problem){.type = GEMMLAB_F32}, 1);
  assert_says(&tail, "K tail");
  assert_says(&tail, "--sizes 1x1x17 ");
  tested.multiples[2] = TILE;
  assert_int_equal(verify_probes(&tested, &(gemmlab_problem){.type = GEMMLAB_F32}, 1).status, CHECK_RIGHT);
}

typedef struct timed_work {
  gemmlab_plan *plan; /* NULL for work that escaped the timer */
  const gemmlab_operands *operands;
} timed_work;

static gemmlab_status replay(void *context) {
  const timed_work *work = context;
  return work->plan ? gemmlab_plan_run(work->plan, work->operands, NULL) : GEMMLAB_OK;
}

static finding check_timed(mistake chosen, bool escapes) {
  const check_case the_case = case_of(GEMMLAB_F32, 20, 20, 20);
  kernel_under_test tested = kernel_with(chosen);
  assert_int_equal(gemmlab_plan_create_with(&tested.plan, tested.strategy, 0, &the_case.problem), GEMMLAB_OK);
  checker *checks = checker_create(&the_case);
  assert_int_equal(verify_before_timing(checks, &tested).status, CHECK_RIGHT);
  timed_work work = {escapes ? NULL : tested.plan, checker_operands(checks, true)};
  const finding result = verify_timed(checks, &tested, replay, &work);
  checker_destroy(checks);
  gemmlab_plan_destroy(tested.plan);
  return result;
}

static void the_timed_output_is_judged(void **state) {
  (void)state;
  assert_int_equal(check_timed(NONE, false).status, CHECK_RIGHT);
  const finding stopped = check_timed(STOPS_AFTER_THREE_CALLS, false), escaped = check_timed(NONE, true);
  assert_says(&stopped, "the timed output is wrong");
  assert_says(&escaped, "not on the stream that was passed in");
}

static void a_kernel_that_stopped_in_an_earlier_case_is_named_so(void **state) {
  (void)state;
  const kernel_under_test tested = users_kernel_with(STOPS_AFTER_THREE_CALLS);
  const finding probed = verify_probes(&tested, &(gemmlab_problem){.type = GEMMLAB_F32}, 1);
  assert_says(&probed, "the timed output is wrong");
  assert_says(&probed, "Rerun: gemmlab run --kernel-file mine.cu");
}

static void a_kernel_for_whole_tiles_is_told_its_multiples(void **state) {
  (void)state;
  const check_case odd = case_of(GEMMLAB_F32, 37, 21, 35);
  kernel_under_test tested = users_kernel_with(WHOLE_TILES_AND_READS_C);
  finding result = verify_case(&odd, &tested);
  assert_says(&result, "--multiples 16x16x1. Besides, it reads C");

  tested = users_kernel_with(DROPS_K_TAIL);
  result = verify_case(&odd, &tested);
  assert_says(&result, "--multiples 1x1x16. For one");

  tested = users_kernel_with(ONE_ELEMENT_OFF); /* right on the smallest whole tiles, by luck */
  const check_case taller = case_of(GEMMLAB_F32, 39, 21, 35);
  result = verify_case(&taller, &tested);
  assert_says(&result, "1 of the 819 elements");
  assert_null(strstr(result.note, "--multiples"));
}

static finding probe_with_beta(mistake planted) {
  kernel_under_test tested = users_kernel_with(planted);
  tested.beta_types = GEMMLAB_ALL_TYPES;
  return verify_probes(&tested, &(gemmlab_problem){.type = GEMMLAB_F32}, 1);
}

static void a_kernel_that_takes_beta_must_use_it_and_may_read_c(void **state) {
  (void)state;
  const finding ignoring = probe_with_beta(IGNORES_BETA), adding = probe_with_beta(ADDS_INTO_C),
                short_grid = probe_with_beta(GRID_ROUNDED_DOWN);
  assert_says(&ignoring, "with alpha -2, beta 3");
  assert_says(&adding, "it reads C");
  assert_says(&short_grid, "edge of C is unwritten");

  const check_case whole = case_of(GEMMLAB_F32, 32, 16, 8);
  kernel_under_test tested = users_kernel_with(WHOLE_TILES_AND_READS_C);
  assert_int_equal(verify_case(&whole, &tested).status, CHECK_WRONG);
  tested.beta_types = GEMMLAB_ALL_TYPES;
  const finding reading = verify_case(&whole, &tested);
  assert_true(reading.status == CHECK_RIGHT && reading.reads_c);
  users_kernel_with(NONE);
  assert_false(verify_case(&whole, &tested).reads_c);
}

static void a_users_kernel_is_told_the_option_that_it_needs(void **state) {
  (void)state;
  static const struct {
    mistake planted;
    const char *words;
  } cases[] = {{COLUMN_MAJOR, "give --layout column"},
               {READS_B_TRANSPOSED, "give --layout NT"},
               {ROUNDS_TO_TF32, "TF32 under the name of f32: pass input_precision=\"ieee\""}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    kernel_under_test tested = users_kernel_with(cases[i].planted);
    tested.is_python = true;
    const check_case odd = case_of(GEMMLAB_F32, 20, 33, 9);
    const finding result = verify_case(&odd, &tested);
    assert_says(&result, cases[i].words);
  }
}

static finding on_class(kernel_under_test tested, input_class inputs) {
  check_case the_case = case_of(GEMMLAB_F32, 30, 30, 40);
  the_case.inputs = inputs;
  return verify_case(&the_case, &tested);
}

static void only_a_users_kernel_may_flush_subnormals(void **state) {
  (void)state;
  const finding sums = on_class(users_kernel_with(FLUSHES_SUBNORMAL_SUMS), INPUTS_UNDERFLOW);
  const finding inputs = on_class(users_kernel_with(FLUSHES_SUBNORMAL_INPUTS), INPUTS_SUBNORMAL);
  assert_true(sums.status == CHECK_RIGHT && sums.flushes_subnormals);
  assert_true(inputs.status == CHECK_RIGHT && inputs.flushes_subnormals);
  assert_false(on_class(users_kernel_with(NONE), INPUTS_UNDERFLOW).flushes_subnormals);
  assert_int_equal(on_class(users_kernel_with(SPOILS_SUBNORMAL_INPUTS), INPUTS_SUBNORMAL).status,
                   CHECK_WRONG);
  assert_int_equal(on_class(kernel_with(FLUSHES_SUBNORMAL_SUMS), INPUTS_UNDERFLOW).status, CHECK_WRONG);
}

static void a_large_case_still_judges_every_element(void **state) {
  (void)state;
  const check_case large = case_of(GEMMLAB_F32, 4100, 4100, 1);
  const kernel_under_test tested = kernel_with(ONE_ELEMENT_OFF);
  const finding result = verify_case(&large, &tested);
  assert_says(&result, "1 of the 16810000 elements");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_mistake_is_named),
      cmocka_unit_test(index_mistakes_are_named_in_every_type),
      cmocka_unit_test(narrow_arithmetic_fails_at_any_depth),
      cmocka_unit_test(tf32_may_round_its_inputs_or_not),
      cmocka_unit_test(a_plain_loop_passes_on_very_long_sums_and_every_hard_class),
      cmocka_unit_test(small_inputs_are_held_to_the_same_relative_limit),
      cmocka_unit_test(the_rest_of_the_contract_is_judged),
      cmocka_unit_test(probes_find_what_squares_hide_unless_multiples_are_declared),
      cmocka_unit_test(the_timed_output_is_judged),
      cmocka_unit_test(a_kernel_that_stopped_in_an_earlier_case_is_named_so),
      cmocka_unit_test(a_kernel_for_whole_tiles_is_told_its_multiples),
      cmocka_unit_test(a_kernel_that_takes_beta_must_use_it_and_may_read_c),
      cmocka_unit_test(a_users_kernel_is_told_the_option_that_it_needs),
      cmocka_unit_test(only_a_users_kernel_may_flush_subnormals),
      cmocka_unit_test(a_large_case_still_judges_every_element),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
