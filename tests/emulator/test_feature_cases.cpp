// The checker's sweeps on the device, over the small cases of `gemmlab check` that have features.
#include "common/problem.h"
#include "core/best.h"
#include "harness/check/hard_cases.h"
#include "harness/check/verify.h"

#include <cstdlib>
#include <span>

#include "tests/emulator/cmocka_cpp.h"

namespace {

constexpr int64_t MOST_PRODUCTS = 200000;

void best_passes_the_small_cases(void **) {
  case_list cases = {};
  add_hard_features(&cases, GEMMLAB_F32);
  add_hard_features(&cases, GEMMLAB_BF16);
  const kernel_under_test tested = {.strategy = &gemmlab_strategy_best, .variant = GEMMLAB_ANY_VARIANT};
  int tried = 0;
  for (const check_case &each : std::span(cases.items, cases.count)) {
    const gemmlab_problem &p = each.problem;
    if (gemmlab_item_count(&p) * p.m * p.n * p.k > MOST_PRODUCTS)
      continue;
    const finding found = verify_case(&each, &tested);
    if (found.status != CHECK_RIGHT)
      fail_msg("%s, %s: %s", gemmlab_type_name(p.type), features_text(features_of(&p)).text, found.note);
    tried++;
  }
  free(cases.items);
  assert_true(tried > 10);
}

} // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(best_passes_the_small_cases)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
