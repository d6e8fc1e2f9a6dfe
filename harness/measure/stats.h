/* Order statistics of timing samples, and the rule for when there are enough. Pure functions. */
#pragma once

#include <stdbool.h>

/* With fewer samples, even the range from the least to the greatest covers the median less than 95% of the
 * time. */
enum { FEWEST_FOR_INTERVAL = 6, MOST_SAMPLES = 64 };

typedef struct summary {
  double median, low, high; /* low to high: the median's 95% interval */
  int samples;
} summary;

/* `count` is at most MOST_SAMPLES. The interval assumes no distribution. */
summary summarise(const double *samples, int count);

/* What the user may ask for beyond the short default sampling; both are 0 by default. */
typedef struct sampling {
  double min_time_s; /* of samples, for each kernel in each mode */
  double sustain_s;  /* of a kernel's own calls, straight before its samples */
} sampling;

/* Whether to stop sampling, after `spent_s` seconds of it and with `least_s` asked for. */
bool has_enough_samples(const summary *so_far, double spent_s, double least_s);

typedef struct ratio {
  double value, low, high;
} ratio;

/* How many times as fast as `baseline` the other is, from the worst ends of both intervals to the best. */
ratio speed_ratio(const summary *baseline, const summary *other);

typedef enum standing { STANDING_FASTER, STANDING_SLOWER, STANDING_LEVEL, STANDING_INCONCLUSIVE } standing;

/* Level if the whole interval is within 3% of 1; else faster or slower if it lies to one side of 1. */
standing standing_of(ratio speed);
const char *standing_name(standing standing);
