/* The loss has two parts. One is the estimates' errors, above all of the variants near the top, and with most
 * of what a problem's variants share forgiven, since that changes no choice. The other is the time that
 * `best` would lose, made smooth by letting it choose at random among the variants with nearly the lowest
 * estimate. */
#include "bench/fit/loss.h"

#include "harness/base/complain.h"
#include "harness/workload/shapes.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLOSENESS 0.2 /* a variant's weight falls by a factor of e with each such step behind the fastest */
#define LEAST_WEIGHT 0.2 /* keeps the slow ones predicted as slow */
#define OUTLIER 0.07     /* larger errors count linearly: the models' forms cannot follow them */
#define BLUR 0.025       /* estimates that differ by about this much are chosen alike */
#define CHOICE_WEIGHT 0.03
/* People gate on the default squares, so a new fit should not give up a few percent there to gain elsewhere.
 */
#define DEFAULT_SQUARE_FACTOR 20

static bool is_default_square(const gemmlab_problem *problem) {
  char side[24];
  snprintf(side, sizeof side, ",%" PRId64 ",", problem->m);
  return problem->m == problem->n && problem->n == problem->k && !problem->trans_a && !problem->trans_b &&
         strstr("," DEFAULT_SIZES ",", side);
}

static void add_contest(fit_rows *rows, const measured_problem *of, bool only_fma) {
  const size_t first = rows->count;
  const double choice_weight = CHOICE_WEIGHT * (is_default_square(&of->problem) ? DEFAULT_SQUARE_FACTOR : 1);
  double fastest = INFINITY, sum = 0;
  for (const measured_variant *at = of->variants; at < of->variants + of->count; at++) {
    if (only_fma && !gemmlab_is_fma(at->strategy))
      continue;
    rows->items = with_room(rows->items, rows->count, sizeof *rows->items);
    rows->items[rows->count++] = (fit_row){.of = of, .measured = at};
    fastest = fmin(fastest, at->us);
  }
  for (fit_row *row = rows->items + first; row < rows->items + rows->count; row++) {
    row->rivals = rows->count - first;
    row->choice_weight = choice_weight;
    row->behind = log(row->measured->us / fastest);
    sum += row->weight = LEAST_WEIGHT + exp(-row->behind / CLOSENESS);
  }
  for (size_t i = first; i < rows->count; i++)
    rows->items[i].weight /= sum;
}

static bool best_fma_differs(const measured_problem *of) {
  for (const measured_variant *at = of->variants; at < of->variants + of->count; at++)
    if (gemmlab_is_fma(at->strategy) && at->us == fastest_us(of))
      return false;
  return of->problem.type == GEMMLAB_F32;
}

fit_rows rows_of(const measurements *all) {
  fit_rows rows = {0};
  for (const measured_problem *at = all->problems; at < all->problems + all->count; at++) {
    add_contest(&rows, at, false);
    if (best_fma_differs(at))
      add_contest(&rows, at, true);
  }
  return rows;
}

/* Bounded, since a wild step may make an estimate negative or infinite. */
double model_error(const fit_row *row) {
  const double us =
      row->measured->strategy->estimate(&row->of->problem, &row->of->card, row->measured->variant);
  return us > 0 ? fmin(log(us / row->measured->us), 10) : 10;
}

static double error_loss(fit_row *rows, size_t count) {
  double mean = 0, loss = 0, all_gradients = 0;
  for (size_t i = 0; i < count; i++)
    mean += rows[i].weight * rows[i].error;
  for (fit_row *row = rows; row < rows + count; row++) {
    const double error = row->error - FORGIVEN * mean, size = sqrt(error * error + OUTLIER * OUTLIER);
    loss += row->weight * OUTLIER * (size - OUTLIER);
    row->curvature = row->weight * OUTLIER / size;
    all_gradients += row->gradient = row->curvature * error;
  }
  for (size_t i = 0; i < count; i++)
    rows[i].gradient -= FORGIVEN * rows[i].weight * all_gradients;
  return loss;
}

static double choice_loss(fit_row *rows, size_t count) {
  double lowest = INFINITY, odds[GEMMLAB_MOST_CHOICES], all_odds = 0, lost = 0;
  for (size_t i = 0; i < count; i++)
    lowest = fmin(lowest, rows[i].behind + rows[i].error);
  for (size_t i = 0; i < count; i++)
    all_odds += odds[i] = exp((lowest - rows[i].behind - rows[i].error) / BLUR);
  for (size_t i = 0; i < count; i++)
    lost += odds[i] / all_odds * rows[i].behind;
  for (size_t i = 0; i < count; i++)
    rows[i].gradient -= rows->choice_weight * odds[i] / all_odds * (rows[i].behind - lost) / BLUR;
  return rows->choice_weight * lost;
}

double update_loss(const fit_rows *rows) {
  double loss = 0;
  for (fit_row *first = rows->items; first < rows->items + rows->count; first += first->rivals) {
    loss += error_loss(first, first->rivals);
    loss += choice_loss(first, first->rivals);
  }
  return loss;
}
