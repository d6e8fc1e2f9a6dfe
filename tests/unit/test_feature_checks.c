/* Batches, groups, epilogues and f32 output on the CPU: a right kernel passes, and each planted mistake is
 * named. */
#include "common/problem.h"
#include "harness/check/hard_cases.h"
#include "harness/check/routing.h"
#include "harness/check/verify.h"
#include "harness/measure/limit.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef enum mistake {
  NONE,
  A_NEVER_MOVES,
  B_STEPS_DENSELY,
  C_STEPS_DENSELY,
  STOPS_AT_65535,
  ITEM_3_TAKES_THE_B_BEFORE,
  KEEPS_SUMS,
  WRITES_INTO_A_GAP,
  ENDS_INCLUDE_THEIR_ROW,
  KEEPS_THE_FIRST_ENDS,
  WRITES_INTO_BIAS,
  NO_BIAS,
  NO_ACTIVATION,
  LATE_BIAS,
  GELU_BY_ERF,
  ROUGH_GATE,
  ROUNDS_BEFORE_EPILOGUE,
  ROUNDS_TO_INPUT_TYPE,
} mistake;

enum { MOST_GROUPS = 64, WITH_GAPS = 4 };

static mistake planted;

static double load(gemmlab_type type, const void *array, int64_t index) {
  return element_value(type, element_load(type, array, index));
}

/* In f32 unless the type is f64, and by other formulas than the checker's. */
static double activate(const gemmlab_problem *p, double z) {
  const double u = 0.7978845608028654 * (z + 0.044715 * z * z * z);
  if (p->activation == GEMMLAB_LINEAR || planted == NO_ACTIVATION)
    return z;
  if (p->activation == GEMMLAB_RELU)
    return fmax(z, 0);
  if (planted == GELU_BY_ERF)
    return z * (1 + erf(z / sqrt(2))) / 2;
  const double argument = p->activation == GEMMLAB_GELU ? u : z / 2;
  const double squashed = p->type == GEMMLAB_F64 ? tanh(argument) : tanhf((float)argument);
  return z * (1 + squashed * (planted == ROUGH_GATE ? 1 - 0x1p-12 : 1)) / 2;
}

static int64_t group_of(const gemmlab_job *job, int64_t row) {
  const int32_t *ends = job->state;
  int64_t group = 0;
  while (group < job->problem.groups - 1 && row >= ends[group] + (planted == ENDS_INCLUDE_THEIR_ROW))
    group++;
  return group;
}

static double sum_at(const gemmlab_job *job, const gemmlab_operands *operands, int64_t item, int64_t i,
                     int64_t j) {
  const gemmlab_problem *p = &job->problem;
  const int64_t of_b =
      p->groups ? group_of(job, i) : item - (planted == ITEM_3_TAKES_THE_B_BEFORE && item == 3);
  const int64_t a = planted == A_NEVER_MOVES ? 0 : item * p->stride_a;
  const int64_t b = of_b * (planted == B_STEPS_DENSELY ? p->k * p->ldb : p->stride_b);
  double sum = 0;
  for (int64_t k = 0; k < p->k; k++)
    sum += load(p->type, operands->a, a + (p->trans_a ? k * p->lda + i : i * p->lda + k)) *
           load(p->type, operands->b, b + (p->trans_b ? j * p->ldb + k : k * p->ldb + j));
  return sum + (planted == KEEPS_SUMS && item > 0 ? 1 : 0);
}

static void store(const gemmlab_job *job, const gemmlab_operands *operands, int64_t item, int64_t i,
                  int64_t j) {
  const gemmlab_problem *p = &job->problem;
  const gemmlab_type type = gemmlab_c_type(p);
  const int64_t at = item * (planted == C_STEPS_DENSELY ? p->m * p->ldc : p->stride_c) + i * p->ldc + j;
  const double bias = p->bias && planted != NO_BIAS ? load(type, operands->bias, j) : 0;
  double z =
      p->alpha * sum_at(job, operands, item, i, j) + (p->beta ? p->beta * load(type, operands->c, at) : 0);
  if (planted == ROUNDS_BEFORE_EPILOGUE || planted == ROUNDS_TO_INPUT_TYPE)
    z = element_rounded(p->type, z);
  z = planted == LATE_BIAS ? activate(p, z) + bias : activate(p, z + bias);
  element_store(type, operands->c, at, element_bits(type, z));
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream) {
  (void)stream;
  const gemmlab_problem *p = &job->problem;
  int32_t *ends = job->state;
  if (p->groups > 0 && (planted != KEEPS_THE_FIRST_ENDS || ends[p->groups - 1] == 0))
    memcpy(ends, operands->group_ends, (size_t)p->groups * sizeof *ends);
  for (int64_t item = 0; item < smaller(gemmlab_item_count(p), planted == STOPS_AT_65535 ? 65535 : INT32_MAX);
       item++)
    for (int64_t i = 0; i < p->m; i++)
      for (int64_t j = 0; j < p->n; j++)
        store(job, operands, item, i, j);
  if (planted == WRITES_INTO_A_GAP)
    element_store(p->type, operands->c, 2 * p->stride_c - 1, 0);
  if (planted == WRITES_INTO_BIAS)
    element_store(p->type, (void *)operands->bias, p->n - 1, 0);
  return GEMMLAB_OK;
}

static gemmlab_status plan(gemmlab_job *job) {
  int32_t *ends = job->state = calloc(MOST_GROUPS, sizeof *ends);
  if (job->host_group_ends)
    memcpy(ends, job->host_group_ends, (size_t)job->problem.groups * sizeof *ends);
  return GEMMLAB_OK;
}

static void release(gemmlab_job *job) { free(job->state); }

static finding check_as(unsigned flags, mistake chosen, check_case the_case) {
  const gemmlab_strategy strategy = {.version = GEMMLAB_STRATEGY_VERSION,
                                     .name = "mine",
                                     .types = GEMMLAB_ALL_TYPES,
                                     .flags = flags | GEMMLAB_ON_HOST | GEMMLAB_TAKES_BATCH |
                                              GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE |
                                              GEMMLAB_TAKES_EPILOGUE,
                                     .plan = plan,
                                     .run = run,
                                     .release = release};
  planted = chosen;
  the_case.seed = 7;
  return verify_case(&the_case, &(kernel_under_test){.strategy = &strategy, .variant = GEMMLAB_ANY_VARIANT});
}

static void assert_right(finding found) {
  if (found.status != CHECK_RIGHT)
    fail_msg("status %d: %s", found.status, found.note);
}

static void assert_says(finding found, const char *words) {
  if (found.status != CHECK_WRONG || !strstr(found.note, words))
    fail_msg("wanted a wrong result and \"%s\"; got status %d and \"%s\"", words, found.status, found.note);
}

static const features BATCH = {.batch = 6}, GROUPS = {.groups = 5},
                      BIAS_GELU = {.bias = true, .activation = GEMMLAB_GELU};

static void a_right_kernel_passes_in_every_layout(void **state) {
  (void)state;
  const gemmlab_type types[] = {GEMMLAB_F32, GEMMLAB_F64, GEMMLAB_F16, GEMMLAB_BF16};
  const features extras[] = {
      BATCH, GROUPS, {.batch = 3, .bias = true, .activation = GEMMLAB_SILU}, BIAS_GELU};
  for (size_t type = 0; type < sizeof types / sizeof *types; type++)
    for (size_t i = 0; i < sizeof extras / sizeof *extras; i++)
      for (int layout = 0; layout < LAYOUT_COUNT; layout++)
        assert_right(check_as(0, NONE, featured_case(types[type], 9, 7, 5, extras[i], layout)));
}

static void a_right_kernel_passes_the_hard_cases_and_ordinary_inputs(void **state) {
  (void)state;
  case_list cases = {0};
  add_hard_features(&cases, GEMMLAB_F16);
  assert_true(cases.count > 20);
  for (const check_case *each = cases.items; each < cases.items + cases.count; each++)
    if (problem_operations(&each->problem) < 4e6)
      assert_right(check_as(0, NONE, *each));
  free(cases.items);
  check_case attention = featured_case(GEMMLAB_F32, 16, 8, 16, BATCH, 5);
  attention.inputs = INPUTS_SOFTMAX_CAUSAL;
  assert_right(check_as(0, NONE, attention));
}

static void each_mistake_is_named(void **state) {
  (void)state;
  const struct {
    mistake planted;
    features extras;
    int layout;
    const char *cause, *detail;
  } cases[] = {
      {A_NEVER_MOVES, BATCH, 0, "from one A to the next by 0 elements, but stride_a is 100", "of item 1"},
      {B_STEPS_DENSELY, BATCH, WITH_GAPS, "from one B to the next by 80 elements, but stride_b is 96",
       "with strides"},
      {B_STEPS_DENSELY, GROUPS, WITH_GAPS, "from one B to the next by 80 elements", "--groups 5"},
      {C_STEPS_DENSELY, BATCH, WITH_GAPS, "from one C to the next by 320 elements, but stride_c is 336",
       "--batched 6"},
      {ITEM_3_TAKES_THE_B_BEFORE, BATCH, 0, "item 3 is computed from the B of item 2", "C[0][0] of item 3"},
      {KEEPS_SUMS, BATCH, 0, "right for a single product", "C[0][0] of item 1"},
      {WRITES_INTO_A_GAP, BATCH, WITH_GAPS, "between the items", "the gap after item 1 of C"},
      {ENDS_INCLUDE_THEIR_ROW, GROUPS, 0, "is multiplied by the B of group 0, but group 1 has rows",
       "in group 1"},
      {KEEPS_THE_FIRST_ENDS, GROUPS, 0, "read group_ends in every call", "(5 groups)"},
      {WRITES_INTO_BIAS, BIAS_GELU, 0, "changed its input bias", "bias[11] is 0"},
      {NO_BIAS, BIAS_GELU, 0, "leaves out the bias", "--epilogue bias+gelu"},
      {NO_ACTIVATION, BIAS_GELU, 0, "leaves out the activation", "(bias+gelu)"},
      {LATE_BIAS, BIAS_GELU, 0, "bias after the activation", "Rerun"},
      {GELU_BY_ERF, BIAS_GELU, 0, "right without the activation", "tanh form"},
      {ROUGH_GATE, BIAS_GELU, 0, "right without the activation", "f32 or wider"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const finding found = check_as(0, cases[i].planted,
                                   featured_case(GEMMLAB_F32, 20, 12, 5, cases[i].extras, cases[i].layout));
    assert_says(found, cases[i].cause);
    assert_says(found, cases[i].detail);
  }
  assert_says(check_as(0, STOPS_AT_65535, featured_case(GEMMLAB_F32, 1, 1, 1, (features){.batch = 66000}, 0)),
              "the items from 65535 on are unwritten");
}

static void an_output_is_rounded_once_except_by_a_baseline(void **state) {
  (void)state;
  const check_case fused = featured_case(GEMMLAB_BF16, 20, 12, 50, BIAS_GELU, 0);
  const check_case wide = featured_case(GEMMLAB_BF16, 20, 12, 50, (features){.out_type = GEMMLAB_OUT_F32}, 0);
  assert_int_equal(check_as(0, ROUNDS_BEFORE_EPILOGUE, fused).status, CHECK_WRONG);
  assert_right(check_as(GEMMLAB_BASELINE, ROUNDS_BEFORE_EPILOGUE, fused));
  assert_says(check_as(GEMMLAB_BASELINE, NO_BIAS, fused), "leaves out the bias");
  assert_right(check_as(0, ROUGH_GATE, fused));
  assert_says(check_as(0, ROUNDS_TO_INPUT_TYPE, wide), "--out-type f32");
  assert_int_equal(check_as(GEMMLAB_BASELINE, ROUNDS_TO_INPUT_TYPE, wide).status, CHECK_WRONG);
}

static void a_baseline_keeps_the_ends_that_it_was_planned_with(void **state) {
  (void)state;
  assert_right(
      check_as(GEMMLAB_BASELINE, KEEPS_THE_FIRST_ENDS, featured_case(GEMMLAB_F32, 40, 12, 5, GROUPS, 0)));
}

static void runs_are_uneven_and_cover_the_rows(void **state) {
  (void)state;
  const gemmlab_problem problem =
      featured_case(GEMMLAB_BF16, 32768, 8, 8, (features){.groups = 128}, 0).problem;
  for (int lopsided = 0; lopsided < 2; lopsided++) {
    const routing runs = routing_for(&problem, 1, lopsided), others = routing_for(&problem, 2, lopsided);
    int64_t shortest = INT64_MAX, longest = 0, moved = 0;
    for (int64_t group = 0; group < 128; group++) {
      const int64_t start = run_start(&runs, group), length = run_end(&runs, group) - start;
      assert_true(length == 0 ||
                  (group_of_row(&runs, start) == group && group_of_row(&runs, start + length - 1) == group));
      shortest = smaller(shortest, length);
      longest = larger(longest, length);
      moved += run_end(&runs, group) != run_end(&others, group);
    }
    assert_int_equal(run_end(&runs, 127), 32768);
    assert_in_range(shortest, 0, lopsided ? 0 : 100);
    assert_in_range(longest, lopsided ? 900 : 400, lopsided ? 1280 : 512);
    assert_true(moved > 100);
  }
}

static void work_and_bytes_count_every_item_once(void **state) {
  (void)state;
  const features wide_batch = {.batch = 10, .out_type = GEMMLAB_OUT_F32, .bias = true};
  gemmlab_problem problem = featured_case(GEMMLAB_F16, 2, 3, 4, wide_batch, 0).problem;
  assert_true(problem_operations(&problem) == 10 * 48);
  assert_true(problem_bytes(&problem) == 10 * (16 + 24 + 24) + 12);
  problem.stride_b = 0;
  assert_true(problem_bytes(&problem) == 10 * (16 + 24) + 24 + 12);
  problem = featured_case(GEMMLAB_F16, 20, 3, 4, GROUPS, 0).problem;
  assert_true(problem_operations(&problem) == 480);
  assert_true(problem_bytes(&problem) == 160 + 5 * 24 + 120);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_right_kernel_passes_in_every_layout),
      cmocka_unit_test(a_right_kernel_passes_the_hard_cases_and_ordinary_inputs),
      cmocka_unit_test(each_mistake_is_named),
      cmocka_unit_test(an_output_is_rounded_once_except_by_a_baseline),
      cmocka_unit_test(a_baseline_keeps_the_ends_that_it_was_planned_with),
      cmocka_unit_test(runs_are_uneven_and_cover_the_rows),
      cmocka_unit_test(work_and_bytes_count_every_item_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
