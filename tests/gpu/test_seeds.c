/* No right kernel may fail by chance: every built-in strategy, with 20 seeds. */
#include "tests/gpu/gpu_test.h"

enum { SEEDS = 20 };

/* One plan serves every seed. */
static void check_every_seed(const kernel_under_test *tested, void *context) {
  const fixture *seeds = context;
  for (int seed = 0; seed < SEEDS; seed++)
    expect_right(verify_before_timing(seeds[seed].checks, tested), tested, &seeds[seed].the_case.problem);
}

int main(void) {
  skip_without_gpu();
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
    fixture seeds[SEEDS];
    for (int seed = 0; seed < SEEDS; seed++) {
      seeds[seed].the_case = (check_case){.problem = dense_problem(type, 136, 120, 1000, false, false),
                                          .seed = 1 + (uint64_t)seed};
      REQUIRE(seeds[seed].checks = checker_create(&seeds[seed].the_case));
    }
    for_each_kernel(EVERY_STRATEGY, &seeds[0].the_case.problem, check_every_seed, seeds);
    for (int seed = 0; seed < SEEDS; seed++)
      checker_destroy(seeds[seed].checks);
  }
  return conclusion();
}
