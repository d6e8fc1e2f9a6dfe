/* One step of SGD on a batch, as calls into kernels/. */
#pragma once

#include "bench/mlp/buffers.h"
#include "bench/mlp/product.h"

#define STEP_MAX_BATCH (1 << 24)

typedef enum step_phase {
  PHASE_FORWARD,  /* the hidden layers */
  PHASE_HEAD,     /* the last layer, the loss, and the deltas on both sides of the last layer */
  PHASE_BACKWARD, /* the other deltas */
  PHASE_UPDATE,
  PHASE_COUNT,
} step_phase;

typedef struct sgd_step {
  step_buffers buffers;
  bool fused_head, joined_update;
  /* By layer; backward[l] takes layer l's deltas to layer l - 1's. */
  product forward[NETWORK_MAX_LAYERS], backward[NETWORK_MAX_LAYERS], update[NETWORK_MAX_LAYERS];
} sgd_step;

typedef enum step_purpose { STEP_LEARNS, STEP_ONLY_SCORES } step_purpose;

/* Call step_destroy after a failure too. The weights and the batch are for the caller to fill. */
gemmlab_status step_create(sgd_step *step, const network_shape *shape, int rows, multiplier multiplier,
                           step_purpose purpose);
void step_destroy(sgd_step *step);

/* On the card, these only enqueue. The weights move by -scale times the gradient of the rows' summed loss, so
 * `scale` is the rate over the number of samples. */
gemmlab_status step_run(const sgd_step *step, float scale);
gemmlab_status step_run_phase(const sgd_step *step, step_phase phase, float scale);

/* For STEP_ONLY_SCORES: adds the batch's losses and hits to the buffers. */
gemmlab_status step_score(const sgd_step *step);
