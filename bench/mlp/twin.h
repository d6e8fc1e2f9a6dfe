/* The step again, in double on the CPU, sharing no code with the one that it judges. */
#pragma once

#include "bench/mlp/network.h"

typedef struct twin_batch {
  int rows;
  const float *inputs; /* dense */
  const int32_t *labels;

  /* Optional, for l from 1: layer l's inputs as the judged step found them, dense. ReLU's slope jumps at
   * zero, and rounding may put a sum on either side. Where a sum is that near, the twin takes their side. */
  const float *seen[NETWORK_MAX_LAYERS];

  /* Optional: the last layer's deltas as that step found them, times `seen_scale`. A label's delta is its
   * probability less 1. When the network is sure, that is smaller than the rounding of an f32 near 1, so the
   * twin takes their value if it is within that rounding of its own. */
  const float *seen_deltas;
  double seen_scale;
} twin_batch;

typedef struct twin_gradient {
  double *by_parameter; /* the caller's, laid out as a network's parameters */
  /* For each layer, the size of an entry whose terms have random signs. Rounding errors go with it. */
  double typical[NETWORK_MAX_LAYERS];
} twin_gradient;

/* The batch's summed loss and, unless `gradient` is NULL, its gradient. */
double twin_loss(const network_shape *shape, const double *parameters, const twin_batch *batch,
                 twin_gradient *gradient);
