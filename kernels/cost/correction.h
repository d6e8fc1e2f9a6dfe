/* What a model's form misses, learnt from measurements: a factor on each variant's estimate, whose logarithm
 * is linear in a few traits of the problem. The weights are in the fitted tables, beside the coefficients. */
#pragma once

#include "cost/coefficients.h"

enum { GEMMLAB_TRAITS = 27 };

/* Each is of the order of 1, and stops growing where the fitted shapes end. `model_us` is the estimate so
 * far. */
void gemmlab_traits(const gemmlab_problem *problem, const gemmlab_card *card, double model_us,
                    float traits[GEMMLAB_TRAITS]);

typedef struct gemmlab_correction {
  const char *strategy;
  gemmlab_type type;
  int variant;                   /* GEMMLAB_ANY_VARIANT serves those with no row of their own */
  short weights[GEMMLAB_TRAITS]; /* in thousandths */
} gemmlab_correction;

/* f16 and bf16 run the same code, and share their rows. */
static inline gemmlab_type gemmlab_correction_type(gemmlab_type type) {
  return type == GEMMLAB_BF16 ? GEMMLAB_F16 : type;
}

/* The order of a table's rows, for qsort. */
int gemmlab_compare_corrections(const void *left, const void *right);

typedef struct gemmlab_correction_table {
  const gemmlab_correction *rows;
  size_t count;
} gemmlab_correction_table;

/* Only the fitter changes these. */
extern gemmlab_correction_table gemmlab_corrections[GEMMLAB_FAMILY_COUNT];

/* The strategy's own `estimate`, corrected. */
double gemmlab_corrected_us(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                            const gemmlab_card *card);
