/* Rows, limits and the verdict, from made-up times on a made-up card. */
#include "bench/cli/rows.h"
#include "bench/run/sweep_benchmark.h"
#include "bench/run/verdict.h"
#include "core/best.h"
#include "harness/check/verify.h"
#include "harness/csv/csv_reader.h"
#include "harness/plugin/plugin.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 25,600 GFLOP/s of f32 FMA, 409,600 of f16 on the tensor cores. */
static const machine card = {
    .has_gpu = true,
    .card = {.arch = 90, .sm_count = 100, .l2_bytes = 50 << 20, .clock_ghz = 1, .memory_gb_per_s = 1000}};

static limit limit_at(int64_t m, int64_t side, const char *arithmetic, cache_mode mode, double us) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, m, side, side, false, false);
  return limit_of(&problem, &card.card, arithmetic, mode, 1, us);
}

static void the_tightest_limit_binds(void **state) {
  (void)state;
  const limit square = limit_at(4000, 4000, "fma", CACHE_WARM, 10000);
  assert_string_equal(square.bound, "arithmetic");
  assert_float_equal(square.share, 0.5, 1e-6);
  const limit vector = limit_at(1, 2000, "fma", CACHE_COLD, 64.032);
  assert_string_equal(vector.bound, "memory");
  assert_float_equal(vector.share, 0.25, 1e-6);
  const limit tiny = limit_at(16, 16, "fma", CACHE_WARM, 5);
  assert_string_equal(tiny.bound, "launch");
  assert_float_equal(tiny.share, 0.2, 1e-6);
}

static void peak_follows_the_arithmetic(void **state) {
  (void)state;
  assert_int_equal(limit_at(4000, 4000, "split-f16", CACHE_WARM, 10000).peak_gflops, 409600 / 3);
  assert_int_equal(limit_at(4000, 4000, "unknown", CACHE_WARM, 10000).peak_gflops, 25600);
  assert_int_equal(limit_at(4000, 4000, "unknown", CACHE_WARM, 2000).peak_gflops, 409600 / 3);
}

static void a_time_past_the_limit_is_flagged(void **state) {
  (void)state;
  assert_false(limit_at(4000, 4000, "unknown", CACHE_WARM, 1000).impossible);
  assert_true(limit_at(4000, 4000, "unknown", CACHE_WARM, 100).impossible);
  assert_false(limit_at(1, 2000, "fma", CACHE_WARM, 8).impossible);
  assert_true(limit_at(1, 2000, "fma", CACHE_COLD, 8).impossible);
}

static kernel kernels[] = {
    {.name = "mine", .foreign = true, .strategy = &gemmlab_strategy_best},
    {.name = "cublas", .baseline = true, .strategy = &gemmlab_strategy_best},
    {.name = "cublaslt", .baseline = true, .strategy = &gemmlab_strategy_best},
};
static shape shapes[] = {{.m = 64, .n = 64, .k = 64, .calls = 10},
                         {.m = 500, .n = 500, .k = 500, .calls = 1},
                         {.m = 7, .n = 7, .k = 7, .calls = 1000}};
static const sweep three_shapes = {.kernels = {kernels, 3}, .shapes = {shapes, 3}, .type_count = 1};

static result timed(double us) {
  return (result){.metrics = {.bits = 21.5, .launch_us = {1}},
                  .timings = {{.us = {us, 0.99 * us, 1.01 * us, 9}}}};
}

static void verdict_weights_by_calls_against_the_faster_baseline(void **state) {
  (void)state;
  const result cases[][3] = {{timed(2), timed(9), timed(8)},
                             {timed(40), timed(10), timed(11)},
                             {{.status = ROW_SKIPPED, .note = "too odd"}, timed(1), timed(1)}};
  const benchmark benchmark = sweep_benchmark(&three_shapes);
  observer verdict = verdict_create(&three_shapes, &benchmark, CACHE_BIT(CACHE_WARM));
  for (size_t i = 0; i < 3; i++)
    verdict.case_done(verdict.context, i + 1, cases[i], &card);
  char text[4096] = "";
  FILE *stream = fmemopen(text, sizeof text, "w");
  verdict.finish(verdict.context, stream);
  fclose(stream);
  verdict_destroy(&verdict);
  static const char *const expected[] = {"4.00x [3.92, 4.08] faster",
                                         "50.0% of the launch limit",
                                         "0.25x [0.245, 0.255] slower",
                                         "refused: too odd",
                                         "60.0 us   1.50x [1.47, 1.53] faster",
                                         "geometric mean: 1.00x",
                                         "21.5 bits",
                                         "refused 1 of 3"};
  for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
    if (!strstr(text, expected[i]))
      fail_msg("no '%s' in:%s", expected[i], text);
}

static void assert_verdict(const sweep *of, const result *results, const char *words, bool wanted) {
  const benchmark benchmark = sweep_benchmark(of);
  observer verdict = verdict_create(of, &benchmark, CACHE_BIT(CACHE_WARM));
  verdict.case_done(verdict.context, 1, results, &card);
  char text[4096] = "";
  FILE *stream = fmemopen(text, sizeof text, "w");
  verdict.finish(verdict.context, stream);
  fclose(stream);
  verdict_destroy(&verdict);
  if ((strstr(text, words) != NULL) != wanted)
    fail_msg("%s '%s' in:%s", wanted ? "no" : "there is", words, text);
}

static void a_baseline_on_a_crawling_card_voids_the_verdict(void **state) {
  (void)state;
  result results[] = {timed(2), timed(8), timed(9)};
  timing *baseline = &results[1].timings[CACHE_WARM];
  baseline->throttled_samples = 9;
  baseline->rated_mhz = 1980;
  baseline->clock_mhz = 1700;
  assert_verdict(&three_shapes, results, "faster", true);
  baseline->clock_mhz = 345;
  assert_verdict(&three_shapes, results, "faster", false);
  assert_verdict(&three_shapes, results, "DO NOT COUNT: the card's clock fell to 345 MHz", true);
}

static void the_verdict_on_a_file_says_what_was_not_tried(void **state) {
  (void)state;
  const plugin file = {.name = "mine",
                       .selector = "--kernel-file 'my file.cu'",
                       .offer.types = GEMMLAB_ALL_TYPES,
                       .outputs = &(output_types){0}};
  kernel mine = {.name = "mine", .foreign = true, .plugin = &file};
  sweep alone = three_shapes;
  alone.kernels = (kernel_list){&mine, 1};
  const result passed = timed(2);
  assert_verdict(&alone, &passed, "did not try mine on NaN", true);
  assert_verdict(&alone, &passed, "gemmlab check --kernel-file 'my file.cu'", true);
}

static const char *cell(const csv_table *table, size_t row, const char *column) {
  return csv_text(table, row, csv_column(table, column));
}

static void throttled_rows_are_kept_and_no_cell_is_nan(void **state) {
  (void)state;
  result results[] = {
      timed(2), timed(8), {.status = ROW_WRONG, .error = INFINITY, .timings = {{.us = {1, 1, 1, 9}}}}};
  results[0].timings[CACHE_WARM].throttled_samples = 9;
  results[0].timings[CACHE_WARM].throttle_bits = 4;
  results[0].timings[CACHE_WARM].clock_mhz = 700;
  results[1].error = NAN;
  char path[] = P_tmpdir "/gemmlab-rows-XXXXXX";
  close(mkstemp(path));
  const benchmark benchmark = sweep_benchmark(&three_shapes);
  csv_writer *csv = rows_create(path, &benchmark);
  const finished_case done = {&benchmark, &card, 1, benchmark.describe(&three_shapes, 1), results};
  assert_true(rows_write(csv, &done, CACHE_BIT(CACHE_WARM), 1) && csv_finish(csv));
  csv_table *table = csv_read(path, "kernel");
  unlink(path);
  assert_string_equal(cell(table, 0, "status"), "ok");
  assert_string_equal(cell(table, 0, "throttled"), "9");
  assert_string_equal(cell(table, 0, "clock_mhz"), "700");
  assert_string_equal(cell(table, 0, "note"), "the card was throttled (power)");
  assert_string_equal(cell(table, 0, "gflops"), "262.144");
  assert_string_equal(cell(table, 0, "vs_cublas"), "4"); /* the wrong baseline does not count */
  assert_string_equal(cell(table, 1, "error"), "");
  assert_string_equal(cell(table, 2, "error"), "");
  assert_string_equal(cell(table, 2, "time_us"), "");
  csv_free(table);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_tightest_limit_binds),
      cmocka_unit_test(peak_follows_the_arithmetic),
      cmocka_unit_test(a_time_past_the_limit_is_flagged),
      cmocka_unit_test(verdict_weights_by_calls_against_the_faster_baseline),
      cmocka_unit_test(a_baseline_on_a_crawling_card_voids_the_verdict),
      cmocka_unit_test(the_verdict_on_a_file_says_what_was_not_tried),
      cmocka_unit_test(throttled_rows_are_kept_and_no_cell_is_nan),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
