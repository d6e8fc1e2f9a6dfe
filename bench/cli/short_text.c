#include "bench/cli/short_text.h"

#include <math.h>
#include <stdio.h>

static short_text with_unit(double value, int decimals, const char *unit) {
  short_text made = {""};
  if (!isnan(value))
    snprintf(made.text, sizeof made.text, "%.*f%s", decimals, value, unit);
  return made;
}

static int decimals_for_three_digits(double value) { return value < 9.995 ? 2 : value < 99.95 ? 1 : 0; }

short_text number_text(double value) { return with_unit(value, decimals_for_three_digits(value), ""); }

short_text time_text(double us) {
  static const char *const units[] = {" us", " ms", " s"};
  size_t unit = 0;
  for (; unit < 2 && us >= 999.5; unit++)
    us /= 1e3;
  return with_unit(us, decimals_for_three_digits(us), units[unit]);
}

short_text ratio_text(double ratio) {
  short_text made = with_unit(ratio, 2, "x");
  if (ratio < 0.1)
    snprintf(made.text, sizeof made.text, "%.2gx", ratio);
  return made;
}

short_text percent_text(double share) { return with_unit(100 * share, share < 0.0995, "%"); }
