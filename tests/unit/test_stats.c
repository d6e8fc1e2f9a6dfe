#include "harness/measure/stats.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>

/* The ranks are those of the sign test's tables. */
static void interval_has_the_tabulated_ranks(void **state) {
  (void)state;
  static const int table[][3] = {{1, 1, 1}, {3, 1, 3},   {6, 1, 6},   {8, 1, 8},
                                 {9, 2, 8}, {20, 6, 15}, {50, 18, 33}};
  for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
    const int count = table[i][0];
    double samples[MOST_SAMPLES];
    for (int j = 0; j < count; j++)
      samples[j] = count - j;
    const summary found = summarise(samples, count);
    assert_true(found.median == (count + 1) / 2.0);
    assert_int_equal(found.low, table[i][1]);
    assert_int_equal(found.high, table[i][2]);
  }
}

static void interval_covers_the_median_of_skewed_noise(void **state) {
  (void)state;
  enum { TRIALS = 2000 };
  unsigned short seed[3] = {1, 2, 3};
  for (int count = FEWEST_FOR_INTERVAL; count <= MOST_SAMPLES; count += 3) {
    int covered = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
      double samples[MOST_SAMPLES];
      for (int i = 0; i < count; i++)
        samples[i] = -log(1 - erand48(seed));
      const summary found = summarise(samples, count);
      assert_true(found.low <= found.median && found.median <= found.high);
      covered += found.low <= M_LN2 && M_LN2 <= found.high;
    }
    assert_in_range(covered, 0.935 * TRIALS, 0.995 * TRIALS);
  }
}

static void sampling_stops_when_narrow_or_spent(void **state) {
  (void)state;
  assert_false(has_enough_samples(&(summary){0}, 100, 0));
  assert_false(has_enough_samples(&(summary){100, 100, 100, 8}, 0, 0));
  assert_true(has_enough_samples(&(summary){100, 99.5, 100.5, 9}, 0, 0));
  assert_false(has_enough_samples(&(summary){100, 90, 110, 40}, 0.01, 0));
  assert_true(has_enough_samples(&(summary){100, 90, 110, FEWEST_FOR_INTERVAL}, 0.03, 0));
  assert_false(has_enough_samples(&(summary){100, 90, 110, 2}, 100, 0));
  assert_true(has_enough_samples(&(summary){100, 90, 110, 3}, 100, 0));
  assert_true(has_enough_samples(&(summary){0, 0, 0, MOST_SAMPLES}, 0, 0));
}

static void sampling_goes_on_for_the_time_asked(void **state) {
  (void)state;
  assert_false(has_enough_samples(&(summary){100, 100, 100, 30}, 0.9, 1));
  assert_true(has_enough_samples(&(summary){100, 90, 110, 30}, 1, 1));
  assert_false(has_enough_samples(&(summary){100, 90, 110, 2}, 5, 1));
  assert_true(has_enough_samples(&(summary){100, 90, 110, MOST_SAMPLES}, 0.9, 1));
}

static void standing_follows_the_whole_interval(void **state) {
  (void)state;
  const summary baseline = {100, 99, 101, 9};
  assert_int_equal(standing_of(speed_ratio(&baseline, &(summary){50, 49, 51, 9})), STANDING_FASTER);
  assert_int_equal(standing_of(speed_ratio(&baseline, &(summary){110, 108, 112, 9})), STANDING_SLOWER);
  assert_int_equal(standing_of(speed_ratio(&baseline, &(summary){101, 100.5, 101.5, 9})), STANDING_LEVEL);
  assert_int_equal(standing_of(speed_ratio(&baseline, &(summary){90, 80, 120, 9})), STANDING_INCONCLUSIVE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(interval_has_the_tabulated_ranks),
      cmocka_unit_test(interval_covers_the_median_of_skewed_noise),
      cmocka_unit_test(sampling_stops_when_narrow_or_spent),
      cmocka_unit_test(sampling_goes_on_for_the_time_asked),
      cmocka_unit_test(standing_follows_the_whole_interval),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
