/* The matrices of a training step.
 *
 * Each layer's inputs end in a column of ones. Its weight gradient is inputs^T * deltas, and the ones make
 * the bias's gradient one more row of that product.
 *
 * When the last layer is small beside the one before, the two stand side by side:
 *
 *     inputs  [ X 1 | H 1 ]      deltas  [ D1 | D2 ]      weights  [ W1  .  ]
 *                                                                  [ .   W2 ]
 *
 * One product then updates both layers, which saves a launch. What it adds to the dotted blocks is never
 * used. */
#pragma once

#include "bench/mlp/backend.h"
#include "bench/mlp/network.h"

/* Rows, and the number of rows of weights, are padded with zeros to whole vectors. */
enum { VECTOR = 4 };

typedef struct layer_buffers {
  gemmlab_matrix inputs, deltas, weights; /* rows start at multiples of 16 bytes */
} layer_buffers;

typedef struct step_buffers {
  backend backend;
  network_shape shape;
  int rows;
  layer_buffers layer[NETWORK_MAX_LAYERS];
  bool side_by_side;
  int32_t *labels;
  double *losses; /* what each row has added up since buffers_take_score */
  int32_t *hits;
} step_buffers;

typedef struct score {
  double loss; /* summed over the samples */
  int64_t hits;
} score;

/* Call buffers_destroy after a failure too. */
gemmlab_status buffers_create(step_buffers *buffers, const network_shape *shape, int rows, bool on_host);
void buffers_destroy(step_buffers *buffers);

gemmlab_status buffers_put_weights(const step_buffers *buffers, const network *net);
gemmlab_status buffers_get_weights(const step_buffers *buffers, network *net);

/* Adds up the rows' losses and hits, and clears them. */
gemmlab_status buffers_take_score(const step_buffers *buffers, score *score);
