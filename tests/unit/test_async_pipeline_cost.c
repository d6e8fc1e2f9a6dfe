#include "gemm/async_pipeline_cost.h"
#include "harness/check/verify.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static const gemmlab_card CARD = {.arch = 80,
                                  .code_arch = 80,
                                  .sm_count = 108,
                                  .shared_per_block = 163 << 10,
                                  .shared_per_sm = 164 << 10,
                                  .l2_bytes = 40 << 20,
                                  .clock_ghz = 1.4,
                                  .memory_gb_per_s = 1500};

static const gemmlab_fma_block BLOCK = {.bm = 64,
                                        .bn = 64,
                                        .bk = 16,
                                        .threads = 128,
                                        .most_per_sm = 3,
                                        .shared_bytes = 35 << 10,
                                        .efficiency = "async.64x64_by_elements",
                                        .efficiency_by_vectors = "async.64x64_by_vectors"};

static gemmlab_fma_split split_of(int64_t m, int64_t n, int64_t k, bool split_k) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, m, n, k, false, false);
  return gemmlab_split_fma(&problem, &CARD, &BLOCK, split_k);
}

static void parts_cover_k_and_none_is_empty(void **state) {
  (void)state;
  for (int64_t side = 1; side < 1000; side = 3 * side + 1)
    for (int64_t k = BLOCK.bk + 1; k < INT64_C(1) << 36; k = k * 3 / 2) {
      const gemmlab_fma_split split = split_of(side, side, k, true);
      assert_true(isfinite(split.estimate_us));
      assert_in_range(split.splits, 2, 65535);
      assert_int_equal(split.depth % BLOCK.bk, 0);
      assert_in_range(k, (split.splits - 1) * split.depth + 1, split.splits * split.depth);
    }
}

static void k_is_split_only_where_c_is_small(void **state) {
  (void)state;
  assert_true(split_of(64, 64, 50000, true).estimate_us < split_of(64, 64, 50000, false).estimate_us / 10);
  assert_true(split_of(2048, 2048, 64, true).estimate_us > split_of(2048, 2048, 64, false).estimate_us);
}

static void no_estimate_beats_the_multiply_add_units(void **state) {
  (void)state;
  const double peak_per_us = 64 * CARD.sm_count * CARD.clock_ghz * 1e3;
  for (int64_t side = 16; side <= 16384; side *= 2)
    assert_true(split_of(side, side, side, false).estimate_us > pow((double)side, 3) / peak_per_us);
}

static void what_cannot_run_has_no_estimate(void **state) {
  (void)state;
  assert_true(isinf(split_of(64, 64, BLOCK.bk, true).estimate_us));        /* one stage of K */
  assert_true(isinf(split_of(8192, 8192, 8192, true).estimate_us));        /* past the workspace */
  assert_true(isinf(split_of(1, 1, INT64_C(1) << 36, false).estimate_us)); /* past the count of stages */

  gemmlab_card small = CARD;
  small.shared_per_block = BLOCK.shared_bytes - 1;
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 64, 64, 64, false, false);
  assert_true(isinf(gemmlab_split_fma(&problem, &small, &BLOCK, false).estimate_us));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(parts_cover_k_and_none_is_empty),
      cmocka_unit_test(k_is_split_only_where_c_is_small),
      cmocka_unit_test(no_estimate_beats_the_multiply_add_units),
      cmocka_unit_test(what_cannot_run_has_no_estimate),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
