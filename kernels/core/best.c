/* `best` holds no table of sizes. Each tuned strategy predicts the time of each of its variants from the
 * shape and the card, and the lowest prediction wins. The choice never sees the operands, so it passes over a
 * variant that the worst of them would make too slow. */
#include "core/best.h"
#include "common/type_bits.h"

#include "common/problem.h"

#include <math.h>
#include <string.h>

/* On any input, `best` is to take at most twice cuBLAS's time. That is about `best_fma`'s time and a slower
 * start, and predictions need a margin. */
static double worst_input_limit_us(double best_fma_us) {
  const double slowdown = 1.85, start_us = 3;
  return slowdown * best_fma_us + start_us;
}

const gemmlab_strategy gemmlab_strategy_best = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "best",
    .idea = "the fastest of gemmlab's own kernels for the problem and the card",
    .arithmetic = "varies",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .rung = 810,
};

const gemmlab_strategy gemmlab_strategy_best_fma = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "best_fma",
    .idea = "the fastest of the kernels that use f32 multiply-adds alone",
    .arithmetic = "fma",
    .types = TYPE_F32,
    .rung = 800,
};

static gemmlab_choice refused(const char *reason) {
  return (gemmlab_choice){.estimate_us = INFINITY, .refusal = reason};
}

static gemmlab_choice fastest_variant(const gemmlab_strategy *strategy, int wanted,
                                      const gemmlab_problem *problem, const gemmlab_card *card,
                                      double limit_us) {
  const char *reason = strategy->refuse ? strategy->refuse(problem, card) : NULL;
  if (reason)
    return refused(reason);
  gemmlab_choice fastest = refused("its tiles do not fit this problem on this card");
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
    if (wanted != GEMMLAB_ANY_VARIANT && variant != wanted)
      continue;
    const double estimate_us = strategy->estimate ? strategy->estimate(problem, card, variant) : 0;
    if (estimate_us < fastest.estimate_us &&
        (!strategy->estimate_fallback ||
         estimate_us + strategy->estimate_fallback(problem, card, variant) <= limit_us))
      fastest = (gemmlab_choice){.strategy = strategy, .variant = variant, .estimate_us = estimate_us};
  }
  return fastest;
}

static bool offers(const gemmlab_strategy *strategy, gemmlab_type type) {
  return strategy->types & GEMMLAB_TYPE_BIT(type);
}

static gemmlab_choice fastest_strategy(bool fma_only, const gemmlab_problem *problem,
                                       const gemmlab_card *card, double limit_us) {
  gemmlab_choice fastest = refused("no kernel takes this problem on this card");
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    const gemmlab_strategy *rival = gemmlab_strategy_at(i);
    if (!rival->estimate || !offers(rival, problem->type) ||
        (fma_only && strcmp(rival->arithmetic, "fma") != 0))
      continue;
    const gemmlab_choice choice = fastest_variant(rival, GEMMLAB_ANY_VARIANT, problem, card, limit_us);
    if (choice.estimate_us < fastest.estimate_us)
      fastest = choice;
  }
  return fastest;
}

gemmlab_choice gemmlab_choose(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                              const gemmlab_card *card) {
  if (!offers(strategy, problem->type))
    return refused("it has no kernel for this type");
  if (!(GEMMLAB_BUILT_TYPES & GEMMLAB_TYPE_BIT(problem->type)))
    return refused("this build leaves the type out (see TYPES in `make help`)");
  if (!gemmlab_reads_inputs(problem) && !(strategy->flags & GEMMLAB_ON_HOST))
    return (gemmlab_choice){.strategy = strategy};
  if (strategy != &gemmlab_strategy_best && strategy != &gemmlab_strategy_best_fma)
    return fastest_variant(strategy, variant, problem, card, INFINITY);
  const gemmlab_choice by_fma = fastest_strategy(true, problem, card, INFINITY);
  return strategy == &gemmlab_strategy_best_fma
             ? by_fma
             : fastest_strategy(false, problem, card, worst_input_limit_us(by_fma.estimate_us));
}
