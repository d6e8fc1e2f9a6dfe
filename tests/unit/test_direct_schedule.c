/* What the kernels of `wgmma` and `wgmma_swapped` take for granted in a schedule, and the choices that
 * matter. */
#include "core/best.h"
#include "harness/check/layouts.h"
#include "hopper/direct_cost.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* Not the SM count of any card that the kernels were tuned on. */
static const gemmlab_card CARD = {.arch = 90,
                                  .code_arch = 90,
                                  .sm_count = 114,
                                  .threads_per_sm = 2048,
                                  .shared_per_block = 227 << 10,
                                  .shared_per_sm = 228 << 10,
                                  .l2_bytes = 50 << 20,
                                  .clock_ghz = 1.75,
                                  .memory_gb_per_s = 2000};

static void each_problem(gemmlab_type type, void (*test)(const gemmlab_problem *)) {
  int layout = 0;
  for (int64_t m = 1; m < 20000; m = 3 * m + 5)
    for (int64_t n = 8; n < 300000; n = 5 * n + 16)
      for (int64_t k = 8; k < 100000; k = 9 * k) {
        const check_case made = case_in_layout(type, m, n, k, layout++ % LAYOUT_COUNT);
        test(&made.problem);
      }
}

static void expect_cover(const gemmlab_schedule *schedule, int64_t rows, int64_t columns, int64_t steps) {
  const gemmlab_hopper_tile tile = schedule->tile;
  assert_int_equal(schedule->rows, ceil_div(rows, (int64_t)tile.bm * tile.cluster_m));
  assert_int_equal(schedule->columns, ceil_div(columns, (int64_t)tile.bn * tile.cluster_n));
  assert_int_equal(schedule->steps, steps);
  assert_true(schedule->last_row == INT32_MAX || schedule->last_row + tile.bm == rows);
  assert_true(schedule->last_column == INT32_MAX || schedule->last_column + tile.bn == columns);
}

static void expect_wgmma_can_follow(const gemmlab_problem *problem) {
  const int64_t size = (int64_t)gemmlab_type_size(problem->type);
  assert_true(isfinite(gemmlab_wgmma_schedule(problem, &CARD, 0).estimate_us));
  for (int variant = 0; variant < GEMMLAB_WGMMA_VARIANTS; variant++) {
    const gemmlab_schedule schedule = gemmlab_wgmma_schedule(problem, &CARD, variant);
    if (isinf(schedule.estimate_us))
      continue;
    const gemmlab_hopper_tile tile = schedule.tile;
    const bool transposed = schedule.transposed;
    if (transposed != gemmlab_computes_transpose(problem))
      assert_true(size == 2 && schedule.stores_by_tma && schedule.stream.tiles == 0);
    expect_cover(&schedule, transposed ? problem->n : problem->m, transposed ? problem->m : problem->n,
                 ceil_div(problem->k * size, 128));
    assert_in_range(tile.bn, gemmlab_least_width(tile.bm), gemmlab_most_width(tile.bm));
    assert_true(gemmlab_wgmma_has_width(problem, transposed, tile.bn));
    assert_in_range(schedule.clusters * tile.cluster_m * tile.cluster_n * schedule.splits, 1, CARD.sm_count);
    /* Overlapping tiles must store the same bits, and must not add to each other's. */
    if (schedule.stream.tiles > 0 || (problem->beta != 0 && schedule.splits == 1))
      assert_true(schedule.last_row == INT32_MAX && schedule.last_column == INT32_MAX);
  }
}

static void wgmma_has_a_loop_for_every_tile(void **state) {
  (void)state;
  each_problem(GEMMLAB_BF16, expect_wgmma_can_follow);
  each_problem(GEMMLAB_TF32, expect_wgmma_can_follow);
  each_problem(GEMMLAB_E4M3, expect_wgmma_can_follow);
  each_problem(GEMMLAB_I8, expect_wgmma_can_follow);
}

static void expect_swapped_can_follow(const gemmlab_problem *problem) {
  for (int variant = 0; variant < GEMMLAB_SWAPPED_VARIANTS; variant++) {
    const gemmlab_schedule schedule = gemmlab_swapped_schedule(problem, &CARD, variant);
    assert_true(variant > 0 || problem->m > 128 || isfinite(schedule.estimate_us));
    if (isinf(schedule.estimate_us))
      continue;
    expect_cover(&schedule, problem->n, problem->m, ceil_div(problem->k, 64));
    assert_int_equal(schedule.clusters, schedule.rows * schedule.columns);
    assert_in_range(schedule.splits, 1, 8);
    assert_true(schedule.tile.bm <= 128 && schedule.tile.bm % 8 == 0);
    assert_true(schedule.tile.bn == 16 || (schedule.tile.bn <= 128 && schedule.tile.bn % 32 == 0));
  }
}

static void a_swapped_block_has_one_tile(void **state) {
  (void)state;
  each_problem(GEMMLAB_F16, expect_swapped_can_follow);
}

static gemmlab_schedule fastest_wgmma(int64_t m, int64_t n, int64_t k) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_BF16, m, n, k, false, false);
  const gemmlab_choice choice =
      gemmlab_choose(gemmlab_strategy_find("wgmma"), GEMMLAB_ANY_VARIANT, &problem, &CARD);
  return gemmlab_wgmma_schedule(&problem, &CARD, choice.variant);
}

static void rows_that_straddle_sectors_are_multicast(void **state) {
  (void)state;
  const gemmlab_hopper_tile tile = fastest_wgmma(4088, 4088, 4088).tile;
  assert_true(tile.cluster_m * tile.cluster_n > 1);
}

static void k_is_shared_where_tiles_are_few(void **state) {
  (void)state;
  assert_true(fastest_wgmma(128, 128, 500000).splits > 10);
  const gemmlab_schedule few = fastest_wgmma(768, 768, 65536);
  assert_true(few.splits > 1 || few.stream.tiles > 0);
}

static void few_rows_have_a_kernel_before_hopper(void **state) {
  (void)state;
  gemmlab_card ampere = CARD;
  ampere.arch = ampere.code_arch = 80;
  const gemmlab_problem problem = dense_problem(GEMMLAB_BF16, 8, 4096, 4096, false, true);
  assert_non_null(
      gemmlab_choose(gemmlab_strategy_find("few_rows"), GEMMLAB_ANY_VARIANT, &problem, &ampere).strategy);
  assert_null(gemmlab_choose(gemmlab_strategy_find("wgmma_swapped"), GEMMLAB_ANY_VARIANT, &problem, &ampere)
                  .strategy);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(wgmma_has_a_loop_for_every_tile),
      cmocka_unit_test(a_swapped_block_has_one_tile),
      cmocka_unit_test(rows_that_straddle_sectors_are_multicast),
      cmocka_unit_test(k_is_shared_where_tiles_are_few),
      cmocka_unit_test(few_rows_have_a_kernel_before_hopper),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
