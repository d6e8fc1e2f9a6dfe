#include "bench/mlp/step_check.h"

#include "bench/mlp/twin.h"
#include "harness/base/complain.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Each weight's change may be off by this share of itself plus a typical change in its layer. A right f32
 * step stays well under it, and one that rounds to TF32 well over. It grows for sums longer than LONG_SUM. */
#define TOLERANCE 1e-4
#define LONG_SUM 2000.0

static float *new_floats(int rows, int columns) {
  return must_have(malloc((size_t)rows * (size_t)columns * sizeof(float)));
}

step_example example_allocate(const network_shape *shape, int rows) {
  return (step_example){.start = network_create(shape),
                        .rows = rows,
                        .inputs = new_floats(rows, shape->width[0]),
                        .labels = must_have(malloc((size_t)rows * sizeof(int32_t)))};
}

step_example example_create(const network_shape *shape, int rows, uint64_t seed) {
  random_stream random = random_stream_from(seed);
  step_example example = example_allocate(shape, rows);
  network_randomise(&example.start, INIT_HE, &random);
  for (size_t i = 0; i < (size_t)rows * shape->width[0]; i++)
    example.inputs[i] = (float)random_uniform(&random);
  for (int row = 0; row < rows; row++)
    example.labels[row] = (int32_t)(random_uniform(&random) * shape_classes(shape));
  return example;
}

void example_free(step_example *example) {
  network_free(&example->start);
  free(example->inputs);
  free(example->labels);
}

double check_bytes(const network_shape *shape, int rows) {
  const double per_value = 3 * sizeof(float) + 2 * sizeof(double);
  return per_value * ((double)parameter_count(shape) + (double)rows * (double)unit_count(shape));
}

static gemmlab_status spoil(const step_buffers *buffers, int l) {
  const int columns = buffers->shape.width[l + 1];
  const gemmlab_matrix nans = {new_floats(buffers->rows, columns), columns};
  for (size_t i = 0; i < (size_t)buffers->rows * columns; i++)
    nans.data[i] = NAN;
  gemmlab_status status =
      backend_copy_matrix(&buffers->backend, buffers->layer[l].deltas, nans, buffers->rows, columns);
  if (status == GEMMLAB_OK && l + 1 < buffers->shape.layers)
    status =
        backend_copy_matrix(&buffers->backend, buffers->layer[l + 1].inputs, nans, buffers->rows, columns);
  free(nans.data);
  return status;
}

gemmlab_status example_stage(const step_example *example, const step_buffers *buffers) {
  const gemmlab_matrix inputs = {example->inputs, buffers->shape.width[0]};
  const backend *backend = &buffers->backend;
  score earlier;
  GEMMLAB_TRY(buffers_take_score(buffers, &earlier));
  for (int l = 0; l < buffers->shape.layers; l++)
    GEMMLAB_TRY(spoil(buffers, l));
  GEMMLAB_TRY(backend_copy_matrix(backend, buffers->layer[0].inputs, inputs, example->rows, inputs.ld));
  GEMMLAB_TRY(
      backend_copy(backend, buffers->labels, example->labels, (size_t)example->rows * sizeof(int32_t)));
  return buffers_put_weights(buffers, &example->start);
}

gemmlab_status example_take_step(const step_example *example, const sgd_step *step, float scale) {
  GEMMLAB_TRY(example_stage(example, &step->buffers));
  GEMMLAB_TRY(step_run(step, scale));
  if (!step->buffers.backend.on_host)
    GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  return GEMMLAB_OK;
}

/* What a step left, and what the twin makes of the same example. */
typedef struct comparison {
  network after;
  score score;
  float *seen[NETWORK_MAX_LAYERS], *last_deltas;
  twin_gradient gradient;
  double loss, scale, tolerance;
  double rounding; /* as a share of the weight, to which a right kernel may add each sample in turn */
} comparison;

static gemmlab_status read_outcome(const step_buffers *buffers, comparison *both) {
  for (int l = 1; l < buffers->shape.layers; l++) {
    const int columns = buffers->shape.width[l];
    both->seen[l] = new_floats(buffers->rows, columns);
    GEMMLAB_TRY(backend_copy_matrix(&buffers->backend, (gemmlab_matrix){both->seen[l], columns},
                                    buffers->layer[l].inputs, buffers->rows, columns));
  }
  const int classes = shape_classes(&buffers->shape);
  both->last_deltas = new_floats(buffers->rows, classes);
  GEMMLAB_TRY(backend_copy_matrix(&buffers->backend, (gemmlab_matrix){both->last_deltas, classes},
                                  buffers->layer[buffers->shape.layers - 1].deltas, buffers->rows, classes));
  GEMMLAB_TRY(buffers_take_score(buffers, &both->score));
  return buffers_get_weights(buffers, &both->after);
}

static void run_twin(const step_example *example, comparison *both) {
  const network_shape *shape = &example->start.shape;
  const size_t count = parameter_count(shape);
  double *parameters = must_have(malloc(count * sizeof *parameters));
  for (size_t i = 0; i < count; i++)
    parameters[i] = example->start.parameters[i];
  twin_batch batch = {.rows = example->rows,
                      .inputs = example->inputs,
                      .labels = example->labels,
                      .seen_deltas = example->is_trained ? both->last_deltas : NULL,
                      .seen_scale = both->scale};
  for (int l = 1; l < shape->layers; l++)
    batch.seen[l] = both->seen[l];
  both->gradient.by_parameter = must_have(malloc(count * sizeof(double)));
  both->loss = twin_loss(shape, parameters, &batch, &both->gradient);
  free(parameters);
}

static double tolerance_of(const network_shape *shape, int rows) {
  double longest = fmax(rows, LONG_SUM);
  for (int l = 0; l <= shape->layers; l++)
    longest = fmax(longest, shape->width[l]);
  return TOLERANCE * sqrt(longest / LONG_SUM);
}

static bool fail_at(const network_shape *shape, int l, size_t index, double change, double wanted,
                    result *result) {
  const size_t row = index / shape->width[l + 1], unit = index % shape->width[l + 1];
  char what[64] = "the bias of";
  if (row < (size_t)shape->width[l])
    snprintf(what, sizeof what, "the weight from input %zu to", row);
  return result_fail(result, ROW_WRONG, "in layer %d, %s unit %zu changed by %.7g, and should by %.7g", l + 1,
                     what, unit, change, wanted);
}

static bool judge_layer(const network *start, const comparison *both, int l, result *result) {
  const size_t first = layer_offset(&start->shape, l), end = layer_offset(&start->shape, l + 1);
  const double typical = both->scale * both->gradient.typical[l];
  double missed_squares = 0, wanted_squares = 0;
  for (size_t i = first; i < end; i++) {
    const double before = start->parameters[i], change = both->after.parameters[i] - before;
    const double wanted = -both->scale * both->gradient.by_parameter[i], missed = fabs(change - wanted);
    if (!(missed <= both->tolerance * (typical + fabs(wanted)) + both->rounding * fabs(before)))
      return fail_at(&start->shape, l, i - first, change, wanted, result);
    missed_squares += missed * missed;
    wanted_squares += wanted * wanted;
  }
  if (wanted_squares > 0)
    result->error = fmax(result->error, sqrt(missed_squares / wanted_squares));
  return true;
}

static bool judge(const step_example *example, const comparison *both, result *result) {
  for (int l = example->start.shape.layers - 1; l >= 0; l--)
    if (!judge_layer(&example->start, both, l, result))
      return false;
  if (!(fabs(both->score.loss - both->loss) <= both->tolerance * (both->loss + example->rows)))
    return result_fail(result, ROW_WRONG, "the mean loss is %.7g, and should be %.7g",
                       both->score.loss / example->rows, both->loss / example->rows);
  return true;
}

bool check_step(const step_example *example, const step_buffers *buffers, double scale, result *result) {
  comparison both = {.after = network_create(&buffers->shape),
                     .scale = scale,
                     .tolerance = tolerance_of(&buffers->shape, example->rows),
                     .rounding = 2 * FLT_EPSILON * sqrt(example->rows)};
  bool right = read_outcome(buffers, &both) == GEMMLAB_OK ||
               result_fail(result, ROW_CRASHED, "%s", gemmlab_last_error());
  if (right) {
    run_twin(example, &both);
    result->error = 0;
    right = judge(example, &both, result);
  }
  if (!right)
    result->error = NAN;
  for (int l = 0; l < NETWORK_MAX_LAYERS; l++)
    free(both.seen[l]);
  free(both.last_deltas);
  free(both.gradient.by_parameter);
  network_free(&both.after);
  return right;
}
