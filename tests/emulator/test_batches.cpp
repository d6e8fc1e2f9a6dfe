// The strategies for batches and groups, in each variant and type. test_strategies gives them plain products.
#include "core/best.h"
#include "tests/emulator/emulator.h"
#include "tests/support/batch_cases.h"

#include <vector>

#include "tests/emulator/cmocka_cpp.h"

namespace {

// How many cases each of the variants took. `best` has one.
std::vector<size_t> cases_taken(const gemmlab_strategy *strategy) {
  std::vector<size_t> taken(gemmlab_variant_count(strategy));
  for (int type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    for (size_t row = 0; row < batch_case_count; row++) {
      exact_product product = batch_case_create(&batch_cases[row], static_cast<gemmlab_type>(type));
      for (int variant = 0; variant < std::ssize(taken); variant++) {
        gemmlab_plan *plan = nullptr;
        const gemmlab_status status = gemmlab_plan_create_with(&plan, strategy, variant, &product.problem);
        if (status == GEMMLAB_UNSUPPORTED)
          continue;
        assert_int_equal(status, GEMMLAB_OK);
        if (const char *complaint = exact_mistake(&product, plan, false, nullptr))
          fail_msg("%s, %s, case %zu: %s", gemmlab_plan_choice(plan),
                   gemmlab_type_name(static_cast<gemmlab_type>(type)), row, complaint);
        gemmlab_plan_destroy(plan);
        taken[variant]++;
      }
      batch_case_destroy(&batch_cases[row], &product);
    }
  return taken;
}

void is_right_in_every_variant(const char *name) {
  const gemmlab_strategy *strategy = gemmlab_strategy_find(name);
  if (!strategy)
    skip();
  for (const size_t taken : cases_taken(strategy))
    assert_true(taken >= batch_case_count / 2);
}

void batch_tiled(void **) { is_right_in_every_variant("batch_tiled"); }
void batch_flat(void **) { is_right_in_every_variant("batch_flat"); }

void best_takes_everything_on_turing(void **) {
  if (!gemmlab_strategy_find("batch_tiled"))
    skip();
  emulator::card.arch = emulator::card.code_arch = 75;
  emulator::card.threads_per_sm = 1024;
  emulator::card.shared_per_block = emulator::card.shared_per_sm = 64 << 10;
  assert_int_equal(cases_taken(&gemmlab_strategy_best)[0], GEMMLAB_TYPE_COUNT * batch_case_count);
}

// With one SM, a block of batch_flat has several items even of a short batch.
int reset_card(void **) {
  static const gemmlab_card usual = emulator::card;
  emulator::card = usual;
  emulator::card.sm_count = 1;
  return 0;
}

} // namespace

int main(int argc, char **argv) {
  if (argc > 1)
    cmocka_set_test_filter(argv[1]);
  const CMUnitTest tests[] = {cmocka_unit_test_setup(batch_tiled, reset_card),
                              cmocka_unit_test_setup(batch_flat, reset_card),
                              cmocka_unit_test_setup(best_takes_everything_on_turing, reset_card)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
