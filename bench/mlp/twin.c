#include "bench/mlp/twin.h"

#include "harness/base/complain.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How near zero a sum must be, over the layer's typical sum, for f32 to leave its sign in doubt. */
#define KINK_BAND 1e-4

static double *new_values(int rows, int columns) {
  return must_have(malloc((size_t)rows * (size_t)columns * sizeof(double)));
}

static double root_mean_square(const double *values, size_t count) {
  double squares = 0;
  for (size_t i = 0; i < count; i++)
    squares += values[i] * values[i];
  return sqrt(squares / (double)count);
}

static double sigmoid(double sum) { return 1 / (1 + exp(-sum)); }

static double *layer_sums(const double *inputs, const double *weights, int rows, int depth, int columns) {
  double *sums = new_values(rows, columns);
  for (size_t row = 0; row < (size_t)rows; row++)
    memcpy(sums + row * columns, weights + (size_t)depth * columns, (size_t)columns * sizeof *sums);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, inputs, depth, weights,
              columns, 1, sums, columns);
  return sums;
}

static void activate_all(gemmlab_activation activation, double *sums, size_t count, const float *seen) {
  const double band = seen ? KINK_BAND * root_mean_square(sums, count) : 0;
  for (size_t i = 0; i < count; i++) {
    if (activation == GEMMLAB_SIGMOID)
      sums[i] = sigmoid(sums[i]);
    else if (fabs(sums[i]) < band)
      sums[i] = seen[i] > 0 ? fmax(sums[i], DBL_EPSILON * band) : 0;
    else
      sums[i] = sums[i] > 0 ? sums[i] : 0;
  }
}

/* Turns one sample's sums into its deltas, and returns its loss. */
static double judge_sample(gemmlab_objective objective, double *sums, int classes, int label) {
  double loss = 0;
  if (objective.loss == GEMMLAB_SQUARED_ERROR) {
    const bool squashed = objective.output == GEMMLAB_SIGMOID;
    for (int c = 0; c < classes; c++) {
      const double output = squashed ? sigmoid(sums[c]) : sums[c], miss = output - (c == label);
      loss += miss * miss / 2;
      sums[c] = squashed ? miss * output * (1 - output) : miss;
    }
    return loss;
  }
  double largest = sums[0], total = 0;
  for (int c = 1; c < classes; c++)
    largest = fmax(largest, sums[c]);
  for (int c = 0; c < classes; c++)
    total += exp(sums[c] - largest);
  const double log_total = largest + log(total);
  loss = log_total - sums[label];
  for (int c = 0; c < classes; c++)
    sums[c] = exp(sums[c] - log_total) - (c == label);
  return loss;
}

/* A probability is rounded in each addition of the softmax's total, and a few times more. */
static void adopt_rounding(const twin_batch *batch, double *deltas, int classes) {
  const double band = (4 + classes / 2.0) * FLT_EPSILON;
  for (size_t row = 0; batch->seen_deltas && row < (size_t)batch->rows; row++) {
    const size_t at = row * classes + batch->labels[row];
    const double seen = batch->seen_deltas[at] / batch->seen_scale;
    if (fabs(seen - deltas[at]) <= band)
      deltas[at] = seen;
  }
}

static void layer_gradient(const double *inputs, const double *deltas, int rows, int depth, int columns,
                           double *gradient) {
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, depth, columns, rows, 1, inputs, depth, deltas,
              columns, 0, gradient, columns);
  double *of_bias = gradient + (size_t)depth * columns;
  memset(of_bias, 0, (size_t)columns * sizeof *of_bias);
  for (size_t row = 0; row < (size_t)rows; row++)
    for (int column = 0; column < columns; column++)
      of_bias[column] += deltas[row * columns + column];
}

/* Replaces a layer's inputs with the deltas of the layer before. */
static void pass_back(gemmlab_activation activation, double *inputs, const double *deltas,
                      const double *weights, int rows, int depth, int columns) {
  double *sums = new_values(rows, depth);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, rows, depth, columns, 1, deltas, columns, weights,
              columns, 0, sums, depth);
  for (size_t i = 0; i < (size_t)rows * depth; i++)
    inputs[i] = sums[i] * (activation == GEMMLAB_SIGMOID ? inputs[i] * (1 - inputs[i]) : inputs[i] > 0);
  free(sums);
}

double twin_loss(const network_shape *shape, const double *parameters, const twin_batch *batch,
                 twin_gradient *gradient) {
  const int rows = batch->rows, layers = shape->layers, *width = shape->width;
  const size_t samples = (size_t)rows;
  double *values[NETWORK_MAX_LAYERS + 1] = {new_values(rows, width[0])};
  for (size_t i = 0; i < samples * width[0]; i++)
    values[0][i] = batch->inputs[i];
  for (int l = 0; l < layers; l++) {
    values[l + 1] = layer_sums(values[l], parameters + layer_offset(shape, l), rows, width[l], width[l + 1]);
    if (l + 1 < layers)
      activate_all(shape->activation, values[l + 1], samples * width[l + 1], batch->seen[l + 1]);
  }

  double loss = 0;
  for (size_t row = 0; row < samples; row++)
    loss += judge_sample(shape_objective(shape), values[layers] + row * width[layers], width[layers],
                         batch->labels[row]);
  adopt_rounding(batch, values[layers], width[layers]);

  for (int l = layers - 1; gradient && l >= 0; l--) {
    const size_t offset = layer_offset(shape, l);
    layer_gradient(values[l], values[l + 1], rows, width[l], width[l + 1], gradient->by_parameter + offset);
    gradient->typical[l] = sqrt(rows) * fmax(root_mean_square(values[l], samples * width[l]), 1) *
                           root_mean_square(values[l + 1], samples * width[l + 1]);
    if (l > 0)
      pass_back(shape->activation, values[l], values[l + 1], parameters + offset, rows, width[l],
                width[l + 1]);
  }
  for (int l = 0; l <= layers; l++)
    free(values[l]);
  return loss;
}
