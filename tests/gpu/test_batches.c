/* Every variant of the batch_ strategies, on the emulator's cases and on those too large for it. */
#include "tests/gpu/gpu_test.h"
#include "tests/support/batch_cases.h"

static const batch_case large_cases[] = {
    {.batch = 70001, .m = 3, .n = 2, .k = 5, .trans = "NN", .offset = 1},
    {.batch = 1500, .m = 16, .n = 16, .k = 16, .trans = "TN"},
    /* Several tiles for each block of batch_wgmma, and several rounds of its ring. */
    {.batch = 300, .m = 8, .n = 8, .k = 200, .trans = "NT", .layout = ITEMS_INTERLEAVED},
    {.batch = 2, .m = 264, .n = 328, .k = 72, .trans = "NN"},
    {.batch = 2, .m = 136, .n = 264, .k = 24, .trans = "TT", .f32_out = true},
    {.batch = 2,
     .m = 72,
     .n = 264,
     .k = 72,
     .trans = "TN",
     .bias = true,
     .beta = true,
     .activation = GEMMLAB_GELU},
    {.batch = 1, .m = 4500, .n = 264, .k = 8, .trans = "NT", .f32_out = true, .bias = true},
    {.groups = 64, .m = 900, .n = 776, .k = 16, .trans = "NT", .bad_ends = true},
    {.batch = 2, .m = 136, .n = 328, .k = 24, .trans = "NT", .bias = true, .activation = GEMMLAB_GELU},
    {.batch = 3, .m = 24, .n = 72, .k = 8, .trans = "NN", .activation = GEMMLAB_RELU},
    {.groups = 5, .m = 1100, .n = 72, .k = 136, .trans = "NN"},
};

static void check_variants(const gemmlab_strategy *strategy, const exact_product *product) {
  const gemmlab_problem *problem = &product->problem;
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
    kernel_under_test tested = {.strategy = strategy, .variant = variant};
    if (plan_tested(&tested, problem)) {
      const char *complaint = exact_mistake(product, tested.plan, false, NULL);
      expect(!complaint, &tested, problem, complaint);
    }
    gemmlab_plan_destroy(tested.plan);
  }
}

static void check_cases(const batch_case *cases, size_t count) {
  for (int type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    for (size_t row = 0; row < count; row++) {
      exact_product product = batch_case_create(&cases[row], (gemmlab_type)type);
      for (size_t i = 0; gemmlab_strategy_at(i); i++)
        if (gemmlab_strategy_at(i)->flags & GEMMLAB_NOT_FOR_PLAIN)
          check_variants(gemmlab_strategy_at(i), &product);
      batch_case_destroy(&cases[row], &product);
    }
}

int main(void) {
  skip_without_gpu();
  check_cases(batch_cases, batch_case_count);
  check_cases(large_cases, sizeof large_cases / sizeof *large_cases);
  return conclusion();
}
