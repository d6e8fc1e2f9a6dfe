/* How a strategy serves a problem that uses features: what it is handed, and what the library does around it.
 * A pure function, so the choice, the plan and the run agree. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The library knows more of its own strategies than their flags say. */
bool gemmlab_is_built_in(const gemmlab_strategy *strategy);

/* One of those that `best` chooses from. */
static inline bool gemmlab_is_tuned(const gemmlab_strategy *strategy) {
  return strategy->estimate && gemmlab_is_built_in(strategy);
}

typedef struct gemmlab_way {
  gemmlab_problem handed; /* uses only features that the strategy takes */
  bool loops;             /* one call for each item */
  bool fuses;             /* the bias and the activation go in the job's epilogue */
  bool second_pass;       /* or they follow the last call */
  const char *refusal;    /* NULL if the fields above hold a way */
} gemmlab_way;

/* For a strategy that has a kernel of its own, and offers the problem's type. */
gemmlab_way gemmlab_way_of(const gemmlab_strategy *strategy, const gemmlab_problem *problem,
                           const gemmlab_card *card);

int64_t gemmlab_way_calls(const gemmlab_way *way, const gemmlab_problem *problem);

/* The whole problem's microseconds, from those of one call. */
double gemmlab_way_us(const gemmlab_way *way, const gemmlab_problem *problem, const gemmlab_card *card,
                      double call_us);

#ifdef __cplusplus
}
#endif
