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
  bool risky;          /* the worst input would make it too slow, so `best` passes over it */
  const char *refusal; /* NULL if the fields above hold a choice */
} gemmlab_choice;

/* Resolves a strategy and a variant, or GEMMLAB_ANY_VARIANT, to the kernel with the lowest estimate. */
gemmlab_choice gemmlab_choose(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                              const gemmlab_card *card);

/* Whether `best_fma` may choose it. */
bool gemmlab_is_fma(const gemmlab_strategy *strategy);

enum { GEMMLAB_MOST_CHOICES = 512 };

/* Every variant that takes the problem, of the strategies that `best` or `best_fma` chooses from, with the
 * lowest estimate first. Returns how many. */
size_t gemmlab_rank(const gemmlab_strategy *best, const gemmlab_problem *problem, const gemmlab_card *card,
                    gemmlab_choice choices[GEMMLAB_MOST_CHOICES]);

static inline bool gemmlab_is_best(const gemmlab_strategy *strategy) {
  return strategy == &gemmlab_strategy_best || strategy == &gemmlab_strategy_best_fma;
}

/* "wgmma:3", or the strategy's name alone if it has one variant. */
typedef struct gemmlab_choice_name {
  char text[128];
} gemmlab_choice_name;
gemmlab_choice_name gemmlab_name_choice(const gemmlab_strategy *strategy, int variant);

/* The built-in strategy of "NAME" or "NAME:N", or NULL. Sets `variant` to N, or to GEMMLAB_ANY_VARIANT. */
const gemmlab_strategy *gemmlab_find_choice(const char *name, int *variant);

static inline int gemmlab_variant_count(const gemmlab_strategy *strategy) {
  return strategy->variants > 1 ? strategy->variants : 1;
}

#ifdef __cplusplus
}
#endif
