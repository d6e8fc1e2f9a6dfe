#include "core/way.h"

#include "common/problem.h"
#include "cost/rates.h"
#include "output/pass.h"

#include <math.h>

bool gemmlab_is_built_in(const gemmlab_strategy *strategy) {
  return gemmlab_strategy_find(strategy->name) == strategy;
}

/* Items that share B, and whose rows of A and of C follow on, are one tall product. Their row scales follow
 * on too, but block scales are laid out by m. */
static bool items_stack(const gemmlab_problem *p) {
  return p->stride_b == 0 && !p->trans_a && p->stride_a == p->m * p->lda && p->stride_c == p->m * p->ldc &&
         p->scaling != GEMMLAB_SCALING_BLOCK;
}

static void serve_batch(gemmlab_way *way, const gemmlab_strategy *strategy) {
  gemmlab_problem *handed = &way->handed;
  if (gemmlab_is_tuned(strategy) && items_stack(handed))
    handed->m *= handed->batch;
  else
    way->loops = true;
  handed->batch = handed->stride_a = handed->stride_b = handed->stride_c = 0;
}

static void serve_epilogue(gemmlab_way *way, const gemmlab_strategy *strategy) {
  gemmlab_problem *handed = &way->handed;
  /* ReLU alone gives the same before rounding as after. A baseline does what its users would. */
  const bool may_follow_rounding =
      !(strategy->flags & GEMMLAB_ON_HOST) &&
      (strategy->flags & GEMMLAB_BASELINE || (!handed->bias && handed->activation == GEMMLAB_RELU));
  if (gemmlab_c_size(handed) < sizeof(float) && !may_follow_rounding)
    way->refusal = "it fuses no epilogue in this type, and a second pass would round to 16 bits twice";
  handed->bias = false;
  handed->activation = GEMMLAB_LINEAR;
  way->fuses = strategy->flags & GEMMLAB_FUSES_EPILOGUE && gemmlab_is_built_in(strategy) &&
               gemmlab_type_size(handed->type) == sizeof(float) && !gemmlab_features(handed);
  way->second_pass = !way->fuses;
}

static gemmlab_way way_without(unsigned served, const gemmlab_strategy *strategy,
                               const gemmlab_problem *problem, const gemmlab_card *card) {
  gemmlab_way way = {.handed = gemmlab_canonical(problem)};
  if (served & GEMMLAB_TAKES_BATCH)
    serve_batch(&way, strategy);
  if (served & GEMMLAB_TAKES_EPILOGUE)
    serve_epilogue(&way, strategy);
  if (served & GEMMLAB_TAKES_GROUPS)
    way.refusal = "it takes no groups, and only a run learns their sizes";
  if (served & GEMMLAB_TAKES_OUT_TYPE)
    way.refusal = "it writes C only in the inputs' type";
  if (served & GEMMLAB_TAKES_SCALING)
    way.refusal = "it takes no scales";
  if (!way.refusal && strategy->refuse)
    way.refusal = strategy->refuse(&way.handed, card);
  return way;
}

/* If the strategy turns down a feature that it takes elsewhere, the library serves that too. */
gemmlab_way gemmlab_way_of(const gemmlab_strategy *strategy, const gemmlab_problem *problem,
                           const gemmlab_card *card) {
  static const unsigned also[] = {GEMMLAB_TAKES_EPILOGUE, GEMMLAB_TAKES_BATCH,
                                  GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_BATCH};
  const unsigned used = gemmlab_features(problem), lacked = used & ~strategy->flags;
  const gemmlab_way first = way_without(lacked, strategy, problem, card);
  for (size_t i = 0; first.refusal && i < sizeof also / sizeof *also; i++) {
    if ((used & strategy->flags & also[i]) != also[i])
      continue;
    const gemmlab_way next = way_without(lacked | also[i], strategy, problem, card);
    if (!next.refusal)
      return next;
  }
  return first;
}

int64_t gemmlab_way_calls(const gemmlab_way *way, const gemmlab_problem *problem) {
  return way->loops ? problem->batch : 1;
}

/* One item's estimate may count on its operands staying in L2, which the whole batch's may not. */
static double loop_us(const gemmlab_problem *p, const gemmlab_card *card, double call_us) {
  const double items = (double)p->batch, m = (double)p->m, n = (double)p->n, k = (double)p->k;
  const double inputs = m * k * (p->stride_a ? items : 1) + k * n * (p->stride_b ? items : 1);
  const double bytes =
      inputs * (double)gemmlab_type_size(p->type) + items * m * n * (double)gemmlab_c_size(p);
  return fmax(items * call_us, gemmlab_streaming_us(card, bytes));
}

double gemmlab_way_us(const gemmlab_way *way, const gemmlab_problem *problem, const gemmlab_card *card,
                      double call_us) {
  return (way->loops ? loop_us(problem, card, call_us) : call_us) +
         (way->second_pass ? gemmlab_pass_us(problem, card) : 0);
}
