/* Levenberg-Marquardt on the logarithms of the coefficients, with numeric derivatives. */
#include "bench/fit/least_squares.h"

#include "bench/fit/loss.h"
#include "cost/coefficients.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PULL 0.05 /* toward the starting values, for coefficients that the times say little about */
#define STEP 0.02 /* of the numeric derivatives */
enum { ROUNDS = 8 };

typedef struct fit {
  fit_rows rows;
  gemmlab_family family;
  size_t count;              /* of coefficients */
  uint64_t *readers;         /* for each, a bit for each strategy whose estimates depend on it */
  float *slopes;             /* rows x count: of each error, by the logarithm of each coefficient */
  double *normal, *gradient; /* count x count, and count */
} fit;

static double *value_at(const fit *fit, size_t index) {
  return &gemmlab_coefficient_at(index)->value[fit->family];
}

static double drift(const fit *fit, size_t index) {
  return log(*value_at(fit, index) / gemmlab_coefficient_at(index)->start);
}

static double evaluate(const fit *fit) {
#pragma omp parallel for
  for (size_t i = 0; i < fit->rows.count; i++)
    fit->rows.items[i].error = model_error(&fit->rows.items[i]);
  double loss = update_loss(&fit->rows);
  for (size_t j = 0; j < fit->count; j++)
    loss += PULL * drift(fit, j) * drift(fit, j) / 2;
  return loss;
}

/* Strategies may share a bit, which only costs time. */
static uint64_t bit_of(const gemmlab_strategy *strategy) { return UINT64_C(1) << strategy->rung % 61; }

/* The first call also finds each coefficient's readers. */
static void update_slopes(fit *fit) {
  for (size_t j = 0; j < fit->count; j++) {
    const double value = *value_at(fit, j);
    const uint64_t known = fit->readers[j];
    uint64_t found = 0;
    *value_at(fit, j) = value * exp(STEP);
#pragma omp parallel for reduction(| : found)
    for (size_t i = 0; i < fit->rows.count; i++) {
      const fit_row *row = &fit->rows.items[i];
      const uint64_t bit = bit_of(row->measured->strategy);
      const double slope = known & bit ? (model_error(row) - row->error) / STEP : 0;
      fit->slopes[i * fit->count + j] = (float)slope;
      found |= slope != 0 ? bit : 0;
    }
    *value_at(fit, j) = value;
    fit->readers[j] = known == UINT64_MAX ? found : known;
  }
}

static void add_problem(fit *fit, const fit_row *rows, size_t count) {
  const size_t n = fit->count;
  const float *slopes = fit->slopes + (size_t)(rows - fit->rows.items) * n;
  double mean[n], slope[n];
  memset(mean, 0, sizeof mean);
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < n; j++) {
      mean[j] += rows[i].weight * slopes[i * n + j];
      fit->gradient[j] += rows[i].gradient * slopes[i * n + j];
    }
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < n; j++) {
      slope[j] = slopes[i * n + j] - FORGIVEN * mean[j];
      for (size_t k = 0; k <= j && slope[j] != 0; k++)
        fit->normal[j * n + k] += rows[i].curvature * slope[j] * slope[k];
    }
}

static void update_equations(fit *fit) {
  memset(fit->normal, 0, fit->count * fit->count * sizeof *fit->normal);
  for (size_t j = 0; j < fit->count; j++) {
    fit->gradient[j] = PULL * drift(fit, j);
    fit->normal[j * fit->count + j] = PULL;
  }
  for (const fit_row *first = fit->rows.items; first < fit->rows.items + fit->rows.count;
       first += first->rivals)
    add_problem(fit, first, first->rivals);
}

/* LAPACK's solver for a positive definite system. */
void dposv_(const char *triangle, const int *n, const int *columns, double *a, const int *lda, double *b,
            const int *ldb, int *info, size_t triangle_length);

/* Takes the damped step if that lowers the loss. */
static bool try_step(fit *fit, double damping, double *loss) {
  const size_t n = fit->count;
  double *matrix = must_have(malloc(n * n * sizeof *matrix)), step[n], before[n];
  memcpy(matrix, fit->normal, n * n * sizeof *matrix);
  memcpy(step, fit->gradient, sizeof step);
  for (size_t j = 0; j < n; j++)
    matrix[j * n + j] += damping * (matrix[j * n + j] / 16 + 1);
  int size = (int)n, failed;
  dposv_("U", &size, &(int){1}, matrix, &size, step, &size, &failed, 1);
  free(matrix);
  for (size_t j = 0; j < n; j++) {
    before[j] = *value_at(fit, j);
    *value_at(fit, j) *= exp(-step[j]);
  }
  const double new_loss = evaluate(fit);
  if (!failed && new_loss < *loss) {
    *loss = new_loss;
    return true;
  }
  for (size_t j = 0; j < n; j++)
    *value_at(fit, j) = before[j];
  return false;
}

void fit_coefficients(const measurements *all) {
  fit fit = {.rows = rows_of(all), .family = gemmlab_family_of(&all->problems[0].card)};
  for (; gemmlab_coefficient_at(fit.count); fit.count++)
    *value_at(&fit, fit.count) = gemmlab_coefficient_at(fit.count)->start;
  fit.readers =
      memset(must_have(malloc(fit.count * sizeof *fit.readers)), 0xff, fit.count * sizeof *fit.readers);
  fit.slopes = must_have(calloc(fit.rows.count * fit.count, sizeof *fit.slopes));
  fit.normal = must_have(calloc(fit.count * fit.count, sizeof *fit.normal));
  fit.gradient = must_have(calloc(fit.count, sizeof *fit.gradient));

  double loss = evaluate(&fit), damping = 1;
  bool improved = true;
  for (int round = 0; round < ROUNDS && improved; round++) {
    update_slopes(&fit);
    update_equations(&fit);
    for (damping /= 4; !(improved = try_step(&fit, damping, &loss)) && damping < 1e4;)
      damping *= 4;
  }
  free(fit.rows.items);
  free(fit.readers);
  free(fit.slopes);
  free(fit.normal);
  free(fit.gradient);
}
