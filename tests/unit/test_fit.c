/* The fitter, on times made up from the models themselves with some coefficients changed. */
#include "bench/fit/corrections.h"
#include "bench/fit/least_squares.h"
#include "bench/fit/random_problems.h"
#include "cost/correction.h"
#include "harness/base/complain.h"
#include "tests/support/scratch_file.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const gemmlab_card CARD = {.arch = 90,
                                  .code_arch = 90,
                                  .sm_count = 132,
                                  .threads_per_sm = 2048,
                                  .shared_per_block = 227 << 10,
                                  .shared_per_sm = 228 << 10,
                                  .l2_bytes = 50 << 20,
                                  .clock_ghz = 1.98,
                                  .memory_gb_per_s = 3352};

static gemmlab_coefficient *named(const char *name) {
  size_t index = 0;
  while (strcmp(gemmlab_coefficient_at(index)->name, name) != 0)
    index++;
  return gemmlab_coefficient_at(index);
}

/* A misspelt name gives NaN, and the variant would silently never be chosen. */
static void every_model_finds_its_coefficients(void **state) {
  (void)state;
  for (size_t i = 0; gemmlab_coefficient_at(i); i++) {
    assert_true(gemmlab_coefficient_at(i)->start > 0);
    assert_true(i == 0 || strcmp(gemmlab_coefficient_at(i - 1)->name, gemmlab_coefficient_at(i)->name) < 0);
  }
  for (int index = 0; index < 1200; index++) {
    const gemmlab_problem problem =
        random_problem(7, (gemmlab_type)(index % GEMMLAB_TYPE_COUNT), index / GEMMLAB_TYPE_COUNT);
    for (size_t i = 0; gemmlab_strategy_at(i); i++) {
      const gemmlab_strategy *strategy = gemmlab_strategy_at(i);
      if (!strategy->estimate || !(strategy->types & GEMMLAB_TYPE_BIT(problem.type)) ||
          (strategy->refuse && strategy->refuse(&problem, &CARD)))
        continue;
      for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++)
        assert_true(strategy->estimate(&problem, &CARD, variant) > 0);
    }
  }
}

static const char *write_made_up_times(void) {
  csv_writer *csv = measurements_create(scratch_path("times.csv"));
  measurements_put_card(csv, "made up", &CARD);
  for (int index = 0; index < 300; index++) {
    gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
    measured_variant variants[12];
    measured_problem measured = {.problem = random_problem(1, GEMMLAB_F64, index), .variants = variants};
    const size_t count = gemmlab_rank(&gemmlab_strategy_best, &measured.problem, &CARD, choices);
    for (const gemmlab_choice *at = choices; at < choices + count && measured.count < 12; at++)
      variants[measured.count++] = (measured_variant){at->strategy, at->variant, at->estimate_us};
    assert_true(measurements_write_row(csv, &measured));
  }
  assert_true(csv_finish(csv));
  return scratch_path("times.csv");
}

static double mean_error(const measurements *all) {
  double sum = 0, count = 0;
  for (const measured_problem *at = all->problems; at < all->problems + all->count; at++)
    for (const measured_variant *one = at->variants; one < at->variants + at->count; one++, count++)
      sum += fabs(
          log(gemmlab_choose(one->strategy, one->variant, &at->problem, &at->card).estimate_us / one->us));
  return sum / count;
}

static void reset(void) {
  gemmlab_corrections[GEMMLAB_HOPPER].count = 0;
  for (size_t i = 0; gemmlab_coefficient_at(i); i++)
    gemmlab_coefficient_at(i)->value[GEMMLAB_HOPPER] = gemmlab_coefficient_at(i)->start;
}

static void the_fit_finds_a_changed_coefficient(void **state) {
  (void)state;
  reset();
  gemmlab_coefficient *changed = named("mma.per_wave");
  const double portable = changed->value[GEMMLAB_PORTABLE];
  changed->value[GEMMLAB_HOPPER] *= 2;
  named("direct.step_latency")->value[GEMMLAB_HOPPER] *= 1.5;
  measurements all = {0};
  assert_true(measurements_read(write_made_up_times(), &all));
  assert_int_equal(all.count, 300);
  assert_true(mean_error(&all) < 0.002); /* the file's rounding */
  reset();
  const double before = mean_error(&all);
  fit_coefficients(&all);
  assert_true(before > 0.03 && mean_error(&all) < before / 4);
  assert_true(changed->value[GEMMLAB_HOPPER] > 1.3 * changed->start);
  assert_true(changed->value[GEMMLAB_PORTABLE] == portable);
  measurements_free(&all);
}

/* No coefficient can make one variant slower only with a transposed B. */
static void corrections_learn_what_no_coefficient_can(void **state) {
  (void)state;
  reset();
  measurements all = {0};
  assert_true(measurements_read(write_made_up_times(), &all));
  for (measured_problem *at = all.problems; at < all.problems + all.count; at++)
    for (measured_variant *one = at->variants; one < at->variants + at->count; one++)
      one->us *= one->variant % 2 && at->problem.trans_b ? 1.4 : 1;
  const double before = mean_error(&all);
  fit_corrections(&all);
  assert_true(mean_error(&all) < 0.8 * before);
  measurements_free(&all);
}

#define HEADER                                                                                               \
  "type,m,n,k,trans,beta,times_us,arch,code_arch,sm_count,threads_per_sm,shared_per_block,shared_per_sm,l2_bytes,clock_ghz,memory_gb_per_s\n"
#define ROW(times) "f32,16,16,16,NN,0," times ",,,,,,,,,\n"
#define FIRST_ROW(code_arch)                                                                                 \
  "f32,32,32,32,NN,0,small 0=1,90," code_arch ",132,2048,232448,233472,62914560,1.98,4814\n"

/* The number of times read, or -1 if the file is refused. */
static int times_in(const char *text) {
  measurements all = {0};
  int count = measurements_read(scratch_file("saved.csv", text), &all) ? 0 : -1;
  for (size_t i = 0; count >= 0 && i < all.count; i++) {
    assert_int_equal(all.problems[i].card.sm_count, 132);
    count += (int)all.problems[i].count;
  }
  measurements_free(&all);
  return count;
}

static void a_file_may_be_sorted_or_joined_but_is_of_one_card(void **state) {
  (void)state;
  assert_int_equal(times_in(HEADER ROW("small 0=1") FIRST_ROW("90")), 2);
  assert_int_equal(times_in(HEADER FIRST_ROW("90") HEADER FIRST_ROW("90")), 2);
  assert_int_equal(times_in(HEADER FIRST_ROW("90") HEADER FIRST_ROW("80")), -1);
  assert_non_null(strstr(last_complaint(), "saved.csv:4"));
  assert_int_equal(times_in(HEADER ROW("small 0=1")), -1);
  assert_non_null(strstr(last_complaint(), "no row describes the card"));
}

static void no_time_is_lost_to_blanks_or_letter_case(void **state) {
  (void)state;
  assert_int_equal(times_in(HEADER FIRST_ROW("90") ROW("Small\u00a00=1  1=2\tSLICED_K 0=3")), 4);
  assert_int_equal(times_in(HEADER FIRST_ROW("90") ROW("#NAME?")), -1);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(every_model_finds_its_coefficients),
                                     cmocka_unit_test(the_fit_finds_a_changed_coefficient),
                                     cmocka_unit_test(corrections_learn_what_no_coefficient_can),
                                     cmocka_unit_test(a_file_may_be_sorted_or_joined_but_is_of_one_card),
                                     cmocka_unit_test(no_time_is_lost_to_blanks_or_letter_case)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
