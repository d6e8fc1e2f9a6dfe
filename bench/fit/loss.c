/* The loss has two parts. One is the estimates' errors, above all of the variants near the top, and with most
 * of what a problem's variants share forgiven, since that changes no choice. The other is the time that
 * `best` would lose, made smooth by letting it choose at random among the variants with nearly the lowest
 * estimate. */
#include "bench/fit/loss.h"

#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

#define CLOSENESS 0.2 /* a variant's weight falls by a factor of e with each such step behind the fastest */
#define LEAST_WEIGHT 0.2 /* keeps the slow ones predicted as slow */
#define OUTLIER 0.07     /* larger errors count linearly: the models' forms cannot follow them */
#define BLUR 0.05        /* estimates that differ by about this much are chosen alike */
#define CHOICE_WEIGHT 0.03

fit_rows rows_of(const measurements *all) {
  fit_rows rows = {0};
  for (const measured_problem *at = all->problems; at < all->problems + all->count; at++) {
    double sum = 0;
    for (size_t i = 0; i < at->count; i++) {
      fit_row row = {
          .of = at, .measured = &at->variants[i], .behind = log(at->variants[i].us / fastest_us(at))};
      sum += row.weight = LEAST_WEIGHT + exp(-row.behind / CLOSENESS);
      rows.items = with_room(rows.items, rows.count, sizeof row);
      rows.items[rows.count++] = row;
    }
    for (size_t i = rows.count - at->count; i < rows.count; i++)
      rows.items[i].weight /= sum;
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
    rows[i].gradient -= CHOICE_WEIGHT * odds[i] / all_odds * (rows[i].behind - lost) / BLUR;
  return CHOICE_WEIGHT * lost;
}

double update_loss(const fit_rows *rows) {
  double loss = 0;
  for (fit_row *first = rows->items; first < rows->items + rows->count; first += first->of->count) {
    loss += error_loss(first, first->of->count);
    loss += choice_loss(first, first->of->count);
  }
  return loss;
}
