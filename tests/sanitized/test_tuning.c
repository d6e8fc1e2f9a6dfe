/* Tuning files: what `tune` writes, and what the library takes from one. */
#include "bench/tune/winners.h"
#include "core/tuning.h"
#include "harness/base/complain.h"
#include "harness/check/layouts.h"
#include "tests/support/scratch_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const gemmlab_card CARD = {.arch = 80,
                                  .code_arch = 80,
                                  .sm_count = 108,
                                  .threads_per_sm = 2048,
                                  .shared_per_block = 163 << 10,
                                  .shared_per_sm = 164 << 10,
                                  .l2_bytes = 40 << 20,
                                  .clock_ghz = 1.41,
                                  .memory_gb_per_s = 1555};

#define CARD_NAME "sm_80 108 SMs 1410 MHz 40 MiB L2 1555 GB/s built for sm_80"
#define HEADER "type,m,n,k,trans,choice,release,card\n"
#define ROW(choice) "f32,200,300,400,NT," choice "," GEMMLAB_VERSION "," CARD_NAME "\n"

static gemmlab_problem the_problem(void) { return dense_problem(GEMMLAB_F32, 200, 300, 400, false, true); }

static gemmlab_choice_name tuned_name(gemmlab_problem problem, const gemmlab_card *card) {
  gemmlab_choice choice;
  return gemmlab_tuned_choice(&problem, card, &choice) ? gemmlab_name_choice(choice.strategy, choice.variant)
                                                       : (gemmlab_choice_name){"none"};
}

static gemmlab_tuning_counts use_file(const char *path) {
  gemmlab_tuning *tuning;
  assert_int_equal(gemmlab_use_tuning(path, NULL), GEMMLAB_OK);
  assert_int_equal(gemmlab_tuning_read(path, &tuning), GEMMLAB_OK);
  const gemmlab_tuning_counts counts = gemmlab_tuning_count(tuning, &CARD);
  free(tuning);
  return counts;
}

static gemmlab_tuning_counts use_text(const char *text) { return use_file(scratch_file("tuned.csv", text)); }

static void a_row_serves_its_own_problem_and_card_alone(void **state) {
  (void)state;
  assert_int_equal(use_text(HEADER ROW("async_pipeline:2") ROW("async_pipeline:0")).usable, 2);
  gemmlab_problem problem = the_problem();
  problem.alpha = 2;
  assert_string_equal(tuned_name(problem, &CARD).text, "async_pipeline:0");
  gemmlab_problem others[] = {problem, problem, problem, problem};
  others[0].type = GEMMLAB_TF32;
  others[1].ldc++;
  others[2].beta = 1;
  others[3].alpha = 0;
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    assert_string_equal(tuned_name(others[i], &CARD).text, "none");
  gemmlab_card smaller = CARD;
  smaller.sm_count = 56;
  assert_string_equal(tuned_name(problem, &smaller).text, "none");
  assert_int_equal(gemmlab_use_tuning(NULL, NULL), GEMMLAB_OK);
  assert_string_equal(tuned_name(problem, &CARD).text, "none");
}

static void a_row_serves_its_own_features_alone(void **state) {
  (void)state;
  gemmlab_problem batch = the_problem(), layer = the_problem();
  batch.batch = 6, batch.stride_a = 80000, batch.stride_b = 120000, batch.stride_c = 60000;
  layer.bias = true, layer.activation = GEMMLAB_GELU;
  use_text(HEADER ROW("async_pipeline:0"));
  assert_string_equal(tuned_name(batch, &CARD).text, "none");
  assert_string_equal(tuned_name(layer, &CARD).text, "none");

  const gemmlab_tuning_counts counts = use_text(
      "Batch,groups,out_type,epilogue," HEADER
      "1,,f32,," ROW("async_pipeline:0") "6,,,," ROW("async_pipeline:1") ",,,Bias+GELU," ROW("async_pipeline:2") "six,,,," ROW(
          "async_pipeline:3") ",,,tanh," ROW("async_pipeline:3") ",,f16,," ROW("async_pipeline:3") ",4,,," ROW("async_pipeline:3"));
  assert_true(counts.usable == 3 && counts.damaged == 4);
  assert_string_equal(tuned_name(the_problem(), &CARD).text, "async_pipeline:0");
  assert_string_equal(tuned_name(batch, &CARD).text, "async_pipeline:1");
  assert_string_equal(tuned_name(layer, &CARD).text, "async_pipeline:2");
  batch.stride_b = 0, layer.bias = false;
  assert_string_equal(tuned_name(batch, &CARD).text, "none");
  assert_string_equal(tuned_name(layer, &CARD).text, "none");
}

static void a_row_serves_its_own_scaling_alone(void **state) {
  (void)state;
#define ROW_IN(type, variant) type ",200,300,400,NT,mma_8bit:" #variant "," GEMMLAB_VERSION "," CARD_NAME "\n"
  const gemmlab_tuning_counts counts =
      use_text("scaling,out_type," HEADER ",," ROW_IN("e4m3", 0) "Block,bf16," ROW_IN(
          "e4m3", 1) "row,f16," ROW_IN("i8", 2) "block,f16," ROW_IN("i8", 0) "rows,," ROW_IN("e4m3", 2));
  assert_true(counts.usable == 3 && counts.damaged == 2);
  gemmlab_problem problem = dense_problem(GEMMLAB_E4M3, 200, 300, 400, false, true);
  const char *const by_scaling[] = {"mma_8bit:0", "mma_8bit:0", "none", "mma_8bit:1"};
  for (problem.scaling = 0; problem.scaling <= GEMMLAB_SCALING_BLOCK; problem.scaling++)
    assert_string_equal(tuned_name(problem, &CARD).text, by_scaling[problem.scaling]);
  problem.type = GEMMLAB_I8, problem.scaling = GEMMLAB_SCALING_ROW, problem.out_type = GEMMLAB_OUT_F16;
  assert_string_equal(tuned_name(problem, &CARD).text, "mma_8bit:2");
}

static void a_file_from_a_spreadsheet_reads_the_same(void **state) {
  (void)state;
  const char *const texts[] = {
      "\xef\xbb\xbf\"Type\";\"US\";M;N;K;Trans;Card;Choice;Release\r\n;;\r\n\"F32\";1,5;200;300;400;nt;\"" CARD_NAME
      "\";async_pipeline:0;" GEMMLAB_VERSION "\r\n",
      "My winners\r\rtype\tm\tn\tk\ttrans\tchoice\trelease\tcard\rf32\t200\t300\t400\tNT\t async_pipeline:0\t" GEMMLAB_VERSION
      "\t" CARD_NAME};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
    const gemmlab_tuning_counts counts = use_text(texts[i]);
    assert_true(counts.usable == 1 && counts.damaged == 0);
    assert_string_equal(tuned_name(the_problem(), &CARD).text, "async_pipeline:0");
  }
}

static void features_survive_a_spreadsheet(void **state) {
  (void)state;
  gemmlab_problem wide = dense_problem(GEMMLAB_F16, 200, 300, 400, false, true), batch = the_problem();
  batch.batch = 6, batch.stride_a = 80000, batch.stride_b = 120000, batch.stride_c = 60000;
  use_text("Out Type," HEADER "f32,f16,200,300,400,NT,batch_tiled:2," GEMMLAB_VERSION "," CARD_NAME);
  assert_string_equal(tuned_name(wide, &CARD).text, "none");
  wide.out_type = GEMMLAB_OUT_F32;
  assert_string_equal(tuned_name(wide, &CARD).text, "batch_tiled:2");

  assert_int_equal(
      use_text("batch," HEADER "6.0," ROW("batch_tiled:0") "6.000," ROW("batch_tiled:1")).damaged, 1);
  assert_string_equal(tuned_name(batch, &CARD).text, "batch_tiled:0");

  assert_int_equal(use_text("us," HEADER "\"1,5\"," ROW("ASYNC_PIPELINE:0")).usable, 1);
}

static void bad_rows_are_counted_and_not_used(void **state) {
  (void)state;
  const gemmlab_tuning_counts counts = use_text(
      HEADER ROW("async_pipeline:999") ROW("cublas") ROW("best") ROW("wgmma:0") ROW("short_k:0")
          ROW("nothing") ROW("small:-1") "f32,99999999999999999999,300,400,NT,small:0," GEMMLAB_VERSION
                                         "," CARD_NAME "\n"
                                         "f32,200,300,400,NT,async_pipeline:0,0.0.1," CARD_NAME "\n"
                                         "f32,200,300,400,NT,async_pipeline:0," GEMMLAB_VERSION ",sm_75\n"
                                         "f32,200,300,400,NT,async_pipeline:1");
  assert_true(counts.usable == 0 && counts.damaged == 9 && counts.other_release == 1 &&
              counts.other_card == 1);
  assert_string_equal(tuned_name(the_problem(), &CARD).text, "none");
  assert_int_equal(gemmlab_use_tuning("/", NULL), GEMMLAB_INVALID_ARGUMENT);
}

static void a_file_cut_anywhere_gives_its_choice_or_none(void **state) {
  (void)state;
  const char text[] = HEADER ROW("async_pipeline:10");
  for (size_t length = 0; length < sizeof text; length++) {
    char *cut = formatted("%.*s", (int)length, text);
    use_text(cut);
    free(cut);
    assert_string_equal(tuned_name(the_problem(), &CARD).text,
                        length >= sizeof text - 2 ? "async_pipeline:10" : "none");
  }
}

static result timed(const char *choice, double low, double median, double high) {
  result made = {.timings[CACHE_WARM].us = {median, low, high, 8}};
  snprintf(made.choice, sizeof made.choice, "%s", choice);
  return made;
}

static void a_winner_must_be_right_and_beyond_the_noise(void **state) {
  (void)state;
  result results[] = {timed("a", 9.9, 10, 10.1), timed("b", 9, 9.5, 10), timed("c", 1, 1, 1)};
  results[2].status = ROW_WRONG;
  assert_int_equal(winner_of(results, 3, CACHE_WARM), 0);
  results[1] = timed("b", 9.4, 9.5, 9.6);
  assert_int_equal(winner_of(results, 3, CACHE_WARM), 1);
  assert_int_equal(winner_of(results, 3, CACHE_COLD), -1);
}

static void adding_keeps_the_old_rows_in_any_layout(void **state) {
  (void)state;
  const char old[] =
      "choice;type;m;n;k;trans;release;card\nasync_pipeline:2;f32;64;64;64;NN;" GEMMLAB_VERSION ";" CARD_NAME;
  const char *path = scratch_file("old.csv", old);
  const gemmlab_problem problem = the_problem();
  const result winner = timed("async_pipeline:4", 1, 1, 1);
  output_file file;
  assert_true(winners_open(&file, path) &&
              winners_add(&file, &problem, &CARD, CACHE_WARM, &winner, &winner) && output_commit(&file));
  assert_int_equal(use_file(path).usable, 2);
  assert_string_equal(tuned_name(problem, &CARD).text, "async_pipeline:4");
  assert_string_equal(tuned_name(dense_problem(GEMMLAB_F32, 64, 64, 64, false, false), &CARD).text,
                      "async_pipeline:2");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_row_serves_its_own_problem_and_card_alone),
                                     cmocka_unit_test(a_row_serves_its_own_features_alone),
                                     cmocka_unit_test(a_row_serves_its_own_scaling_alone),
                                     cmocka_unit_test(a_file_from_a_spreadsheet_reads_the_same),
                                     cmocka_unit_test(features_survive_a_spreadsheet),
                                     cmocka_unit_test(bad_rows_are_counted_and_not_used),
                                     cmocka_unit_test(a_file_cut_anywhere_gives_its_choice_or_none),
                                     cmocka_unit_test(a_winner_must_be_right_and_beyond_the_noise),
                                     cmocka_unit_test(adding_keeps_the_old_rows_in_any_layout)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
