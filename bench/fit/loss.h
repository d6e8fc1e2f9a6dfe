/* What the fit minimises, over one error for each measured time. */
#pragma once

#include "bench/fit/measurements.h"

typedef struct fit_row {
  const measured_problem *of;
  const measured_variant *measured;
  size_t rivals;        /* the rows of its contest, which lie together */
  double behind;        /* log(time / the contest's fastest time) */
  double weight;        /* a contest's add up to 1 */
  double choice_weight; /* of the time that a wrong choice loses in its contest */
  double error;         /* log(estimate / time) */
  /* Of the loss by `error`: its derivative, and a positive stand-in for the second derivative. */
  double gradient, curvature;
} fit_row;

/* A contest is one choice: that of `best` for a problem, or that of `best_fma` where it differs. The caller
 * frees `items`. */
typedef struct fit_rows {
  fit_row *items;
  size_t count;
} fit_rows;

fit_rows rows_of(const measurements *all);

/* The error of the strategy's own model, with the coefficients as they are now. */
double model_error(const fit_row *row);

/* The loss at the rows' errors. Sets their gradients and curvatures. */
double update_loss(const fit_rows *rows);

/* The share of an error common to one problem's variants that the loss ignores. */
#define FORGIVEN 0.75
