#include "bench/mlp/buffers.h"

#include "common/arithmetic.h"
#include "harness/base/complain.h"

#include <stdlib.h>

enum { ROW_MULTIPLE = 16 };

static gemmlab_status allocate_matrix(backend *backend, gemmlab_matrix *matrix, int64_t rows,
                                      int64_t columns) {
  matrix->ld = round_up(columns, ROW_MULTIPLE);
  return backend_allocate(backend, &matrix->data, (size_t)(rows * matrix->ld) * sizeof(float));
}

static gemmlab_status allocate_layer(step_buffers *buffers, int l, int64_t inputs, int64_t outputs) {
  layer_buffers *layer = &buffers->layer[l];
  GEMMLAB_TRY(allocate_matrix(&buffers->backend, &layer->inputs, buffers->rows, inputs));
  GEMMLAB_TRY(allocate_matrix(&buffers->backend, &layer->deltas, buffers->rows, outputs));
  return allocate_matrix(&buffers->backend, &layer->weights, round_up(inputs, VECTOR), outputs);
}

/* Layers l and l + 1. */
static gemmlab_status allocate_side_by_side(step_buffers *buffers, int l) {
  const int *width = buffers->shape.width + l;
  const int64_t inputs_before = round_up(width[0] + 1, VECTOR), outputs_before = round_up(width[1], VECTOR);
  GEMMLAB_TRY(allocate_layer(buffers, l, inputs_before + width[1] + 1, outputs_before + width[2]));
  layer_buffers *second = &buffers->layer[l + 1];
  *second = buffers->layer[l];
  second->inputs.data += inputs_before;
  second->deltas.data += outputs_before;
  second->weights.data += inputs_before * second->weights.ld + outputs_before;
  return GEMMLAB_OK;
}

/* The unused blocks may add up to half to the work. */
static bool suits_side_by_side(const network_shape *shape) {
  if (shape->layers < 2)
    return false;
  const int *width = shape->width + shape->layers - 2;
  const int64_t used = (int64_t)(width[0] + 1) * width[1] + (int64_t)(width[1] + 1) * width[2];
  const int64_t unused = (int64_t)(width[0] + 1) * width[2] + (int64_t)(width[1] + 1) * width[1];
  return 2 * unused <= used;
}

static gemmlab_status write_ones(const step_buffers *buffers) {
  const gemmlab_matrix ones = {must_have(malloc((size_t)buffers->rows * sizeof(float))), 1};
  for (int row = 0; row < buffers->rows; row++)
    ones.data[row] = 1;
  gemmlab_status status = GEMMLAB_OK;
  for (int l = 0; l < buffers->shape.layers && status == GEMMLAB_OK; l++) {
    gemmlab_matrix column = buffers->layer[l].inputs;
    column.data += buffers->shape.width[l];
    status = backend_copy_matrix(&buffers->backend, column, ones, buffers->rows, 1);
  }
  free(ones.data);
  return status;
}

gemmlab_status buffers_create(step_buffers *buffers, const network_shape *shape, int rows, bool on_host) {
  *buffers =
      (step_buffers){.shape = *shape, .rows = rows, .side_by_side = !on_host && suits_side_by_side(shape)};
  backend *backend = &buffers->backend;
  GEMMLAB_TRY(backend_open(backend, on_host));
  const int alone = buffers->side_by_side ? shape->layers - 2 : shape->layers;
  for (int l = 0; l < alone; l++)
    GEMMLAB_TRY(allocate_layer(buffers, l, shape->width[l] + 1, shape->width[l + 1]));
  if (buffers->side_by_side)
    GEMMLAB_TRY(allocate_side_by_side(buffers, alone));
  GEMMLAB_TRY(backend_allocate(backend, &buffers->labels, (size_t)rows * sizeof *buffers->labels));
  GEMMLAB_TRY(backend_allocate(backend, &buffers->losses, (size_t)rows * sizeof *buffers->losses));
  GEMMLAB_TRY(backend_allocate(backend, &buffers->hits, (size_t)rows * sizeof *buffers->hits));
  return write_ones(buffers);
}

void buffers_destroy(step_buffers *buffers) { backend_close(&buffers->backend); }

static gemmlab_status copy_weights(const step_buffers *buffers, const network *net, bool to_network) {
  const network_shape *shape = &buffers->shape;
  for (int l = 0; l < shape->layers; l++) {
    const gemmlab_matrix kept = buffers->layer[l].weights;
    const gemmlab_matrix dense = {net->parameters + layer_offset(shape, l), shape->width[l + 1]};
    GEMMLAB_TRY(backend_copy_matrix(&buffers->backend, to_network ? dense : kept, to_network ? kept : dense,
                                    shape->width[l] + 1, dense.ld));
  }
  return GEMMLAB_OK;
}

gemmlab_status buffers_put_weights(const step_buffers *buffers, const network *net) {
  return copy_weights(buffers, net, false);
}

gemmlab_status buffers_get_weights(const step_buffers *buffers, network *net) {
  return copy_weights(buffers, net, true);
}

static gemmlab_status take(const backend *backend, void *to, void *from, size_t bytes) {
  GEMMLAB_TRY(backend_copy(backend, to, from, bytes));
  return backend_zero(backend, from, bytes);
}

gemmlab_status buffers_take_score(const step_buffers *buffers, score *score) {
  const size_t rows = (size_t)buffers->rows;
  double *losses = must_have(calloc(rows, sizeof *losses));
  int32_t *hits = must_have(calloc(rows, sizeof *hits));
  gemmlab_status status = take(&buffers->backend, losses, buffers->losses, rows * sizeof *losses);
  if (status == GEMMLAB_OK)
    status = take(&buffers->backend, hits, buffers->hits, rows * sizeof *hits);
  *score = (struct score){0};
  for (size_t row = 0; row < rows; row++) {
    score->loss += losses[row];
    score->hits += hits[row];
  }
  free(losses);
  free(hits);
  return status;
}
