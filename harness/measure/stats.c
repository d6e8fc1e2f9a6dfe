#include "harness/measure/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TAIL_PROBABILITY 0.025
#define WANTED_HALF_WIDTH 0.01
#define LEVEL_WITHIN 1.03

/* Sampling stops at the first row that holds. Short budgets keep the card below its power limit. */
static const struct {
  int samples;
  double spent_s, half_width;
} stopping_rules[] = {
    {9, 0, WANTED_HALF_WIDTH},
    {FEWEST_FOR_INTERVAL, 0.02, INFINITY},
    {3, 0.25, INFINITY},
    {MOST_SAMPLES, 0, INFINITY},
};

static int ascending(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* How many samples may be left out at each end. The number that fall below the true median is binomial. */
static int outside_interval(int count) {
  double exactly = ldexp(1, -count), at_most = exactly;
  for (int outside = 0;; outside++) {
    exactly *= (double)(count - outside) / (outside + 1);
    at_most += exactly;
    if (at_most > TAIL_PROBABILITY)
      return outside;
  }
}

summary summarise(const double *samples, int count) {
  if (count == 0)
    return (summary){0};
  double sorted[MOST_SAMPLES];
  memcpy(sorted, samples, (size_t)count * sizeof *samples);
  qsort(sorted, (size_t)count, sizeof *sorted, ascending);
  const int outside = outside_interval(count);
  return (summary){.median = (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                   .low = sorted[outside],
                   .high = sorted[count - 1 - outside],
                   .samples = count};
}

bool has_enough_samples(const summary *so_far, double spent_s, double least_s) {
  if (spent_s < least_s && so_far->samples < MOST_SAMPLES)
    return false;
  const double half_width =
      so_far->median > 0 ? (so_far->high - so_far->low) / (2 * so_far->median) : INFINITY;
  for (size_t i = 0; i < sizeof stopping_rules / sizeof *stopping_rules; i++)
    if (so_far->samples >= stopping_rules[i].samples && spent_s >= stopping_rules[i].spent_s &&
        half_width <= stopping_rules[i].half_width)
      return true;
  return false;
}

ratio speed_ratio(const summary *baseline, const summary *other) {
  return (ratio){baseline->median / other->median, baseline->low / other->high, baseline->high / other->low};
}

standing standing_of(ratio speed) {
  if (speed.low >= 1 / LEVEL_WITHIN && speed.high <= LEVEL_WITHIN)
    return STANDING_LEVEL;
  if (speed.low > 1)
    return STANDING_FASTER;
  return speed.high < 1 ? STANDING_SLOWER : STANDING_INCONCLUSIVE;
}

const char *standing_name(standing standing) {
  static const char *const names[] = {[STANDING_FASTER] = "faster",
                                      [STANDING_SLOWER] = "slower",
                                      [STANDING_LEVEL] = "level",
                                      [STANDING_INCONCLUSIVE] = "inconclusive"};
  return names[standing];
}
