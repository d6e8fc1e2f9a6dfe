/* Which kernel runs a problem: a pure function of the problem and the card. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* These two have no kernel of their own: gemmlab_choose replaces them with a strategy that has. */
extern const gemmlab_strategy gemmlab_strategy_best, gemmlab_strategy_best_fma;

typedef struct gemmlab_choice {
  const gemmlab_strategy *strategy;
  int variant;
  double estimate_us;
  const char *refusal; /* NULL if the fields above hold a choice */
} gemmlab_choice;

/* Resolves a strategy and a variant, or GEMMLAB_ANY_VARIANT, to the kernel with the lowest estimate. */
gemmlab_choice gemmlab_choose(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                              const gemmlab_card *card);

static inline int gemmlab_variant_count(const gemmlab_strategy *strategy) {
  return strategy->variants > 1 ? strategy->variants : 1;
}

#ifdef __cplusplus
}
#endif
