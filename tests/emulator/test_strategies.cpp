// Every portable strategy, in each variant and type, on awkward problems, judged by the program's own
// checker. An argument picks strategies by a pattern, such as "small" or "*_naive".
#include "core/best.h"
#include "harness/check/verify.h"
#include "tests/emulator/emulator.h"

#include <vector>

#include "tests/emulator/cmocka_cpp.h"

namespace {

struct Awkward {
  int64_t m, n, k;
  const char *trans = "NN";
  int padding = 0, offset = 0;
  double alpha = 1, beta = 0;
};

const Awkward AWKWARD[] = {
    {1, 1, 1},
    {2, 4, 3},
    {33, 65, 17},
    {129, 7, 31, "TN", 1, 0, -2, 3},
    {5, 131, 33, "NT", 0, 1},
    {1, 67, 259, "TT", 3, 1, 3, 1},
    {67, 1, 130},
    // Aligned rows, for the vector paths; then the same plan meets pointers that are not.
    {136, 8, 24, "NN", 8, 0, 1, -1},
    {8, 136, 72, "NT"},
    {16, 24, 200, "TN"},
    {24, 8, 40, "TT", 8},
    {16, 8, 48, "NN", 0, 1},
    {9, 6, 530},
};

check_case case_of(const Awkward &awkward, gemmlab_type type) {
  gemmlab_problem problem =
      dense_problem(type, awkward.m, awkward.n, awkward.k, awkward.trans[0] == 'T', awkward.trans[1] == 'T');
  problem.lda += awkward.padding;
  problem.ldb += awkward.padding;
  problem.ldc += awkward.padding;
  problem.alpha = awkward.alpha;
  problem.beta = awkward.beta;
  return {.problem = problem, .seed = 1, .offset = awkward.offset};
}

// False if the strategy refuses the problem.
bool passes(const gemmlab_strategy *strategy, int variant, const Awkward &awkward, gemmlab_type type) {
  const check_case the_case = case_of(awkward, type);
  const kernel_under_test tested = {.strategy = strategy, .variant = variant};
  const finding found = verify_case(&the_case, &tested);
  if (found.status != CHECK_RIGHT && found.status != CHECK_SKIPPED)
    fail_msg("%s:%d, %s, row %td of the table: %s", strategy->name, variant, gemmlab_type_name(type),
             &awkward - AWKWARD, found.note);
  return found.status == CHECK_RIGHT;
}

int problems_passed(const gemmlab_strategy *strategy, int variant) {
  int passed = 0;
  for (int type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    for (const Awkward &awkward : AWKWARD)
      passed += passes(strategy, variant, awkward, static_cast<gemmlab_type>(type));
  return passed;
}

void is_right_in_every_variant(void **state) {
  const auto *strategy = static_cast<const gemmlab_strategy *>(*state);
  int passed = 0;
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++)
    passed += problems_passed(strategy, variant);
  assert_true(passed > 0);
}

void best_takes_everything_on_turing(void **) {
  const gemmlab_card usual = emulator::card;
  emulator::card.arch = emulator::card.code_arch = 75;
  emulator::card.threads_per_sm = 1024;
  emulator::card.shared_per_block = emulator::card.shared_per_sm = 64 << 10;
  const int passed = problems_passed(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT);
  emulator::card = usual;
  assert_int_equal(passed, GEMMLAB_TYPE_COUNT * std::size(AWKWARD));
}

} // namespace

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  std::vector<CMUnitTest> tests;
  for (size_t i = 0; const gemmlab_strategy *strategy = gemmlab_strategy_at(i); i++)
    tests.push_back({.name = strategy->name,
                     .test_func = is_right_in_every_variant,
                     .initial_state = const_cast<gemmlab_strategy *>(strategy)});
  tests.push_back(cmocka_unit_test(best_takes_everything_on_turing));
  return _cmocka_run_group_tests("strategies", tests.data(), tests.size(), nullptr, nullptr);
}
