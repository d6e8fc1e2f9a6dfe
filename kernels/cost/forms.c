/* The forms that all models share; coefficients.h declares them. */
#include "cost/coefficients.h"
#include "cost/rates.h"

#include <math.h>

double gemmlab_overlap(double first, double second, double power) {
  const double longer = first > second ? first : second, shorter = first > second ? second : first;
  return longer == 0 || isinf(longer) ? longer : longer * pow(1 + pow(shorter / longer, power), 1 / power);
}

double gemmlab_kernel_us(const gemmlab_card *card, double start_clocks, double sm_clocks, double memory_us,
                         double power) {
  return FITTED(card, "launch_us") + gemmlab_clocks_to_us(card, start_clocks) +
         gemmlab_overlap(gemmlab_clocks_to_us(card, sm_clocks), memory_us, power);
}
