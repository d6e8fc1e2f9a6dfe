// Every portable strategy, in each variant and type, on awkward problems, judged by the program's own
// checker. An argument picks strategies by a pattern, such as "small" or "*_naive".
#include "core/best.h"
#include "harness/check/verify.h"
#include "mma/schedule.h"
#include "tests/emulator/emulator.h"

#include <span>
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
    {35, 19, 264, "NT", 8, 0, -2, 3},
    {16, 24, 200, "TN"},
    {24, 8, 40, "TT", 8},
    {16, 8, 48, "NN", 0, 1},
    {9, 6, 530},
};

// Each only for the variants that nothing before it has reached, such as a split of K into many parts.
const Awkward LONG[] = {{2301, 5, 5}, {4401, 4, 2}, {1, 5, 1100, "NT"}, {5, 7, 1283, "TN"},
                        {7, 3, 6700}, {1, 1, 9001}, {1, 3, 26003},      {3, 2, 26003, "NT"}};

// One call shows nearly every fault. One case in this many gets all of the checker's calls, which also show
// what a call leaves behind for the next.
constexpr size_t THOROUGH_EVERY = std::size(AWKWARD);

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

// False if the variant refuses the problem.
bool passes(checker *checks, const gemmlab_strategy *strategy, int variant, bool thorough) {
  const gemmlab_problem &problem = checker_case(checks)->problem;
  kernel_under_test tested = {.strategy = strategy, .variant = variant};
  const gemmlab_status status = gemmlab_plan_create_with(&tested.plan, strategy, variant, &problem);
  if (status == GEMMLAB_UNSUPPORTED)
    return false;
  assert_int_equal(status, GEMMLAB_OK);
  const finding found = thorough ? verify_before_timing(checks, &tested)
                                 : verify_inputs(checks, &tested, most_telling_class(&problem), 0);
  gemmlab_plan_destroy(tested.plan);
  if (found.status != CHECK_RIGHT)
    fail_msg("%s:%d, %s, %ldx%ldx%ld: %s", strategy->name, variant, gemmlab_type_name(problem.type),
             problem.m, problem.n, problem.k, found.note);
  return true;
}

struct Variant {
  int number, passed = 0;
};

void check_table(const gemmlab_strategy *strategy, std::span<const Awkward> table,
                 std::span<Variant> variants) {
  for (int type = 0; type < GEMMLAB_TYPE_END; type++)
    for (size_t row = 0; row < table.size(); row++) {
      const check_case the_case = case_of(table[row], static_cast<gemmlab_type>(type));
      checker *checks = checker_create(&the_case);
      // Multiply-add strategies give tf32 the kernels of f32, whose limits are tighter.
      const bool repeats_f32 = type == GEMMLAB_TF32 && gemmlab_is_fma(strategy);
      for (size_t i = 0; i < variants.size(); i++)
        if (const bool thorough = (row + i + 5UL * type) % THOROUGH_EVERY == 3; thorough || !repeats_f32)
          variants[i].passed += passes(checks, strategy, variants[i].number, thorough);
      checker_destroy(checks);
    }
}

// False for a variant that needs clusters, which the emulated card lacks. Estimates alone tell.
bool suits_the_card(const gemmlab_strategy *strategy, int variant) {
  constexpr int64_t SIDES[] = {1, 4, 60, 5000, 300000};
  for (int type = 0; type < GEMMLAB_TYPE_END; type++)
    for (const int64_t m : SIDES)
      for (const int64_t n : SIDES)
        for (const int64_t k : SIDES)
          for (const char *trans : {"NN", "NT"}) {
            const gemmlab_problem problem =
                case_of({m, n, k, trans}, static_cast<gemmlab_type>(type)).problem;
            if (!gemmlab_choose(strategy, variant, &problem, &emulator::card).refusal)
              return true;
          }
  return false;
}

void is_right_in_every_variant(void **state) {
  const auto *strategy = static_cast<const gemmlab_strategy *>(*state);
  std::vector<Variant> variants;
  for (int number = 0; number < gemmlab_variant_count(strategy); number++)
    if (suits_the_card(strategy, number))
      variants.push_back({number});
  // Half of the mma.sync variants are splits over a cluster.
  assert_true(2 * std::ssize(variants) >= gemmlab_variant_count(strategy));
  const auto check_and_drop = [&](std::span<const Awkward> table) {
    check_table(strategy, table, variants);
    std::erase_if(variants, [](Variant variant) { return variant.passed > 0; });
  };
  check_and_drop(AWKWARD);
  for (const Awkward &awkward : LONG)
    check_and_drop({&awkward, 1});
  for (const Variant unreached : variants)
    print_error("no problem here reaches %s:%d\n", strategy->name, unreached.number);
  assert_int_equal(variants.size(), 0);
}

// On a card of four SMs, these have whole tiles, sharers with two or three pieces, and tiles with several.
void stream_k_is_right_over_several_waves(void **) {
  const Awkward tall[] = {{1100, 3, 70}, {4, 890, 98, "TT", 0, 0, -2, 3}, {130, 2, 83, "TN"}};
  const gemmlab_strategy *strategy = gemmlab_strategy_find("mma_sync");
  const gemmlab_card usual = emulator::card;
  emulator::card.sm_count = 4;
  for (const Awkward &awkward : tall) {
    const check_case the_case = case_of(awkward, GEMMLAB_F64);
    checker *checks = checker_create(&the_case);
    assert_true(passes(checks, strategy, GEMMLAB_MMA_STREAM_K, true));
    checker_destroy(checks);
  }
  emulator::card = usual;
}

void best_takes_everything_on_turing(void **) {
  const gemmlab_card usual = emulator::card;
  emulator::card.arch = emulator::card.code_arch = 75;
  emulator::card.threads_per_sm = 1024;
  emulator::card.shared_per_block = emulator::card.shared_per_sm = 64 << 10;
  Variant chosen = {GEMMLAB_ANY_VARIANT};
  check_table(&gemmlab_strategy_best, AWKWARD, {&chosen, 1});
  emulator::card = usual;
  assert_int_equal(chosen.passed, GEMMLAB_TYPE_END * std::size(AWKWARD));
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
  tests.push_back(cmocka_unit_test(stream_k_is_right_over_several_waves));
  tests.push_back(cmocka_unit_test(best_takes_everything_on_turing));
  return _cmocka_run_group_tests("strategies", tests.data(), tests.size(), nullptr, nullptr);
}
