#include "harness/results/slowdown.h"

#include <math.h>

/* Times that agree to the last digit show a coarse clock, not a perfect measurement. */
#define SMALLEST_SPREAD 0.0005

typedef struct moments {
  double mean, least, squares;
} moments;

static moments moments_of(const double *values, int count) {
  moments moments = {.least = INFINITY};
  for (int i = 0; i < count; i++) {
    moments.mean += values[i] / count;
    moments.least = fmin(moments.least, values[i]);
  }
  for (int i = 0; i < count; i++)
    moments.squares += (values[i] - moments.mean) * (values[i] - moments.mean);
  return moments;
}

/* For even degrees the distribution is a finite series: Abramowitz and Stegun, 26.7.4. */
double student_tail(double t, int degrees) {
  const double cosine_squared = degrees / (degrees + t * t);
  double term = 1, series = 1;
  for (int i = 2; i < degrees; i += 2) {
    term *= cosine_squared * (i - 1) / i;
    series += term;
  }
  return fmax(0, (1 - series * t / sqrt(degrees + t * t)) / 2);
}

static int degrees_of(const slowdown *slowdown) { return 2 * slowdown->count - 2; }

static double standard_error(const slowdown *slowdown) {
  return slowdown->spread * sqrt(2.0 / slowdown->count);
}

slowdown slowdown_between(const double *base, const double *new, int count) {
  const moments before = moments_of(base, count), after = moments_of(new, count);
  slowdown slowdown = {.mean = after.mean - before.mean, .count = count};
  slowdown.least = fmin(slowdown.mean, after.least - before.least);
  slowdown.spread = fmax(SMALLEST_SPREAD, sqrt((before.squares + after.squares) / degrees_of(&slowdown)));
  slowdown.p = student_tail(slowdown.mean / standard_error(&slowdown), degrees_of(&slowdown));
  return slowdown;
}

double slowdown_margin(const slowdown *slowdown) {
  double low = 0, high = 8;
  while (high - low > 1e-6) {
    const double middle = (low + high) / 2;
    *(student_tail(middle, degrees_of(slowdown)) > 0.025 ? &low : &high) = middle;
  }
  return high * standard_error(slowdown);
}
