#include "harness/check/cpu_budget.h"

#include "common/problem.h"
#include "harness/base/clock.h"
#include "harness/base/complain.h"
#include "harness/check/layouts.h"
#include "harness/measure/limit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A slice keeps as much of B as this, since its size decides how often the caches miss. */
#define MOST_SLICE_ELEMENTS (INT64_C(1) << 22)
/* A shorter slice would measure the cost of starting a call, not its rate. */
#define TELLING_SHARE_OF_BUDGET 0.1
/* In every type, a value of modest size. */
enum { FILLER_BYTE = 0x3C };

static void *filled(int64_t elements, gemmlab_type type) {
  const size_t bytes = (size_t)elements * gemmlab_type_size(type);
  return memset(must_have(malloc(bytes)), FILLER_BYTE, bytes);
}

/* 0 if the strategy refuses the slice. */
static double slice_seconds(const gemmlab_strategy *strategy, const gemmlab_problem *slice, const void *b) {
  gemmlab_plan *plan;
  if (gemmlab_plan_create_with(&plan, strategy, GEMMLAB_ANY_VARIANT, slice) != GEMMLAB_OK)
    return 0;
  void *a = filled(slice->m * slice->k, slice->type), *c = filled(slice->m * slice->n, gemmlab_c_type(slice));
  const double start_s = monotonic_s();
  gemmlab_plan_run(plan, &(gemmlab_operands){.a = a, .b = b, .c = c}, NULL);
  const double seconds = monotonic_s() - start_s;
  gemmlab_plan_destroy(plan);
  free(c);
  free(a);
  return seconds;
}

/* More rows run at a better rate, so the slice grows until the whole fits or its time is long enough. */
static double predict_seconds(const gemmlab_strategy *strategy, const gemmlab_problem *p, double budget_s) {
  int64_t n = p->n, k = p->k;
  while (n > MOST_SLICE_ELEMENTS / k)
    *(n > k ? &n : &k) /= 2;
  void *b = filled(n * k, p->type);
  double predicted_s = INFINITY, slice_s = 0;
  for (int64_t rows = 1; predicted_s > budget_s && slice_s <= TELLING_SHARE_OF_BUDGET * budget_s; rows *= 4) {
    const gemmlab_problem slice =
        dense_problem(p->type, rows < p->m ? rows : p->m, n, k, p->trans_a, p->trans_b);
    /* Twice, since the first call may wait for threads to wake. */
    slice_s = fmin(slice_seconds(strategy, &slice, b), slice_seconds(strategy, &slice, b));
    predicted_s = slice_s * problem_operations(p) / problem_operations(&slice);
    if (slice.m == p->m)
      break;
  }
  free(b);
  return predicted_s;
}

bool fits_cpu_budget(const gemmlab_strategy *strategy, const gemmlab_problem *problem, double budget_s,
                     result *result) {
  const double predicted_s = predict_seconds(strategy, problem, budget_s);
  return predicted_s <= budget_s ||
         result_fail(result, ROW_SKIPPED,
                     "a call would take about %.*f s, over the time budget of %g s (see --cpu-budget)",
                     predicted_s < 1 ? 2 : 0, predicted_s, budget_s);
}
