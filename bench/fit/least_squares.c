/* Levenberg-Marquardt on the logarithms of the coefficients and of the times, with numeric derivatives.
 *
 * The choice depends only on how the variants of one problem differ, and only on those near the top. So most
 * of an error that a problem's variants share is forgiven, and a variant weighs more the nearer its time, or
 * its estimate, is to the lowest. */
#include "bench/fit/least_squares.h"

#include "cost/coefficients.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FORGIVEN 0.6   /* of the error that a problem's variants share */
#define CLOSENESS 0.15 /* a variant's weight falls by a factor of e with each such step behind the lowest */
#define LEAST_WEIGHT 0.05 /* keeps the slow ones predicted as slow */
#define OUTLIER 0.05      /* larger errors count linearly */
#define PULL 0.005        /* toward the starting values, for coefficients that the times say little about */
#define STEP 0.01         /* of the numeric derivatives */
enum { ROUNDS = 15 };

typedef struct row {
  const measured_variant *measured;
  const measured_problem *of;
  size_t strategy; /* its index in the registry */
  double error;    /* log(estimate / time) */
  double weight;   /* a problem's add up to 1 */
} row;

typedef struct fit {
  const measurements *all;
  gemmlab_family family;
  row *rows; /* problem by problem */
  size_t row_count, count;
  uint64_t *readers;         /* for each coefficient, a bit for each strategy whose estimates depend on it */
  float *slopes;             /* row_count x count: of each error, by the logarithm of each coefficient */
  double *normal, *gradient; /* count x count, and count */
} fit;

static double *value_at(const fit *fit, size_t index) {
  return &gemmlab_coefficient_at(index)->value[fit->family];
}

static double drift(const fit *fit, size_t index) {
  return log(*value_at(fit, index) / gemmlab_coefficient_at(index)->start);
}

/* Bounded, since a wild step may make an estimate negative or infinite. */
static double error_of(const row *row) {
  const double us =
      row->measured->strategy->estimate(&row->of->problem, &row->of->card, row->measured->variant);
  return fmin(log(us / row->measured->us), 10);
}

static void update_errors(fit *fit) {
#pragma omp parallel for
  for (size_t i = 0; i < fit->row_count; i++)
    fit->rows[i].error = error_of(&fit->rows[i]);
}

static double forgiven_error(const row *rows, size_t count) {
  double mean = 0;
  for (size_t i = 0; i < count; i++)
    mean += rows[i].weight * rows[i].error;
  return FORGIVEN * mean;
}

static void weigh_problem(row *rows, const measured_problem *measured) {
  double lowest = INFINITY, sum = 0;
  for (size_t i = 0; i < measured->count; i++)
    lowest = fmin(lowest, log(rows[i].measured->us) + rows[i].error);
  for (size_t i = 0; i < measured->count; i++) {
    const double time = log(rows[i].measured->us);
    const double behind = fmin(time - log(fastest_us(measured)), time + rows[i].error - lowest);
    sum += rows[i].weight = LEAST_WEIGHT + exp(-behind / CLOSENESS);
  }
  for (size_t i = 0; i < measured->count; i++)
    rows[i].weight /= sum;
}

/* A square for small errors, and linear for large ones, which the models' forms cannot follow. */
static double loss_of(double error) { return OUTLIER * (hypot(error, OUTLIER) - OUTLIER); }

static double total_loss(const fit *fit) {
  double loss = 0;
  const row *rows = fit->rows;
  for (size_t p = 0; p < fit->all->count; rows += fit->all->problems[p++].count) {
    const double forgiven = forgiven_error(rows, fit->all->problems[p].count);
    for (size_t i = 0; i < fit->all->problems[p].count; i++)
      loss += rows[i].weight * loss_of(rows[i].error - forgiven);
  }
  for (size_t j = 0; j < fit->count; j++)
    loss += PULL * drift(fit, j) * drift(fit, j) / 2;
  return loss;
}

/* The first call also finds each coefficient's readers. */
static void update_slopes(fit *fit) {
  for (size_t j = 0; j < fit->count; j++) {
    const double value = *value_at(fit, j);
    const uint64_t known = fit->readers[j];
    uint64_t found = 0;
    *value_at(fit, j) = value * exp(STEP);
#pragma omp parallel for reduction(| : found)
    for (size_t i = 0; i < fit->row_count; i++) {
      const row *row = &fit->rows[i];
      const uint64_t bit = UINT64_C(1) << row->strategy % 64;
      const double slope = known & bit ? (error_of(row) - row->error) / STEP : 0;
      fit->slopes[i * fit->count + j] = (float)slope;
      found |= slope != 0 ? bit : 0;
    }
    *value_at(fit, j) = value;
    fit->readers[j] = known == UINT64_MAX ? found : known;
  }
}

static void add_problem(fit *fit, const row *rows, size_t count) {
  const size_t n = fit->count;
  const float *slopes = fit->slopes + (size_t)(rows - fit->rows) * n;
  const double forgiven = forgiven_error(rows, count);
  double mean[n], slope[n];
  memset(mean, 0, sizeof mean);
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < n; j++)
      mean[j] += rows[i].weight * slopes[i * n + j];
  for (size_t i = 0; i < count; i++) {
    const double error = rows[i].error - forgiven, weight = rows[i].weight * OUTLIER / hypot(error, OUTLIER);
    for (size_t j = 0; j < n; j++)
      slope[j] = slopes[i * n + j] - FORGIVEN * mean[j];
    for (size_t j = 0; j < n; j++) {
      fit->gradient[j] += weight * slope[j] * error;
      for (size_t k = 0; k <= j && slope[j] != 0; k++)
        fit->normal[j * n + k] += weight * slope[j] * slope[k];
    }
  }
}

static void update_equations(fit *fit) {
  memset(fit->normal, 0, fit->count * fit->count * sizeof *fit->normal);
  for (size_t j = 0; j < fit->count; j++) {
    fit->gradient[j] = PULL * drift(fit, j);
    fit->normal[j * fit->count + j] = PULL;
  }
  row *rows = fit->rows;
  for (size_t p = 0; p < fit->all->count; rows += fit->all->problems[p++].count) {
    weigh_problem(rows, &fit->all->problems[p]);
    add_problem(fit, rows, fit->all->problems[p].count);
  }
}

/* LAPACK's solver for a positive definite system. */
void dposv_(const char *triangle, const int *n, const int *columns, double *a, const int *lda, double *b,
            const int *ldb, int *info, size_t triangle_length);

/* Takes the damped step if that lowers the loss. */
static bool try_step(fit *fit, double damping, double loss) {
  const size_t n = fit->count;
  double *matrix = must_have(malloc(n * n * sizeof *matrix)), step[n], before[n];
  memcpy(matrix, fit->normal, n * n * sizeof *matrix);
  memcpy(step, fit->gradient, sizeof step);
  for (size_t j = 0; j < n; j++)
    matrix[j * n + j] += damping;
  int size = (int)n, failed;
  dposv_("U", &size, &(int){1}, matrix, &size, step, &size, &failed, 1);
  free(matrix);
  for (size_t j = 0; j < n; j++) {
    before[j] = *value_at(fit, j);
    *value_at(fit, j) *= exp(-step[j]);
  }
  update_errors(fit);
  if (!failed && total_loss(fit) < loss)
    return true;
  for (size_t j = 0; j < n; j++)
    *value_at(fit, j) = before[j];
  return false;
}

static void list_rows(fit *fit) {
  for (const measured_problem *at = fit->all->problems; at < fit->all->problems + fit->all->count; at++)
    for (size_t i = 0; i < at->count; i++) {
      row made = {.measured = &at->variants[i], .of = at};
      while (gemmlab_strategy_at(made.strategy) != made.measured->strategy)
        made.strategy++;
      fit->rows = with_room(fit->rows, fit->row_count, sizeof made);
      fit->rows[fit->row_count++] = made;
    }
}

void fit_coefficients(const measurements *all) {
  fit fit = {.all = all, .family = gemmlab_family_of(&all->problems[0].card)};
  list_rows(&fit);
  for (; gemmlab_coefficient_at(fit.count); fit.count++)
    *value_at(&fit, fit.count) = gemmlab_coefficient_at(fit.count)->start;
  fit.readers =
      memset(must_have(malloc(fit.count * sizeof *fit.readers)), 0xff, fit.count * sizeof *fit.readers);
  fit.slopes = must_have(calloc(fit.row_count * fit.count, sizeof *fit.slopes));
  fit.normal = must_have(calloc(fit.count * fit.count, sizeof *fit.normal));
  fit.gradient = must_have(calloc(fit.count, sizeof *fit.gradient));

  update_errors(&fit);
  double damping = 1;
  bool improved = true;
  for (int round = 0; round < ROUNDS && improved; round++) {
    update_slopes(&fit);
    update_equations(&fit);
    const double loss = total_loss(&fit);
    for (damping /= 4; !(improved = try_step(&fit, damping, loss)) && damping < 1e4;)
      damping *= 4;
  }
  free(fit.rows);
  free(fit.readers);
  free(fit.slopes);
  free(fit.normal);
  free(fit.gradient);
}
