// Every strategy on every feature, natively or through the library's loops and passes, under the sanitizers.
#include "common/problem.h"
#include "core/best.h"
#include "tests/emulator/emulator.h"
#include "tests/support/feature_cases.h"

#include <cstring>
#include <cuda_runtime_api.h>
#include <vector>

#include "tests/emulator/cmocka_cpp.h"

namespace {

// It ends with the last byte that the plan asked for, and starts full of poison.
void lend_workspace(exact_product &product, const gemmlab_plan *plan) {
  product.operands.workspace_bytes = gemmlab_plan_workspace_bytes(plan);
  assert_int_equal(cudaMalloc(&product.operands.workspace, product.operands.workspace_bytes), cudaSuccess);
}

void is_right_or_refuses(void **state) {
  const auto *strategy = static_cast<const gemmlab_strategy *>(*state);
  int taken = 0;
  for (int type = 0; type < GEMMLAB_TYPE_END; type++)
    for (int i = 0; feature_case_at(static_cast<gemmlab_type>(type), i).name; i++) {
      const feature_case each = feature_case_at(static_cast<gemmlab_type>(type), i);
      // No strategy sees a product without K, so one of them is enough.
      if (gemmlab_check_problem(&each.problem) != GEMMLAB_OK ||
          (each.problem.k == 0 && strategy != &gemmlab_strategy_best))
        continue;
      gemmlab_plan *plan = nullptr;
      const gemmlab_status status =
          gemmlab_plan_create_with(&plan, strategy, GEMMLAB_ANY_VARIANT, &each.problem);
      if (status == GEMMLAB_UNSUPPORTED)
        continue;
      assert_int_equal(status, GEMMLAB_OK);
      exact_product product = exact_create(&each.problem, each.ends, false);
      if (const char *mistake = exact_mistake(&product, plan, false, nullptr))
        fail_msg("%s in %s: %s", each.name, gemmlab_type_name(each.problem.type), mistake);
      exact_destroy(&product);
      gemmlab_plan_destroy(plan);
      taken++;
    }
  assert_true(taken > 0);
}

gemmlab_problem long_sums() {
  gemmlab_problem problem = padded_problem(GEMMLAB_F32, 3, 2, 26000, false, true, 0);
  problem.beta = 1;
  problem.batch = 2;
  problem.bias = true;
  return problem;
}

gemmlab_status plan_lent(gemmlab_plan **plan, const char *name, int variant, size_t limit) {
  const gemmlab_problem problem = long_sums();
  const gemmlab_plan_options options = {.caller_workspace = true, .workspace_limit = limit};
  return gemmlab_plan_create_with_options(plan, gemmlab_strategy_find(name), variant, &problem, &options);
}

void a_lent_workspace_may_hold_anything(void ** /*state*/) {
  const gemmlab_problem problem = long_sums();
  exact_product product = exact_create(&problem, nullptr, false);
  int with_workspace = 0;
  for (int variant = 0; variant < gemmlab_strategy_find("matvec")->variants; variant++) {
    gemmlab_plan *plan = nullptr;
    if (plan_lent(&plan, "matvec", variant, SIZE_MAX) == GEMMLAB_OK &&
        gemmlab_plan_workspace_bytes(plan) > 0) {
      assert_non_null(strstr(exact_mistake(&product, plan, false, nullptr), "needs a workspace"));
      lend_workspace(product, plan);
      for (const gemmlab_scalars scalars : {gemmlab_scalars{-2, 0}, gemmlab_scalars{0, 3}}) {
        product.operands.scalars = &scalars;
        assert_null(exact_mistake(&product, plan, false, nullptr));
      }
      cudaFree(product.operands.workspace);
      product.operands.workspace = nullptr;
      product.operands.scalars = nullptr;
      gemmlab_plan_destroy(plan);
      assert_int_equal(plan_lent(&plan, "matvec", variant, 0), GEMMLAB_OUT_OF_MEMORY);
      with_workspace++;
    }
    gemmlab_plan_destroy(plan);
  }
  exact_destroy(&product);
  assert_true(with_workspace > 0);
}

void best_keeps_to_the_limit(void ** /*state*/) {
  gemmlab_plan *plan = nullptr;
  assert_int_equal(plan_lent(&plan, "best", GEMMLAB_ANY_VARIANT, SIZE_MAX), GEMMLAB_OK);
  assert_true(gemmlab_plan_workspace_bytes(plan) > 0);
  gemmlab_plan_destroy(plan);
  assert_int_equal(plan_lent(&plan, "best", GEMMLAB_ANY_VARIANT, 0), GEMMLAB_OK);
  assert_int_equal(gemmlab_plan_workspace_bytes(plan), 0);
  gemmlab_plan_destroy(plan);
}

void a_strategy_that_keeps_data_there_takes_no_lent_workspace(void ** /*state*/) {
  gemmlab_plan *plan = nullptr;
  assert_int_equal(plan_lent(&plan, "pointer_naive", GEMMLAB_ANY_VARIANT, SIZE_MAX), GEMMLAB_UNSUPPORTED);
}

} // namespace

int main() {
  std::vector<CMUnitTest> tests = {
      cmocka_unit_test(a_lent_workspace_may_hold_anything), cmocka_unit_test(best_keeps_to_the_limit),
      cmocka_unit_test(a_strategy_that_keeps_data_there_takes_no_lent_workspace)};
  for (size_t i = 0; gemmlab_strategy_at(i); i++)
    tests.push_back({.name = gemmlab_strategy_at(i)->name,
                     .test_func = is_right_or_refuses,
                     .initial_state = const_cast<gemmlab_strategy *>(gemmlab_strategy_at(i))});
  return _cmocka_run_group_tests("features", tests.data(), tests.size(), nullptr, nullptr);
}
