/* What a run prints, on made-up results. */
#include "bench/cli/table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { OWN, BEST, CUBLAS, KERNEL_COUNT };

static const kernel KERNELS[KERNEL_COUNT] = {[OWN] = {.name = "async_pipeline"},
                                             [BEST] = {.name = "best"},
                                             [CUBLAS] = {.name = "cublas", .baseline = true}};

/* Case i takes cuBLAS 10 (i + 1) us. `best` takes half of that, but twice that in case 0. */
typedef struct made_up_run {
  size_t types, shapes;
  bool is_list, details;
  int clock_mhz;
  const char *columns;
} made_up_run;

static case_info describe(const void *context, size_t index) {
  static const char *const names[] = {"model.layers.self_attn.query_key_value.weight", "mlp up",
                                      "logits\033[2J"};
  const made_up_run *run = context;
  const size_t shape = index % run->shapes;
  case_info info = {.work = 1e9,
                    .name = run->is_list && shape < 3 ? names[shape] : NULL,
                    .calls = !run->is_list ? 0
                             : shape == 1  ? 10
                                           : 1};
  snprintf(info.group, sizeof info.group, "%s", gemmlab_type_name((gemmlab_type)(index / run->shapes)));
  snprintf(info.label, sizeof info.label, "%zux14336x4096:NT", shape + 1);
  return info;
}

static double limit_share(const void *context, size_t index, const result *result, cache_mode mode,
                          const machine *machine) {
  (void)context, (void)index, (void)mode, (void)machine;
  return strcmp(result->choice, "cublas") == 0 ? 0.42 : 0.84;
}

static result timed(const made_up_run *run, double us, const char *choice) {
  result made = {.error = 1e-7};
  snprintf(made.choice, sizeof made.choice, "%s", choice);
  made.timings[CACHE_WARM] = made.timings[CACHE_COLD] = (timing){.us = {us, us, us, 9},
                                                                 .clock_mhz = run->clock_mhz,
                                                                 .rated_mhz = 1980,
                                                                 .throttled_samples = run->clock_mhz > 0};
  return made;
}

/* Valid until the next call. */
static const char *printed(made_up_run run) {
  static char *text;
  size_t length;
  free(text);
  setenv("COLUMNS", run.columns ? run.columns : "200", 1);
  setenv("LINES", "24", 1);
  FILE *under = open_memstream(&text, &length);
  const screen screen = screen_open(under);
  const machine machine = {.has_gpu = true, .device = "Test Card"};
  const benchmark benchmark = {.context = &run,
                               .kernels = KERNELS,
                               .kernel_count = KERNEL_COUNT,
                               .case_count = run.types * run.shapes,
                               .describe = describe,
                               .rate_heading = "GFLOP/s",
                               .baseline_name = "cuBLAS",
                               .limit_share = limit_share};
  table *table =
      table_create(&screen, &benchmark, &machine, CACHE_BIT(CACHE_WARM) | CACHE_BIT(CACHE_COLD), run.details);
  for (size_t index = 0; index < benchmark.case_count; index++) {
    const double cublas_us = 10.0 * (double)(index % run.shapes + 1),
                 best_us = index % run.shapes ? cublas_us / 2 : 2 * cublas_us;
    const result results[KERNEL_COUNT] = {[OWN] = timed(&run, 0.99 * best_us, "async_pipeline:1"),
                                          [BEST] = timed(&run, best_us, "async_pipeline:1"),
                                          [CUBLAS] = timed(&run, cublas_us, "cublas")};
    table_add(table, &(finished_case){&benchmark, &machine, index, describe(&run, index), results});
  }
  table_finish(table);
  fclose(screen.stream);
  fclose(under);
  return text;
}

/* Any run of spaces and line breaks counts as one space. */
static bool says(const char *text, const char *words) {
  char *plain = calloc(strlen(text) + 1, 1), *end = plain;
  for (; *text; text++)
    if (!strchr(" \n", *text) || (end > plain && end[-1] != ' '))
      *end++ = (char)(*text == '\n' ? ' ' : *text);
  const bool found = strstr(plain, words);
  free(plain);
  return found;
}

static size_t line_count(const char *text) {
  size_t count = 0;
  for (; *text; text++)
    count += *text == '\n';
  return count;
}

static size_t widest_line(const char *text) {
  size_t widest = 0;
  for (size_t width; *text; text += width + 1) {
    width = strcspn(text, "\n");
    widest = width > widest ? width : widest;
  }
  return widest;
}

static void a_list_leads_with_its_costliest_products_and_ends_with_a_sentence(void **state) {
  (void)state;
  const char *text = printed((made_up_run){1, 3, .is_list = true});
  assert_true(says(text, "saves mlp up 2x14336x4096:NT 10 200 us 83% 42% best async_pipeline:1 100 us "
                         "logits?[2J 3x14336x4096:NT 1 30.0 us 12% 42% best async_pipeline:1 15.0 us"));
  assert_true(says(text, "value.weight 1x14336x4096:NT 1 10.0 us 4.2% 42% cublas In all"));
  assert_true(
      says(text, "3 products take 240 us on cuBLAS; the fastest strategy for each would save 115 us (48%)"));
  assert_true(says(text, "best runs at 1.78x of cuBLAS's speed; its lowest is 0.50x, on model.layers"));
  assert_false(says(text, "GFLOP/s"));
}

static void a_long_list_fits_the_screen_and_still_names_its_worst_shape(void **state) {
  (void)state;
  const char *text = printed((made_up_run){1, 35, .is_list = true, .columns = "80"});
  assert_in_range(line_count(text), 15, 24);
  assert_true(says(text, " more "));
  assert_true(says(text, "its lowest is 0.50x, on model.layers"));
  assert_false(says(printed((made_up_run){1, 35, .is_list = true, .details = true}), " more "));
}

static void types_that_run_the_same_list_are_not_added_up(void **state) {
  (void)state;
  const char *text = printed((made_up_run){2, 3, .is_list = true});
  assert_true(says(text, "3 products take 240 us"));
  assert_true(says(text, "f64 warm 240 us 115 us 1.78x"));
}

static void a_long_run_has_a_line_a_case_and_a_short_summary(void **state) {
  (void)state;
  const char *text = printed((made_up_run){6, 10, .columns = "80"});
  assert_in_range(line_count(text), 60, 60 + 24);
  assert_in_range(line_count(strstr(text, "Summary")), 12, 16);
  assert_true(says(text, "f32 warm 10 1.74x 0.50x 1x14336x4096:NT 2.00x"));
  assert_in_range(line_count(printed((made_up_run){6, 10, .details = true})), 60 * (KERNEL_COUNT + 2), 1000);
}

static void best_is_the_winner_wherever_it_runs_the_winning_kernel(void **state) {
  (void)state;
  const char *winners = strstr(printed((made_up_run){1, .shapes = 2}), "Winners");
  assert_true(says(winners, "1x14336x4096:NT warm: cublas 10.0 us 1.00x"));
  assert_true(says(winners, "2x14336x4096:NT warm: best 10.0 us 2.00x"));
}

static void no_line_is_wider_than_the_terminal(void **state) {
  (void)state;
  const made_up_run runs[] = {
      {1, .shapes = 2}, {6, .shapes = 10}, {2, 35, .is_list = true}, {1, 3, true, true, .clock_mhz = 345}};
  const char *const widths[] = {"20", "40", "72", "80", "100"};
  for (size_t i = 0; i < sizeof runs / sizeof *runs; i++)
    for (size_t j = 0; j < sizeof widths / sizeof *widths; j++) {
      made_up_run run = runs[i];
      run.columns = widths[j];
      assert_in_range(widest_line(printed(run)), 1, strtol(widths[j], NULL, 10));
    }
}

static void a_broken_command_can_still_be_pasted(void **state) {
  (void)state;
  char *text;
  size_t length;
  setenv("COLUMNS", "30", 1);
  FILE *under = open_memstream(&text, &length), *stream = screen_open(under).stream;
  fputs("It crashed, and here is how. Rerun: gemmlab run --kernels best --types f32\n", stream);
  fclose(stream);
  fclose(under);
  assert_string_equal(text,
                      "It crashed, and here is how.\nRerun: gemmlab run --kernels \\\nbest --types f32\n");
  free(text);
}

static void a_card_at_a_low_clock_voids_the_figures_and_mild_throttling_does_not(void **state) {
  (void)state;
  for (int is_list = 0; is_list < 2; is_list++) {
    const char *text = printed((made_up_run){1, 2, is_list, .clock_mhz = 345});
    assert_true(says(text, "THESE FIGURES DO NOT COUNT"));
    assert_true(says(text, "as low as 345 MHz, of its usual 1980"));
    assert_true(says(text, "this time does not count"));
    text = printed((made_up_run){1, 2, is_list, .clock_mhz = 1700});
    assert_true(says(text, "the card was throttled"));
    assert_null(strcasestr(text, "not count"));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_list_leads_with_its_costliest_products_and_ends_with_a_sentence),
      cmocka_unit_test(a_long_list_fits_the_screen_and_still_names_its_worst_shape),
      cmocka_unit_test(types_that_run_the_same_list_are_not_added_up),
      cmocka_unit_test(a_long_run_has_a_line_a_case_and_a_short_summary),
      cmocka_unit_test(best_is_the_winner_wherever_it_runs_the_winning_kernel),
      cmocka_unit_test(no_line_is_wider_than_the_terminal),
      cmocka_unit_test(a_broken_command_can_still_be_pasted),
      cmocka_unit_test(a_card_at_a_low_clock_voids_the_figures_and_mild_throttling_does_not),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
