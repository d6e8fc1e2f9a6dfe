#include "bench/mlp/sgd_step.h"

#include "common/arithmetic.h"
#include "core/best.h"

#include <math.h>

/* cuBLASLt wants each row of slope bits to be a multiple of this many. */
enum { SLOPE_BITS_MULTIPLE = 128 };

static const float *bias_of(const step_buffers *buffers, int l) {
  const gemmlab_matrix weights = buffers->layer[l].weights;
  return weights.data + buffers->shape.width[l] * weights.ld;
}

static product_request request_of(gemmlab_problem problem, gemmlab_matrix a, gemmlab_matrix b,
                                  gemmlab_matrix c) {
  problem.type = GEMMLAB_F32;
  problem.lda = a.ld;
  problem.ldb = b.ld;
  problem.ldc = c.ld;
  return (product_request){.problem = problem, .operands = {.a = a.data, .b = b.data, .c = c.data}};
}

/* The last layer's sums go where its deltas will be, and the loss adds their bias. */
static product_request forward_request(const step_buffers *buffers, int l) {
  const layer_buffers *layer = buffers->layer + l;
  const int *width = buffers->shape.width + l;
  const gemmlab_problem problem = {.m = buffers->rows, .n = width[1], .k = width[0], .alpha = 1};
  if (l == buffers->shape.layers - 1)
    return request_of(problem, layer->inputs, layer->weights, layer->deltas);
  product_request request = request_of(problem, layer->inputs, layer->weights, layer[1].inputs);
  request.problem.bias = true;
  request.problem.activation = buffers->shape.activation;
  request.operands.bias = bias_of(buffers, l);
  return request;
}

static product_request backward_request(const step_buffers *buffers, int l) {
  const layer_buffers *layer = buffers->layer + l;
  const int *width = buffers->shape.width + l;
  const gemmlab_problem problem = {
      .m = buffers->rows, .n = width[0], .k = width[1], .trans_b = true, .alpha = 1};
  product_request request = request_of(problem, layer->deltas, layer->weights, layer[-1].deltas);
  request.slope = (gemmlab_epilogue){.activation = buffers->shape.activation,
                                     .activated = layer->inputs.data,
                                     .ld_activated = layer->inputs.ld};
  return request;
}

/* Layers `first` to `last`: one layer, or two that stand side by side. The deltas carry the rate, so that a
 * partial batch or a new rate needs no new plan. The product takes in the zeros that pad each row to whole
 * vectors, which every tuned kernel loads faster. */
static product_request update_request(const step_buffers *buffers, int first, int last) {
  const layer_buffers *layer = buffers->layer + first, *end = buffers->layer + last;
  const gemmlab_problem problem = {
      .m = end->inputs.data - layer->inputs.data + round_up(buffers->shape.width[last] + 1, VECTOR),
      .n = end->deltas.data - layer->deltas.data + round_up(buffers->shape.width[last + 1], VECTOR),
      .k = buffers->rows,
      .trans_a = true,
      .alpha = -1,
      .beta = 1};
  return request_of(problem, layer->inputs, layer->deltas, layer->weights);
}

/* Puts the two alternatives in place of the two products if together they are faster. Destroys the losers. */
static bool keep_faster(product *first, product *second, product rivals[2]) {
  const bool faster = rivals[0].us + rivals[1].us < first->us + second->us;
  product_destroy(faster ? first : &rivals[0]);
  product_destroy(faster ? second : &rivals[1]);
  if (faster) {
    *first = rivals[0];
    *second = rivals[1];
  }
  return faster;
}

static gemmlab_status try_joined_update(sgd_step *step, multiplier multiplier) {
  const int last = step->buffers.shape.layers - 1;
  if (!step->buffers.side_by_side || isnan(step->update[last].us))
    return GEMMLAB_OK;
  const product_request request = update_request(&step->buffers, last - 1, last);
  product rivals[2] = {0};
  const gemmlab_status status = product_create(&rivals[0], multiplier, &request);
  if (status == GEMMLAB_OK)
    step->joined_update = keep_faster(&step->update[last - 1], &step->update[last], rivals);
  return status == GEMMLAB_UNSUPPORTED ? GEMMLAB_OK : status;
}

/* cuBLASLt can fuse ReLU's slope into the way back only if its forward product has recorded it. */
static gemmlab_status try_slope_bits(sgd_step *step, multiplier multiplier, int l) {
  step_buffers *buffers = &step->buffers;
  product_request requests[2] = {forward_request(buffers, l - 1), backward_request(buffers, l)};
  const int64_t ld = round_up(buffers->shape.width[l], SLOPE_BITS_MULTIPLE);
  void *bits;
  GEMMLAB_TRY(backend_allocate(&buffers->backend, &bits, (size_t)(buffers->rows * ld / 8)));
  product rivals[2] = {0};
  gemmlab_status status = GEMMLAB_OK;
  for (int i = 0; i < 2 && status == GEMMLAB_OK; i++) {
    requests[i].slope_bits = bits;
    requests[i].slope_bits_ld = ld;
    status = product_create(&rivals[i], multiplier, &requests[i]);
  }
  if (status == GEMMLAB_OK)
    keep_faster(&step->forward[l - 1], &step->backward[l], rivals);
  else
    product_destroy(&rivals[0]);
  return status == GEMMLAB_UNSUPPORTED ? GEMMLAB_OK : status;
}

/* A named strategy does every product itself, so that the step shows what it costs. */
static bool takes_fused_head(const network_shape *shape, multiplier multiplier) {
  return (multiplier.strategy == &gemmlab_strategy_best ||
          multiplier.strategy == &gemmlab_strategy_best_fma) &&
         shape->layers > 1 && shape->width[shape->layers - 1] <= GEMMLAB_HEAD_MAX_UNITS &&
         shape_classes(shape) <= GEMMLAB_HEAD_MAX_CLASSES;
}

static gemmlab_status plan(product *product, multiplier multiplier, product_request request) {
  return product_create(product, multiplier, &request);
}

gemmlab_status step_create(sgd_step *step, const network_shape *shape, int rows, multiplier multiplier,
                           step_purpose purpose) {
  *step = (sgd_step){.fused_head = purpose == STEP_LEARNS && takes_fused_head(shape, multiplier)};
  const step_buffers *buffers = &step->buffers;
  GEMMLAB_TRY(buffers_create(&step->buffers, shape, rows, multiplier.strategy->flags & GEMMLAB_ON_HOST));
  const int by_products = shape->layers - step->fused_head;
  for (int l = 0; l < by_products; l++)
    GEMMLAB_TRY(plan(&step->forward[l], multiplier, forward_request(buffers, l)));
  if (purpose == STEP_ONLY_SCORES)
    return GEMMLAB_OK;
  for (int l = 1; l < by_products; l++) {
    GEMMLAB_TRY(plan(&step->backward[l], multiplier, backward_request(buffers, l)));
    if (multiplier_is_cublas(multiplier) && shape->activation == GEMMLAB_RELU)
      GEMMLAB_TRY(try_slope_bits(step, multiplier, l));
  }
  for (int l = 0; l < shape->layers; l++)
    GEMMLAB_TRY(plan(&step->update[l], multiplier, update_request(buffers, l, l)));
  return try_joined_update(step, multiplier);
}

void step_destroy(sgd_step *step) {
  for (int l = 0; l < NETWORK_MAX_LAYERS; l++) {
    product_destroy(&step->forward[l]);
    product_destroy(&step->backward[l]);
    product_destroy(&step->update[l]);
  }
  buffers_destroy(&step->buffers);
}

static gemmlab_loss_task loss_task(const step_buffers *buffers, float scale) {
  const int last = buffers->shape.layers - 1;
  return (gemmlab_loss_task){.objective = shape_objective(&buffers->shape),
                             .rows = buffers->rows,
                             .classes = shape_classes(&buffers->shape),
                             .labels = buffers->labels,
                             .bias = bias_of(buffers, last),
                             .scale = scale,
                             .deltas = buffers->layer[last].deltas,
                             .losses = buffers->losses};
}

static gemmlab_status run_head(const sgd_step *step, float scale) {
  const step_buffers *buffers = &step->buffers;
  const int last = buffers->shape.layers - 1;
  const gemmlab_loss_task loss = loss_task(buffers, scale);
  if (!step->fused_head) {
    GEMMLAB_TRY(product_run(&step->forward[last]));
    GEMMLAB_TRY(backend_loss(&buffers->backend, &loss, NULL));
    return product_run(&step->backward[last]);
  }
  const gemmlab_head_task head = {.loss = loss,
                                  .units = buffers->shape.width[last],
                                  .activation = buffers->shape.activation,
                                  .hidden = buffers->layer[last].inputs,
                                  .hidden_deltas = buffers->layer[last - 1].deltas,
                                  .weights = buffers->layer[last].weights};
  return gemmlab_nn_head(&head, &buffers->backend.card, buffers->backend.stream);
}

/* `count` products, from `first` on in the given direction. */
static gemmlab_status run_products(const product products[], int first, int count, int direction) {
  for (int i = 0; i < count; i++)
    GEMMLAB_TRY(product_run(&products[first + i * direction]));
  return GEMMLAB_OK;
}

gemmlab_status step_run_phase(const sgd_step *step, step_phase phase, float scale) {
  const int layers = step->buffers.shape.layers;
  switch (phase) {
  case PHASE_FORWARD:
    return run_products(step->forward, 0, layers - 1, 1);
  case PHASE_HEAD:
    return run_head(step, scale);
  case PHASE_BACKWARD:
    return run_products(step->backward, layers - 2, layers - 2, -1);
  default:
    return run_products(step->update, 0, layers, 1);
  }
}

gemmlab_status step_run(const sgd_step *step, float scale) {
  for (step_phase phase = 0; phase < PHASE_COUNT; phase++)
    GEMMLAB_TRY(step_run_phase(step, phase, scale));
  return GEMMLAB_OK;
}

gemmlab_status step_score(const sgd_step *step) {
  const step_buffers *buffers = &step->buffers;
  const gemmlab_loss_task loss = loss_task(buffers, 0);
  GEMMLAB_TRY(run_products(step->forward, 0, buffers->shape.layers, 1));
  return backend_loss(&buffers->backend, &loss, buffers->hits);
}
