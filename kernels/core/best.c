/* `best` holds no table of sizes. Each tuned strategy predicts the time of each of its variants from the
 * shape and the card, and the lowest prediction wins. The choice never sees the operands, so it passes over a
 * variant that the worst of them would make too slow. */
#include "core/best.h"
#include "common/type_bits.h"
#include "cost/correction.h"

#include "common/problem.h"
#include "core/way.h"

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
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16 | TYPE_E4M3 | TYPE_I8,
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

static const char *refusal_of(const gemmlab_strategy *strategy, const gemmlab_problem *problem) {
  if (!(strategy->types & GEMMLAB_TYPE_BIT(problem->type)))
    return "it has no kernel for this type";
  if (!(GEMMLAB_BUILT_TYPES & GEMMLAB_TYPE_BIT(problem->type)))
    return "this build leaves the type out (see TYPES in `make help`)";
  return NULL;
}

static double variant_us(const gemmlab_strategy *strategy, int variant, const gemmlab_way *way,
                         const gemmlab_problem *problem, const gemmlab_card *card) {
  const double call_us = gemmlab_corrected_us(strategy, variant, &way->handed, card);
  /* The host has no card, and so no model of what goes on around the calls. */
  return strategy->flags & GEMMLAB_ON_HOST ? call_us : gemmlab_way_us(way, problem, card, call_us);
}

static gemmlab_choice fastest_variant(const gemmlab_strategy *strategy, int wanted,
                                      const gemmlab_problem *problem, const gemmlab_card *card) {
  const gemmlab_way way = gemmlab_way_of(strategy, problem, card);
  if (way.refusal)
    return refused(way.refusal);
  gemmlab_choice fastest = refused("its tiles do not fit this problem on this card");
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
    if (wanted != GEMMLAB_ANY_VARIANT && variant != wanted)
      continue;
    const double estimate_us = strategy->estimate ? variant_us(strategy, variant, &way, problem, card) : 0;
    if (estimate_us < fastest.estimate_us)
      fastest = (gemmlab_choice){.strategy = strategy, .variant = variant, .estimate_us = estimate_us};
  }
  return fastest;
}

bool gemmlab_is_fma(const gemmlab_strategy *strategy) { return strcmp(strategy->arithmetic, "fma") == 0; }

/* Behind its equals, so that a tie goes to the lower rung and the lower variant. */
static size_t insert(gemmlab_choice choices[], size_t count, gemmlab_choice choice) {
  size_t at = count;
  for (; at > 0 && choices[at - 1].estimate_us > choice.estimate_us; at--)
    choices[at] = choices[at - 1];
  choices[at] = choice;
  return count + 1;
}

static void mark_risky(gemmlab_choice choices[], size_t count, const gemmlab_problem *problem,
                       const gemmlab_card *card) {
  size_t by_fma = 0;
  while (by_fma < count && !gemmlab_is_fma(choices[by_fma].strategy))
    by_fma++;
  const double limit_us = by_fma < count ? worst_input_limit_us(choices[by_fma].estimate_us) : INFINITY;
  for (gemmlab_choice *choice = choices; choice < choices + count; choice++) {
    if (!choice->strategy->estimate_fallback)
      continue;
    const gemmlab_way way = gemmlab_way_of(choice->strategy, problem, card);
    const double call_us = choice->strategy->estimate_fallback(&way.handed, card, choice->variant);
    choice->risky = choice->estimate_us + (double)gemmlab_way_calls(&way, problem) * call_us > limit_us;
  }
}

/* With 32 bits or more in C, an epilogue costs them at most a second pass. */
static bool suits_plain_kernels(const gemmlab_problem *problem) {
  const unsigned features = gemmlab_features(problem);
  return features == 0 || (features == GEMMLAB_TAKES_EPILOGUE && gemmlab_c_size(problem) >= sizeof(float));
}

size_t gemmlab_rank(const gemmlab_strategy *best, const gemmlab_problem *problem, const gemmlab_card *card,
                    gemmlab_choice choices[GEMMLAB_MOST_CHOICES]) {
  size_t count = 0;
  for (size_t i = 0; gemmlab_strategy_at(i) && gemmlab_reads_inputs(problem); i++) {
    const gemmlab_strategy *rival = gemmlab_strategy_at(i);
    if (!rival->estimate || refusal_of(rival, problem) ||
        (best == &gemmlab_strategy_best_fma && !gemmlab_is_fma(rival)))
      continue;
    const gemmlab_way way = gemmlab_way_of(rival, problem, card);
    if (way.refusal || (rival->flags & GEMMLAB_NOT_FOR_PLAIN && suits_plain_kernels(&way.handed)))
      continue;
    for (int variant = 0; variant < gemmlab_variant_count(rival) && count < GEMMLAB_MOST_CHOICES; variant++) {
      const double estimate_us = variant_us(rival, variant, &way, problem, card);
      if (estimate_us < INFINITY)
        count = insert(choices, count,
                       (gemmlab_choice){.strategy = rival, .variant = variant, .estimate_us = estimate_us});
    }
  }
  mark_risky(choices, count, problem, card);
  return count;
}

gemmlab_choice gemmlab_choose(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                              const gemmlab_card *card) {
  const char *reason = refusal_of(strategy, problem);
  if (reason)
    return refused(reason);
  if (!gemmlab_reads_inputs(problem) && !(strategy->flags & GEMMLAB_ON_HOST))
    return (gemmlab_choice){.strategy = strategy};
  if (!gemmlab_is_best(strategy))
    return fastest_variant(strategy, variant, problem, card);
  gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
  const size_t count = gemmlab_rank(strategy, problem, card, choices);
  for (size_t i = 0; i < count; i++)
    if (!choices[i].risky)
      return choices[i];
  return refused("no kernel takes this problem on this card");
}
