/* The reductions' checker, on the CPU's loop and on wrong loops. */
#include "harness/check/reduce_values.h"
#include "tests/support/reduce_trials.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

extern const reduce_strategy reduce_strategy_cpu_loop;

static void the_loop_is_right(void **state) {
  (void)state;
  assert_null(wrong_known_answer(&reduce_strategy_cpu_loop));
  const int64_t lengths[] = {1, 2, 17, REDUCE_PERIOD, REDUCE_PERIOD + 1, 17 * REDUCE_PERIOD + 5};
  for (int operation = 0; operation < OPERATION_COUNT; operation++)
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
      const result outcome = check_reduction(&reduce_strategy_cpu_loop, operation_at(operation, lengths[i]));
      assert_string_equal(outcome.note, "");
      assert_int_equal(outcome.status, ROW_OK);
    }
}

static void small_integers_stay_exact_in_f32_past_2_to_the_35(void **state) {
  (void)state;
  const reduce_problem problem = operation_at(0, (INT64_C(1) << 35) + 1);
  for (uint64_t seed = 0; seed < 20; seed++) {
    const reduce_values values = reduce_values_of(&problem, REDUCE_SMALL_INTEGERS, seed);
    assert_true(fabsl(values.answer) < 0x1p24 && values.allowed_error == 0);
    free(values.period);
  }
}

static gemmlab_status with_length(const reduce_job *job, int64_t n) {
  reduce_job changed = *job;
  changed.problem.n = n;
  return reduce_strategy_cpu_loop.run(&changed, NULL);
}

static int calls;

/* Each makes one mistake. */
typedef enum mistake {
  DROPS_LAST,
  READS_ONE_MORE,
  DOES_NOTHING,
  STOPS_WORKING,
  NARROW_SUM,
  ZERO_OVER_ZERO
} mistake;
static mistake made;

static void sum_narrowly(const reduce_job *job) {
  float real = 0;
  uint32_t whole = 0;
  for (int64_t i = 0; i < job->problem.n; i++)
    if (job->problem.type == GEMMLAB_F64)
      *(double *)job->result = real += (float)((const double *)job->input)[i];
    else
      *(int64_t *)job->result = (int32_t)(whole += ((const uint32_t *)job->input)[i]);
}

static gemmlab_status run_with_mistake(const reduce_job *job, gemmlab_stream stream) {
  (void)stream;
  if (made == DOES_NOTHING || (made == STOPS_WORKING && ++calls > 3))
    return GEMMLAB_OK;
  with_length(job, job->problem.n - (made == DROPS_LAST) + (made == READS_ONE_MORE));
  if (made == NARROW_SUM)
    sum_narrowly(job);
  if (made == ZERO_OVER_ZERO && *(double *)job->result == 0)
    *(double *)job->result = NAN;
  return GEMMLAB_OK;
}

static void expect_wrong(mistake kind, int operation, const char *words) {
  made = kind;
  calls = 0;
  const reduce_strategy strategy = {.flags = GEMMLAB_ON_HOST, .run = run_with_mistake};
  const result outcome = check_reduction(&strategy, operation_at(operation, 100001));
  if (outcome.status != ROW_WRONG || !strstr(outcome.note, words))
    fail_msg("mistake %d in operation %d: '%s' lacks '%s'", kind, operation, outcome.note, words);
}

static void mistakes_are_caught(void **state) {
  (void)state;
  for (int operation = 0; operation < OPERATION_COUNT; operation++) {
    expect_wrong(DROPS_LAST, operation, "misses elements");
    expect_wrong(READS_ONE_MORE, operation, "small integers");
    expect_wrong(DOES_NOTHING, operation, "gave");
    expect_wrong(STOPS_WORKING, operation, "the timed call");
  }
  expect_wrong(NARROW_SUM, 1, "loses precision");
  expect_wrong(NARROW_SUM, 2, "overflows");
  expect_wrong(ZERO_OVER_ZERO, 3, "zeros must give 0");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_loop_is_right),
      cmocka_unit_test(small_integers_stay_exact_in_f32_past_2_to_the_35),
      cmocka_unit_test(mistakes_are_caught),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
