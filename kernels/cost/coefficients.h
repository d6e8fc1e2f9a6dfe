/* The cost models' coefficients, by name. coefficients.def lists them with their starting values, and
 * `gemmlab fit` writes a table of fitted values for each family of cards. docs/choice.md has the procedure.
 */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The portable family is every card, or build, without Hopper's instructions. */
typedef enum gemmlab_family { GEMMLAB_HOPPER, GEMMLAB_PORTABLE, GEMMLAB_FAMILY_COUNT } gemmlab_family;

static inline gemmlab_family gemmlab_family_of(const gemmlab_card *card) {
  return card->code_arch == 90 ? GEMMLAB_HOPPER : GEMMLAB_PORTABLE;
}

typedef struct gemmlab_coefficient {
  const char *name;
  double start;                       /* above 0 */
  double value[GEMMLAB_FAMILY_COUNT]; /* fitted, or else `start`; only the fitter changes it */
} gemmlab_coefficient;

/* In the order of their names; NULL past the last. */
gemmlab_coefficient *gemmlab_coefficient_at(size_t index);

/* The value for this card. A name that coefficients.def lacks gives NaN. `found` may be NULL; else it starts
 * as NULL, and saves the search for the name in later calls. */
double gemmlab_fitted(const gemmlab_card *card, const char *name, const gemmlab_coefficient **found);

/* The same for a string literal. */
#define FITTED(card, name)                                                                                   \
  __extension__({                                                                                            \
    static const gemmlab_coefficient *found_here;                                                            \
    gemmlab_fitted(card, "" name, &found_here);                                                              \
  })

/* ---- The forms that all models share ---- */

/* The time of two things that run side by side: the longer one, and somewhat more where they are close. A
 * `power` of 1 adds them, and a large one takes the maximum. */
double gemmlab_overlap(double first, double second, double power);

/* One kernel: the launch, `start_clocks` that nothing hides, and then the busiest SM against the memory. */
double gemmlab_kernel_us(const gemmlab_card *card, double start_clocks, double sm_clocks, double memory_us,
                         double power);

#ifdef __cplusplus
}
#endif
