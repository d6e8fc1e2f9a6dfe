/* What the library decides before it touches a GPU: which arguments are valid, and which kernel `best` runs.
 */
#include "common/problem.h"
#include "core/best.h"
#include "harness/check/layouts.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const gemmlab_problem valid = {.m = 2, .n = 3, .k = 4, .lda = 4, .ldb = 3, .ldc = 3, .alpha = 1};

static void assert_refused(const char *strategy, const gemmlab_problem *problem, gemmlab_status status,
                           const char *words) {
  gemmlab_plan *plan = (gemmlab_plan *)&plan;
  assert_int_equal(gemmlab_plan_create(&plan, strategy, problem), status);
  assert_null(plan);
  if (!strstr(gemmlab_last_error(), words))
    fail_msg("wanted \"%s\" in \"%s\"", words, gemmlab_last_error());
}

#define ASSERT_INVALID(change, words)                                                                        \
  do {                                                                                                       \
    gemmlab_problem problem = valid;                                                                         \
    change;                                                                                                  \
    assert_refused("best", &problem, GEMMLAB_INVALID_ARGUMENT, words);                                       \
  } while (0)

static void invalid_problems_are_named(void **state) {
  (void)state;
  ASSERT_INVALID(problem.type = (gemmlab_type)GEMMLAB_TYPE_END, "type 8");
  ASSERT_INVALID(problem.m = -1, "m = -1");
  ASSERT_INVALID(problem.n = INT64_MIN, "negative");
  ASSERT_INVALID(problem.k = -5, "k = -5");
  ASSERT_INVALID(problem.lda = 3, "lda is 3");
  ASSERT_INVALID(problem.ldb = 2, "ldb is 2");
  ASSERT_INVALID(problem.ldc = -3, "ldc is -3");
  ASSERT_INVALID(problem.trans_b = true, "ldb is 3, less than the 4");
  ASSERT_INVALID(problem.ldc = INT64_MAX, "limit");
  ASSERT_INVALID(problem.m = INT64_MAX, "limit");
  ASSERT_INVALID(problem.reserved[7] = 1, "reserved");
  ASSERT_INVALID((problem.type = GEMMLAB_I32, problem.alpha = 0.5), "alpha is 0.5");
  ASSERT_INVALID((problem.type = GEMMLAB_I32, problem.beta = NAN), "whole number");
  assert_refused("best", NULL, GEMMLAB_INVALID_ARGUMENT, "problem is NULL");
  assert_int_equal(gemmlab_plan_create(NULL, "best", &valid), GEMMLAB_INVALID_ARGUMENT);
  assert_int_equal(gemmlab_plan_run(NULL, &(gemmlab_operands){0}, NULL), GEMMLAB_INVALID_ARGUMENT);
  gemmlab_plan_destroy(NULL);
}

static void unknown_strategies_list_the_choices(void **state) {
  (void)state;
  assert_refused(NULL, &valid, GEMMLAB_INVALID_ARGUMENT, "NULL");
  assert_refused("fastest", &valid, GEMMLAB_UNKNOWN_STRATEGY, "\"fastest\"; the choices are:");
  assert_refused("", &valid, GEMMLAB_UNKNOWN_STRATEGY, " best");
  assert_refused("flat_naive:", &valid, GEMMLAB_UNKNOWN_STRATEGY, "choices");
  assert_refused("flat_naive:-1", &valid, GEMMLAB_UNKNOWN_STRATEGY, "choices");
  assert_refused("flat_naive:1", &valid, GEMMLAB_UNKNOWN_STRATEGY, "no variant 1");
  gemmlab_plan *plan;
  const gemmlab_strategy later = {.version = GEMMLAB_STRATEGY_VERSION + 1, .name = "later"};
  assert_int_equal(gemmlab_plan_create_with(&plan, &later, 0, &valid), GEMMLAB_INVALID_ARGUMENT);
  assert_non_null(strstr(gemmlab_last_error(), "version"));
}

static void operands_are_needed_only_where_they_are_used(void **state) {
  (void)state;
  float memory[2];
  gemmlab_problem no_product = valid, no_output = valid;
  no_product.alpha = 0;
  no_output.m = 0;
  const gemmlab_operands whole = {.a = memory, .b = memory, .c = memory + 1}, only_c = {.c = memory};
  gemmlab_operands odd = whole, later = whole;
  odd.b = (char *)memory + 2;
  later.reserved[7] = 1;
  assert_int_equal(gemmlab_check_operands(&valid, &whole), GEMMLAB_OK);
  assert_int_equal(gemmlab_check_operands(&no_product, &only_c), GEMMLAB_OK);
  assert_int_equal(gemmlab_check_operands(&no_output, &(gemmlab_operands){0}), GEMMLAB_OK);
  assert_int_equal(gemmlab_check_operands(&valid, NULL), GEMMLAB_INVALID_ARGUMENT);
  assert_int_equal(gemmlab_check_operands(&valid, &only_c), GEMMLAB_INVALID_ARGUMENT);
  assert_int_equal(gemmlab_check_operands(&valid, &later), GEMMLAB_INVALID_ARGUMENT);
  assert_int_equal(gemmlab_check_operands(&valid, &odd), GEMMLAB_INVALID_ARGUMENT);
  assert_non_null(strstr(gemmlab_last_error(), "operand b is not aligned"));
}

#define KB ((size_t)1 << 10)
#define MB ((size_t)1 << 20)

static const struct {
  const char *name;
  gemmlab_card card;
} cards[] = {
    {"Turing", {75, 75, 40, 1024, 64 * KB, 64 * KB, 4 * MB, 1.59, 320, {0}}},
    {"large Ampere", {80, 80, 108, 2048, 163 * KB, 164 * KB, 40 * MB, 1.41, 1555, {0}}},
    {"small Ampere", {86, 86, 16, 1536, 99 * KB, 100 * KB, 2 * MB, 1.5, 192, {0}}},
    {"Ada, built for sm_75", {89, 75, 128, 1536, 99 * KB, 100 * KB, 72 * MB, 2.52, 1008, {0}}},
    {"Hopper", {90, 90, 132, 2048, 227 * KB, 228 * KB, 50 * MB, 1.98, 3350, {0}}},
    {"a slice of Hopper", {90, 90, 14, 2048, 227 * KB, 228 * KB, 6 * MB, 1.755, 250, {0}}},
    {"Hopper, built for sm_80", {90, 80, 114, 2048, 227 * KB, 228 * KB, 50 * MB, 1.755, 2000, {0}}},
    {"Blackwell, built for sm_80", {120, 80, 170, 1536, 99 * KB, 100 * KB, 96 * MB, 2.4, 1792, {0}}},
};

static void assert_takes(const gemmlab_strategy *asked, const gemmlab_problem *problem, size_t card) {
  const gemmlab_choice choice = gemmlab_choose(asked, GEMMLAB_ANY_VARIANT, problem, &cards[card].card);
  if (choice.refusal || !(choice.estimate_us > 0 && choice.estimate_us < INFINITY))
    fail_msg("%s has no kernel for %s %lldx%lldx%lld on %s", asked->name, gemmlab_type_name(problem->type),
             (long long)problem->m, (long long)problem->n, (long long)problem->k, cards[card].name);
  assert_non_null(choice.strategy->run);
  assert_int_equal(choice.strategy->flags & (GEMMLAB_BASELINE | GEMMLAB_ON_HOST), 0);
  if (asked == &gemmlab_strategy_best_fma)
    assert_string_equal(choice.strategy->arithmetic, "fma");
}

static void best_takes_every_problem_on_every_card(void **state) {
  (void)state;
  static const int64_t sides[] = {1, 7, 64, 501, 4096, 46341, 8388609, ((int64_t)1 << 31) + 5};
  const size_t count = COUNT_OF(sides);
  for (size_t card = 0; card < COUNT_OF(cards); card++)
    for (size_t i = 0; i < count * count * count; i++) {
      const int64_t m = sides[i % count], n = sides[i / count % count], k = sides[i / count / count];
      if ((double)m * (double)n + (double)(m + n) * (double)k > 0x1p35) /* more than any card holds */
        continue;
      for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
        const check_case laid = case_in_layout(type, m, n, k, (int)((i + card + type) % LAYOUT_COUNT));
        assert_takes(&gemmlab_strategy_best, &laid.problem, card);
        if (type == GEMMLAB_F32)
          assert_takes(&gemmlab_strategy_best_fma, &laid.problem, card);
      }
    }
}

static void best_uses_the_tensor_cores_that_the_card_and_the_build_have(void **state) {
  (void)state;
  const gemmlab_problem large = dense_problem(GEMMLAB_F32, 4096, 4096, 4096, false, false);
  for (size_t i = 0; i < COUNT_OF(cards); i++) {
    const gemmlab_card *card = &cards[i].card;
    const gemmlab_choice choice = gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &large, card);
    assert_null(choice.refusal);
    assert_int_equal(strcmp(choice.strategy->name, "split_f16") == 0, card->code_arch == 90);
    if (card->code_arch < 80)
      assert_string_equal(choice.strategy->arithmetic, "fma");
  }
}

static double worst_input_us(gemmlab_choice choice, const gemmlab_problem *problem,
                             const gemmlab_card *card) {
  const bool splits = strncmp(choice.strategy->arithmetic, "split", strlen("split")) == 0;
  assert_int_equal(choice.strategy->estimate_fallback != NULL, splits);
  return choice.estimate_us +
         (splits ? choice.strategy->estimate_fallback(problem, card, choice.variant) : 0);
}

static void best_passes_over_a_kernel_that_the_worst_input_makes_too_slow(void **state) {
  (void)state;
  static const int64_t sides[] = {19, 70, 144, 590, 1700, 3500};
  const size_t count = COUNT_OF(sides);
  int passed_over = 0;
  for (size_t i = 0; i < count * count * count * COUNT_OF(cards); i++) {
    const gemmlab_card *card = &cards[i / count / count / count].card;
    const gemmlab_problem problem = dense_problem(GEMMLAB_F32, sides[i % count], sides[i / count % count],
                                                  sides[i / count / count % count], false, false);
    const gemmlab_choice best = gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &problem, card);
    const double fma_us =
        gemmlab_choose(&gemmlab_strategy_best_fma, GEMMLAB_ANY_VARIANT, &problem, card).estimate_us;
    assert_true(worst_input_us(best, &problem, card) <= 1.85 * fma_us + 3);
    const gemmlab_choice by_name =
        gemmlab_choose(gemmlab_strategy_find("split_tf32"), GEMMLAB_ANY_VARIANT, &problem, card);
    if (by_name.estimate_us < best.estimate_us) {
      assert_true(worst_input_us(by_name, &problem, card) > 1.85 * fma_us + 3);
      passed_over++;
    }
  }
  assert_true(passed_over > 0);
}

static void the_worst_input_does_not_keep_a_small_product_off_the_tensor_cores(void **state) {
  (void)state;
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 512, 512, 512, false, false);
  for (size_t i = 0; i < COUNT_OF(cards); i++)
    if (strcmp(cards[i].name, "Hopper") == 0)
      assert_memory_equal(
          gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &problem, &cards[i].card)
              .strategy->arithmetic,
          "split", strlen("split"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(invalid_problems_are_named),
      cmocka_unit_test(unknown_strategies_list_the_choices),
      cmocka_unit_test(operands_are_needed_only_where_they_are_used),
      cmocka_unit_test(best_takes_every_problem_on_every_card),
      cmocka_unit_test(best_uses_the_tensor_cores_that_the_card_and_the_build_have),
      cmocka_unit_test(best_passes_over_a_kernel_that_the_worst_input_makes_too_slow),
      cmocka_unit_test(the_worst_input_does_not_keep_a_small_product_off_the_tensor_cores),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
