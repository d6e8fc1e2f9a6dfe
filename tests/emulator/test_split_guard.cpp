// split_tf32 on inputs that a plain split gets wrong. The emulated tensor core truncates its sums and has no
// subnormals, so these fail without the scaling, the short sums or the guard.
#include "harness/check/layouts.h"
#include "harness/check/verify.h"
#include "mma/schedule.h"

#include <initializer_list>

#include "tests/emulator/cmocka_cpp.h"

namespace {

// False if the variant does not suit the shape.
bool is_right(int variant, input_class inputs, int64_t m, int64_t n, int64_t k) {
  const check_case the_case = {.problem = dense_problem(GEMMLAB_F32, m, n, k, false, false), .seed = 1};
  kernel_under_test tested = {.strategy = gemmlab_strategy_find("split_tf32"), .variant = variant};
  if (gemmlab_plan_create_with(&tested.plan, tested.strategy, variant, &the_case.problem) != GEMMLAB_OK)
    return false;
  checker *checks = checker_create(&the_case);
  const finding found = verify_inputs(checks, &tested, inputs, 16);
  checker_destroy(checks);
  gemmlab_plan_destroy(tested.plan);
  if (found.status != CHECK_RIGHT)
    fail_msg("variant %d, %s: %s", variant, input_class_name(inputs), found.note);
  return true;
}

void is_safe_on_every_hard_class_of_inputs(void **) {
  for (int inputs = INPUTS_POSITIVE; inputs < INPUT_CLASS_COUNT; inputs++)
    assert_true(is_right(GEMMLAB_ANY_VARIANT, static_cast<input_class>(inputs), 24, 40, 100));
}

// A variant that splits K over a cluster needs Hopper, which the emulator is not.
void every_variant_can_fall_back(void **) {
  const gemmlab_strategy *strategy = gemmlab_strategy_find("split_tf32");
  constexpr int FIRST_IN_CLUSTER = 1, LAST_IN_CLUSTER = 3;
  for (int variant = 0; variant < strategy->variants; variant++) {
    const int way = variant % GEMMLAB_MMA_SPLITS;
    bool ran = false;
    for (const int64_t k : {150, 600})
      ran = ran || is_right(variant, INPUTS_HUGE_MEETS_ZERO, 35, 37, k);
    if (ran == (way >= FIRST_IN_CLUSTER && way <= LAST_IN_CLUSTER))
      fail_msg("variant %d %s", variant, ran ? "ran without clusters" : "never ran");
  }
}

void long_positive_sums_have_no_bias(void **) {
  assert_true(is_right(GEMMLAB_ANY_VARIANT, INPUTS_POSITIVE, 8, 8, 20000));
}

// Every transpose, then alpha and beta. However K is split, some accumulator would get over 8192 of it.
void a_very_long_k_takes_several_runs(void **) {
  gemmlab_card card;
  assert_int_equal(gemmlab_current_card(&card), GEMMLAB_OK);
  constexpr int SMALL_TILE = 5, ONE_BLOCK_AN_SM = 4;
  for (int layout = 0; layout <= 4; layout++) {
    const check_case the_case = case_in_layout(GEMMLAB_F32, 3, 5, int64_t{card.sm_count} * 8192 + 77, layout);
    kernel_under_test tested = {.strategy = gemmlab_strategy_find("split_tf32"),
                                .variant = SMALL_TILE * GEMMLAB_MMA_SPLITS + ONE_BLOCK_AN_SM};
    assert_int_equal(
        gemmlab_plan_create_with(&tested.plan, tested.strategy, tested.variant, &the_case.problem),
        GEMMLAB_OK);
    checker *checks = checker_create(&the_case);
    const finding found = verify_inputs(checks, &tested, INPUTS_INTEGERS, 0);
    checker_destroy(checks);
    gemmlab_plan_destroy(tested.plan);
    if (found.status != CHECK_RIGHT)
      fail_msg("layout %d: %s", layout, found.note);
  }
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(is_safe_on_every_hard_class_of_inputs), cmocka_unit_test(every_variant_can_fall_back),
      cmocka_unit_test(a_very_long_k_takes_several_runs), cmocka_unit_test(long_positive_sums_have_no_bias)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
