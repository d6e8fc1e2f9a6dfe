/* Batches, groups, epilogues and output types, as far as they need no GPU: what is valid, how a strategy that
 * lacks one is served, and the CPU strategies' answers. */
#include "common/parts.h"
#include "common/problem.h"
#include "core/best.h"
#include "core/way.h"
#include "tests/support/feature_cases.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

extern const gemmlab_strategy gemmlab_strategy_cpu_naive, gemmlab_strategy_cpu_blas;

static const gemmlab_card CARD = {90, 90, 132, 2048, 227 << 10, 228 << 10, 50 << 20, 1.98, 3350, {0}};

static void assert_said(const char *sentence, const char *words) {
  if (!sentence || !strstr(sentence, words))
    fail_msg("wanted \"%s\" in \"%s\"", words, sentence ? sentence : "nothing");
}

#define ASSERT_INVALID(change, words)                                                                        \
  do {                                                                                                       \
    gemmlab_problem p = padded_problem(GEMMLAB_F32, 2, 3, 4, false, false, 0);                               \
    change;                                                                                                  \
    assert_int_equal(gemmlab_check_problem(&p), GEMMLAB_INVALID_ARGUMENT);                                   \
    assert_said(gemmlab_last_error(), words);                                                                \
  } while (0)

static void invalid_features_are_named(void **state) {
  (void)state;
  ASSERT_INVALID(p.batch = -1, "batch = -1");
  ASSERT_INVALID(p.groups = INT64_C(1) << 31, "2^31");
  ASSERT_INVALID((p.batch = 2, p.groups = 2), "not both");
  ASSERT_INVALID((p.groups = 2, p.m = INT64_C(1) << 31), "32-bit ends");
  ASSERT_INVALID((p.batch = 2, p.stride_a = -8), "stride_a is -8");
  ASSERT_INVALID((p.groups = 2, p.stride_b = INT64_MAX), "limit");
  ASSERT_INVALID((p.batch = 2, p.stride_c = 0), "overlap");
  ASSERT_INVALID(p.out_type = GEMMLAB_OUT_F16, "f32 inputs cannot give f16");
  ASSERT_INVALID(p.out_type = (gemmlab_out_type)9, "out_type 9");
  ASSERT_INVALID(p.activation = (gemmlab_activation)-1, "activation -1");
  ASSERT_INVALID((p.type = GEMMLAB_I32, p.alpha = 1, p.bias = true), "floating");
  ASSERT_INVALID(p.scaling = GEMMLAB_SCALING_ROW, "8-bit");
  ASSERT_INVALID((p.type = GEMMLAB_E4M3, p.scaling = (gemmlab_scaling)4), "scaling 4");
  ASSERT_INVALID((p.type = GEMMLAB_E4M3, p.alpha = 1, p.out_type = GEMMLAB_OUT_I32), "cannot give i32");
  ASSERT_INVALID(p.type = GEMMLAB_I8, "alpha is 0.125");
  ASSERT_INVALID((p.type = GEMMLAB_I8, p.out_type = GEMMLAB_OUT_F32), "without scales they give i32");
  ASSERT_INVALID((p.type = GEMMLAB_I8, p.alpha = 1, p.scaling = GEMMLAB_SCALING_ROW), "out_type must be");
  ASSERT_INVALID((p.type = GEMMLAB_I8, p.alpha = 1, p.scaling = GEMMLAB_SCALING_BLOCK), "are for e4m3");
}

static bool writes_twice(const gemmlab_problem *p) {
  bool written[200] = {false};
  for (int64_t i = 0; i < p->batch * p->m * p->n; i++) {
    bool *at = &written[i / p->n / p->m * p->stride_c + i / p->n % p->m * p->ldc + i % p->n];
    if (*at)
      return true;
    *at = true;
  }
  return false;
}

static void items_are_refused_just_where_they_overlap(void **state) {
  (void)state;
  gemmlab_problem p = padded_problem(GEMMLAB_F32, 1, 3, 1, false, false, 0);
  for (p.batch = 2; p.batch <= 5; p.batch++)
    for (p.m = 1; p.m <= 5; p.m++)
      for (p.n = 1; p.n <= 3; p.n++)
        for (p.ldc = p.n; p.ldc <= 20; p.ldc++)
          for (p.stride_c = 0; p.stride_c <= 20; p.stride_c++)
            assert_int_equal(gemmlab_check_problem(&p) != GEMMLAB_OK, writes_twice(&p));
}

static void an_operand_is_needed_just_where_it_is_asked_for(void **state) {
  (void)state;
  static float memory[2];
  gemmlab_problem p = padded_problem(GEMMLAB_BF16, 2, 3, 4, false, false, 0);
  gemmlab_operands operands = {.a = memory, .b = memory, .c = memory, .bias = (char *)memory + 2};
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_INVALID_ARGUMENT);
  assert_said(gemmlab_last_error(), "bias is set");
  p.bias = true;
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_OK);
  p.groups = 1;
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_INVALID_ARGUMENT);
  assert_said(gemmlab_last_error(), "group_ends is NULL");
  p.out_type = GEMMLAB_OUT_F32;
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_INVALID_ARGUMENT);
  assert_said(gemmlab_last_error(), "bias is not aligned to one f32");
}

static void only_a_single_scale_may_be_left_out(void **state) {
  (void)state;
  static float memory[2];
  gemmlab_problem p = padded_problem(GEMMLAB_E4M3, 2, 3, 4, false, true, 0);
  gemmlab_operands operands = {.a = memory, .b = (char *)memory + 1, .c = memory, .scale_a = memory};
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_OK);
  p.scaling = GEMMLAB_SCALING_ROW;
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_INVALID_ARGUMENT);
  assert_said(gemmlab_last_error(), "scale_b is NULL");
  p.type = GEMMLAB_I8, p.scaling = GEMMLAB_SCALING_DEFAULT;
  assert_int_equal(gemmlab_check_operands(&p, &operands), GEMMLAB_INVALID_ARGUMENT);
  assert_said(gemmlab_last_error(), "scale_a is set");
}

static gemmlab_status keep_operands(const gemmlab_problem *part, const gemmlab_operands *operands,
                                    void *last) {
  (void)part;
  *(gemmlab_operands *)last = *operands;
  return GEMMLAB_OK;
}

static void each_part_gets_its_own_scales(void **state) {
  (void)state;
  static const float scales[2000];
  static const int32_t ends[] = {1, 2, 5};
  static const struct {
    gemmlab_scaling scaling;
    bool groups, shares_b;
    int last_a, last_b;
  } rows[] = {{GEMMLAB_SCALING_TENSOR, false, false, 0, 0},
              {GEMMLAB_SCALING_ROW, false, false, 2 * 5, 2 * 130},
              {GEMMLAB_SCALING_ROW, false, true, 2 * 5, 0},
              {GEMMLAB_SCALING_ROW, true, false, 2, 2 * 130},
              {GEMMLAB_SCALING_BLOCK, false, false, 2 * 3 * 8, 2 * 2 * 4}};
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    gemmlab_problem p = padded_problem(GEMMLAB_E4M3, 5, 130, 300, false, true, 0);
    p.scaling = rows[i].scaling;
    *(rows[i].groups ? &p.groups : &p.batch) = 3;
    p.stride_b *= !rows[i].shares_b;
    gemmlab_operands last = {0};
    gemmlab_for_each_part(&p, &(gemmlab_operands){.scale_a = scales, .scale_b = scales}, ends, keep_operands,
                          &last);
    assert_ptr_equal(last.scale_a, scales + rows[i].last_a);
    assert_ptr_equal(last.scale_b, scales + rows[i].last_b);
  }
}

/* Returns how many of the cases the strategy takes. */
static int right_cases(const gemmlab_strategy *strategy, gemmlab_type type) {
  int taken = 0;
  for (int i = 0; feature_case_at(type, i).name; i++) {
    const feature_case each = feature_case_at(type, i);
    gemmlab_plan *plan;
    if (gemmlab_plan_create_with(&plan, strategy, 0, &each.problem) != GEMMLAB_OK)
      continue;
    exact_product product = exact_create(&each.problem, each.ends, true);
    const char *mistake = exact_mistake(&product, plan, false, NULL);
    if (mistake)
      fail_msg("%s, %s in %s: %s", strategy->name, each.name, gemmlab_type_name(type), mistake);
    exact_destroy(&product);
    gemmlab_plan_destroy(plan);
    taken++;
  }
  return taken;
}

static int valid_cases(gemmlab_type type, bool with_groups) {
  int count = 0;
  for (int i = 0; feature_case_at(type, i).name; i++) {
    const feature_case each = feature_case_at(type, i);
    count += gemmlab_check_problem(&each.problem) == GEMMLAB_OK && (with_groups || !each.ends);
  }
  return count;
}

static void the_cpu_strategies_take_every_feature(void **state) {
  (void)state;
  for (gemmlab_type type = GEMMLAB_F32; type <= GEMMLAB_I32; type++) {
    assert_int_equal(right_cases(&gemmlab_strategy_cpu_naive, type), valid_cases(type, true));
    if (type != GEMMLAB_I32)
      assert_int_equal(right_cases(&gemmlab_strategy_cpu_blas, type), valid_cases(type, true));
  }
}

static gemmlab_status run_as_released(const gemmlab_job *job, const gemmlab_operands *operands,
                                      gemmlab_stream stream) {
  static const uint64_t zeros[8];
  assert_memory_equal(job->problem.reserved, zeros, sizeof zeros);
  assert_memory_equal(operands->reserved, zeros, sizeof zeros);
  assert_null(job->epilogue);
  return gemmlab_strategy_cpu_blas.run(job, operands, stream);
}

static const gemmlab_strategy RELEASED = {.version = GEMMLAB_STRATEGY_VERSION,
                                          .name = "released",
                                          .types = GEMMLAB_ALL_TYPES,
                                          .flags = GEMMLAB_ON_HOST | GEMMLAB_FUSES_EPILOGUE,
                                          .run = run_as_released};

static void a_descriptor_without_the_flags_sees_no_new_field(void **state) {
  (void)state;
  assert_int_equal(right_cases(&RELEASED, GEMMLAB_F32), valid_cases(GEMMLAB_F32, false));
}

static void a_run_may_bring_its_own_scalars(void **state) {
  (void)state;
  gemmlab_problem p = feature_case_at(GEMMLAB_F32, 0).problem;
  exact_product product = exact_create(&p, NULL, true);
  product.operands.scalars = &(gemmlab_scalars){-3, 0.5};
  gemmlab_plan *plans[3];
  assert_int_equal(gemmlab_plan_create_with(&plans[0], &gemmlab_strategy_cpu_naive, 0, &p), GEMMLAB_OK);
  assert_int_equal(gemmlab_plan_create_with(&plans[1], &RELEASED, 0, &p), GEMMLAB_OK);
  p.beta = 0;
  assert_int_equal(gemmlab_plan_create_with(&plans[2], &gemmlab_strategy_cpu_naive, 0, &p), GEMMLAB_OK);
  assert_null(exact_mistake(&product, plans[0], false, NULL));
  assert_said(exact_mistake(&product, plans[1], false, NULL), "only the alpha and beta of its plan");
  assert_said(exact_mistake(&product, plans[2], false, NULL), "made for beta = 0");
  for (int i = 0; i < 3; i++)
    gemmlab_plan_destroy(plans[i]);
  exact_destroy(&product);
}

static void a_second_pass_never_rounds_twice(void **state) {
  (void)state;
  gemmlab_strategy plain = {.name = "plain"};
  gemmlab_problem p = padded_problem(GEMMLAB_BF16, 8, 8, 8, false, false, 0);
  p.activation = GEMMLAB_RELU;
  gemmlab_way way = gemmlab_way_of(&plain, &p, &CARD);
  assert_true(way.second_pass && !way.refusal);
  p.bias = true;
  assert_said(gemmlab_way_of(&plain, &p, &CARD).refusal, "twice");
  p.out_type = GEMMLAB_OUT_F32;
  assert_said(gemmlab_way_of(&plain, &p, &CARD).refusal, "inputs' type");
  plain.flags = GEMMLAB_TAKES_OUT_TYPE;
  way = gemmlab_way_of(&plain, &p, &CARD);
  assert_true(way.second_pass && !way.refusal);
}

static const char *refuse_batches(const gemmlab_problem *problem, const gemmlab_card *card) {
  (void)card;
  return problem->batch > 1 ? "too many" : NULL;
}

static void a_feature_that_is_turned_down_is_served_around(void **state) {
  (void)state;
  const gemmlab_strategy picky = {
      .name = "picky", .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_EPILOGUE, .refuse = refuse_batches};
  gemmlab_problem p = padded_problem(GEMMLAB_F32, 8, 8, 8, false, false, 0);
  p.batch = 10, p.bias = true;
  const gemmlab_way way = gemmlab_way_of(&picky, &p, &CARD);
  assert_true(way.loops && way.handed.bias && !way.second_pass && !way.refusal);
  assert_true(gemmlab_way_us(&way, &p, &CARD, 3) == 30);
}

static void best_takes_every_valid_case_on_every_card(void **state) {
  (void)state;
  const gemmlab_card cards[] = {CARD,
                                {75, 75, 40, 1024, 64 << 10, 64 << 10, 4 << 20, 1.59, 320, {0}},
                                {86, 86, 16, 1536, 99 << 10, 100 << 10, 2 << 20, 1.5, 192, {0}},
                                {120, 80, 170, 1536, 99 << 10, 100 << 10, 96 << 20, 2.4, 1792, {0}}};
  for (size_t card = 0; card < sizeof cards / sizeof *cards; card++)
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
      for (int i = 0; feature_case_at(type, i / 2).name; i++) {
        gemmlab_problem p = feature_case_at(type, i / 2).problem;
        if (i % 2) /* the same features, on a large product */
          p.m = p.n = p.k = p.lda = p.ldb = p.ldc = 5001, p.stride_a = p.stride_b = p.stride_c = p.m * p.m;
        if (gemmlab_check_problem(&p) == GEMMLAB_OK &&
            gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &p, &cards[card]).refusal)
          fail_msg("sm_%d, %s in %s", cards[card].arch, feature_case_at(type, i / 2).name,
                   gemmlab_type_name(type));
      }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(invalid_features_are_named),
      cmocka_unit_test(items_are_refused_just_where_they_overlap),
      cmocka_unit_test(an_operand_is_needed_just_where_it_is_asked_for),
      cmocka_unit_test(only_a_single_scale_may_be_left_out),
      cmocka_unit_test(each_part_gets_its_own_scales),
      cmocka_unit_test(the_cpu_strategies_take_every_feature),
      cmocka_unit_test(a_descriptor_without_the_flags_sees_no_new_field),
      cmocka_unit_test(a_run_may_bring_its_own_scalars),
      cmocka_unit_test(a_second_pass_never_rounds_twice),
      cmocka_unit_test(a_feature_that_is_turned_down_is_served_around),
      cmocka_unit_test(best_takes_every_valid_case_on_every_card),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
