#include "harness/check/layouts.h"
#include "hopper/cost.h"
#include "output/split_k.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Not the SM count of any card that the kernels were tuned on. */
static const gemmlab_card CARD = {.arch = 90,
                                  .code_arch = 90,
                                  .sm_count = 114,
                                  .shared_per_block = 227 << 10,
                                  .l2_bytes = 50 << 20,
                                  .clock_ghz = 1.75,
                                  .memory_gb_per_s = 2000};
static const gemmlab_hopper_tile TILE = {.bm = 64, .bn = 128, .stages = 8, .cluster_m = 2, .cluster_n = 1};
static const gemmlab_hopper_step STEP = {
    .depth = 64, .line_bytes = 128, .products = 1, .unit = GEMMLAB_UNIT_TENSOR_F16};

static gemmlab_schedule schedule_of(int64_t m, int64_t n, int64_t k, bool split) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F16, m, n, k, false, false);
  return gemmlab_hopper_schedule(&problem, &CARD, TILE, STEP, split);
}

static void tiles_cover_c_and_every_cluster_has_one(void **state) {
  (void)state;
  for (int64_t m = 1; m < 3000000; m = 5 * m + 2)
    for (int64_t n = 1; n < 300000; n = 7 * n + 1) {
      const gemmlab_schedule schedule = schedule_of(m, n, 100, false);
      const int64_t tiles = (int64_t)schedule.rows * schedule.columns;
      assert_int_equal(schedule.rows, (m + 127) / 128);
      assert_int_equal(schedule.columns, (n + 127) / 128);
      assert_int_equal(schedule.clusters, tiles < CARD.sm_count / 2 ? tiles : CARD.sm_count / 2);
    }
}

static void splits_cover_k_and_none_is_empty(void **state) {
  (void)state;
  for (int64_t side = 1; side < 700; side = 3 * side + 1)
    for (int64_t k = 65; k <= 1 << 30; k = k * 3 / 2) {
      const gemmlab_schedule schedule = schedule_of(side, side, k, true);
      const gemmlab_problem problem = dense_problem(GEMMLAB_F16, side, side, k, false, false);
      assert_true(isfinite(schedule.estimate_us));
      assert_true(schedule.splits > 1);
      assert_int_equal(schedule.steps, (k + 63) / 64);
      assert_in_range(schedule.steps, (schedule.splits - 1) * schedule.steps_per_split + 1,
                      schedule.splits * schedule.steps_per_split);
      assert_true(gemmlab_partial_bytes(&problem, schedule.splits) <= GEMMLAB_MOST_PARTIAL_BYTES);
    }
}

static void k_is_split_only_where_that_fills_the_card(void **state) {
  (void)state;
  assert_true(schedule_of(128, 128, 50000, true).estimate_us <
              schedule_of(128, 128, 50000, false).estimate_us / 5);
  assert_true(isinf(schedule_of(4096, 4096, 4096, true).estimate_us));
  assert_true(isinf(schedule_of(128, 128, 64, true).estimate_us));
}

static void other_cards_and_builds_are_refused(void **state) {
  (void)state;
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 512, 512, 512, false, false);
  gemmlab_card portable_build = CARD, later_card = CARD;
  portable_build.code_arch = 80;
  later_card.arch = later_card.code_arch = 100;
  assert_null(gemmlab_hopper_refusal(&problem, &CARD));
  assert_string_equal(gemmlab_hopper_refusal(&problem, &portable_build), "this build holds no sm_90a code");
  assert_string_equal(gemmlab_hopper_refusal(&problem, &later_card), "it needs a Hopper card (sm_90)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(tiles_cover_c_and_every_cluster_has_one),
      cmocka_unit_test(splits_cover_k_and_none_is_empty),
      cmocka_unit_test(k_is_split_only_where_that_fills_the_card),
      cmocka_unit_test(other_cards_and_builds_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
