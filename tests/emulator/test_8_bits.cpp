// The strategies for e4m3 and i8, in each variant, against exact sums.
#include "core/best.h"
#include "tests/emulator/emulator.h"
#include "tests/support/eight_bit_cases.h"

#include "tests/emulator/cmocka_cpp.h"

namespace {

// How many plans take a problem: `best`, and each variant.
int kernels() {
  const gemmlab_strategy *strategy = gemmlab_strategy_find("mma_8bit");
  if (!strategy)
    skip();
  return 1 + gemmlab_variant_count(strategy);
}

void every_feature_is_right_with_every_scaling(void **) {
  const int least = kernels() * 3 * static_cast<int>(eight_bit_case_count);
  eight_bit_tally tally = {};
  check_8_bit_cases(eight_bit_cases, eight_bit_case_count, 2, &tally);
  assert_int_equal(tally.wrong, 0);
  assert_true(tally.right >= least);
}

void turing_multiplies_every_value_exactly(void **) {
  const int all_but_the_largest = kernels() - 1;
  emulator::card.arch = emulator::card.code_arch = 75;
  emulator::card.shared_per_block = emulator::card.shared_per_sm = 64 << 10;
  eight_bit_tally tally = {};
  check_every_8_bit_value(&tally);
  assert_int_equal(tally.wrong, 0);
  assert_int_equal(tally.right, 3 * all_but_the_largest);
}

} // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(every_feature_is_right_with_every_scaling),
                              cmocka_unit_test(turing_multiplies_every_value_exactly)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
