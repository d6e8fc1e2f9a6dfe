// The reduction kernels, from their own sources, and the faults that their checker must find.
#include "tests/emulator/runtime.h"
#include "tests/support/reduce_trials.h"

#include <cmath>

#include "tests/emulator/cmocka_cpp.h"

extern "C" const reduce_strategy reduce_strategy_shared_tree, reduce_strategy_warp_shuffle,
    reduce_strategy_best;

namespace {

const reduce_strategy *const STRATEGIES[] = {&reduce_strategy_shared_tree, &reduce_strategy_warp_shuffle,
                                             &reduce_strategy_best};

void known_answers_are_right(void **) {
  for (const reduce_strategy *strategy : STRATEGIES)
    if (const char *wrong = wrong_known_answer(strategy))
      fail_msg("%s gets %s wrong", strategy->name, wrong);
}

void awkward_lengths_pass_the_checks(void **) {
  for (const reduce_strategy *strategy : STRATEGIES)
    for (int operation = 0; operation < OPERATION_COUNT; operation++)
      for (const int64_t n : {1, 3, 32, 33, 257, 4098, 8199, 40003}) {
        const result outcome = check_reduction(strategy, operation_at(operation, n));
        if (outcome.status != ROW_OK)
          fail_msg("%s, operation %d: %s", strategy->name, operation, outcome.note);
      }
}

// The emulator reverses the order of the blocks in about half of the launches.
void best_gives_the_same_bits_whichever_block_is_last(void **) {
  std::vector<float> values(30000);
  for (size_t i = 0; i < values.size(); i++)
    values[i] = std::sin(static_cast<float>(i)) * static_cast<float>(1 + i % 1000);
  const reduce_problem problem = {REDUCE_SUM, GEMMLAB_F32, static_cast<int64_t>(values.size())};
  const long double first = reduce_given(&reduce_strategy_best, problem, values.data());
  for (int call = 0; call < 8; call++)
    assert_true(reduce_given(&reduce_strategy_best, problem, values.data()) == first);
}

void expect_wrong(const reduce_strategy &strategy, int64_t n, const char *words) {
  const result outcome = check_reduction(&strategy, {REDUCE_SUM, GEMMLAB_F32, n});
  assert_int_equal(outcome.status, ROW_WRONG);
  if (!strstr(outcome.note, words))
    fail_msg("'%s' lacks '%s'", outcome.note, words);
}

void a_barrier_does_not_join_blocks(void **) {
  assert_int_equal(check_reduction(&barrier_across_blocks, {REDUCE_SUM, GEMMLAB_F32, 256}).status, ROW_OK);
  expect_wrong(barrier_across_blocks, 2000, "reads a sum");
}

void an_unrolled_last_warp_is_caught(void **) {
  expect_wrong(unrolled_last_warp, 256, "small integers");
  expect_wrong(unrolled_last_warp, 16, "small integers");
}

void a_changed_input_is_caught(void **) { expect_wrong(overwrites_its_input, 200, "changed its input"); }

} // namespace

int main() {
  emulator::card.sm_count = 2; // so that short inputs already take several rounds of the grid
  const CMUnitTest tests[] = {
      cmocka_unit_test(known_answers_are_right),
      cmocka_unit_test(awkward_lengths_pass_the_checks),
      cmocka_unit_test(best_gives_the_same_bits_whichever_block_is_last),
      cmocka_unit_test(a_barrier_does_not_join_blocks),
      cmocka_unit_test(an_unrolled_last_warp_is_caught),
      cmocka_unit_test(a_changed_input_is_caught),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
