/* Batches, groups, epilogues, f32 output, a run's own scalars and a caller's workspace, on the card. */
#include "tests/gpu/gpu_test.h"

#include "common/problem.h"
#include "tests/support/feature_cases.h"

enum { WORKSPACE_BYTES = 128 << 20 };

static void *workspace;

/* Returns false if the kernel refuses the problem. */
static bool try_kernel(const gemmlab_strategy *strategy, int variant, const exact_product *product,
                       const char *name, gemmlab_plan_options options) {
  kernel_under_test tested = {.strategy = strategy, .variant = variant, .stream = cudaStreamPerThread};
  options.host_group_ends = product->ends;
  const gemmlab_status status =
      gemmlab_plan_create_with_options(&tested.plan, strategy, variant, &product->problem, &options);
  if (status == GEMMLAB_UNSUPPORTED && strategy != &gemmlab_strategy_best)
    return false;
  if (status != GEMMLAB_OK) {
    printf("FAILED %s in %s, %s: %s\n", strategy->name, gemmlab_type_name(product->problem.type), name,
           gemmlab_last_error());
    expectations++, failures++;
    return true;
  }
  if (options.caller_workspace) /* NaN in every type, and no counter's start */
    REQUIRE_CUDA(cudaMemset(workspace, 0xff, gemmlab_plan_workspace_bytes(tested.plan)));
  const char *mistake =
      exact_mistake(product, tested.plan, strategy->flags & GEMMLAB_BASELINE, tested.stream);
  char what[400];
  snprintf(what, sizeof what, "%s: %s", name, mistake ? mistake : "");
  expect(!mistake, &tested, &product->problem, what);
  gemmlab_plan_destroy(tested.plan);
  return true;
}

static void every_strategy_is_right_or_refuses(const feature_case *each) {
  exact_product product = exact_create(&each->problem, each->ends, false);
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    const gemmlab_strategy *strategy = gemmlab_strategy_at(i);
    if (each->problem.k == 0 && strategy != &gemmlab_strategy_best)
      continue; /* no strategy sees it */
    const bool taken =
        try_kernel(strategy, GEMMLAB_ANY_VARIANT, &product, each->name, (gemmlab_plan_options){0});
    REQUIRE(taken || strategy != gemmlab_strategy_find("cublas") || each->problem.type == GEMMLAB_I32 ||
            gemmlab_is_8_bit(each->problem.type));
  }
  exact_destroy(&product);
}

static void every_variant_takes_a_used_workspace_and_other_scalars(gemmlab_problem problem) {
  problem.beta = 1;
  problem.bias = problem.type == GEMMLAB_F32;
  problem.activation = problem.bias ? GEMMLAB_GELU : GEMMLAB_LINEAR;
  exact_product product = exact_create(&problem, NULL, false);
  product.operands.workspace = workspace;
  product.operands.workspace_bytes = WORKSPACE_BYTES;
  const gemmlab_scalars scalars[] = {{-2 * problem.alpha, 0}, {problem.alpha, 3}};
  gemmlab_card card;
  REQUIRE(gemmlab_current_card(&card) == GEMMLAB_OK);
  gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
  const size_t count = gemmlab_rank(&gemmlab_strategy_best, &problem, &card, choices);
  for (size_t i = 0; i < count; i++) {
    product.operands.scalars = &scalars[i % 2];
    REQUIRE(try_kernel(choices[i].strategy, choices[i].variant, &product, "in a used workspace",
                       (gemmlab_plan_options){.caller_workspace = true, .workspace_limit = WORKSPACE_BYTES}));
  }
  exact_destroy(&product);
}

/* So many that cuBLAS's grouped call should beat its single ones, and a batch past a grid's 65535. */
static void many_small_products(gemmlab_type type) {
  int32_t ends[MOST_EXACT_GROUPS];
  for (int i = 0; i < MOST_EXACT_GROUPS; i++)
    ends[i] = (i > 0 ? ends[i - 1] : 0) + i * 5 % 7;
  feature_case groups = {"many groups",
                         padded_problem(type, ends[MOST_EXACT_GROUPS - 1], 64, 64, false, true, 0), ends};
  feature_case batch = {"a long batch", padded_problem(type, 3, 3, 3, false, false, 0), NULL};
  groups.problem.groups = MOST_EXACT_GROUPS;
  batch.problem.batch = 70000;
  const feature_case *const cases[] = {&groups, &batch};
  const char *const names[] = {"best", "cublas", "cublaslt"};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    exact_product product = exact_create(&cases[i]->problem, cases[i]->ends, false);
    for (size_t j = 0; j < sizeof names / sizeof *names; j++)
      try_kernel(gemmlab_strategy_find(names[j]), GEMMLAB_ANY_VARIANT, &product, cases[i]->name,
                 (gemmlab_plan_options){0});
    exact_destroy(&product);
  }
}

static void plans_with_a_callers_workspace_hold_no_memory(void) {
  enum { PLANS = 100 };
  gemmlab_plan *plans[PLANS];
  const gemmlab_plan_options options = {.caller_workspace = true, .workspace_limit = WORKSPACE_BYTES};
  size_t before, after, total, asked = 0;
  REQUIRE_CUDA(cudaMemGetInfo(&before, &total));
  for (int i = 0; i < PLANS; i++) {
    const gemmlab_problem problem =
        padded_problem(GEMMLAB_F32, 1 + 37 * (int64_t)i, 4096, 4096, false, true, 0);
    REQUIRE(gemmlab_plan_create_with_options(&plans[i], &gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &problem,
                                             &options) == GEMMLAB_OK);
    REQUIRE(gemmlab_plan_workspace_bytes(plans[i]) <= WORKSPACE_BYTES);
    asked += gemmlab_plan_workspace_bytes(plans[i]);
  }
  REQUIRE_CUDA(cudaMemGetInfo(&after, &total));
  REQUIRE(asked > 0 && after + asked / 2 > before); /* other processes may be using the card */
  for (int i = 0; i < PLANS; i++)
    gemmlab_plan_destroy(plans[i]);
}

int main(void) {
  skip_without_gpu();
  REQUIRE_CUDA(cudaMalloc(&workspace, WORKSPACE_BYTES));
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    every_variant_takes_a_used_workspace_and_other_scalars(
        padded_problem(type, 136, 200, gemmlab_is_8_bit(type) ? 1504 : 1500, false, true, 0));
    every_variant_takes_a_used_workspace_and_other_scalars(padded_problem(type, 3, 77, 3001, true, false, 1));
    for (int i = 0; feature_case_at(type, i).name; i++) {
      const feature_case each = feature_case_at(type, i);
      if (gemmlab_check_problem(&each.problem) == GEMMLAB_OK)
        every_strategy_is_right_or_refuses(&each);
    }
  }
  many_small_products(GEMMLAB_BF16);
  many_small_products(GEMMLAB_F64);
  plans_with_a_callers_workspace_hold_no_memory();
  return conclusion();
}
