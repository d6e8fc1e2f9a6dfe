#pragma once

#include "output/epilogue.h"

__device__ inline float activate(gemmlab_activation activation, float z) {
  if (activation == GEMMLAB_RELU)
    return z < 0 ? 0 : z; // unlike fmaxf, this keeps a NaN, so that divergence shows
  return activation == GEMMLAB_SIGMOID ? __fdividef(1, 1 + __expf(-z)) : z;
}

// The activation's derivative at the point where it gave `activated`.
__device__ inline float activation_slope(gemmlab_activation activation, float activated) {
  if (activation == GEMMLAB_RELU)
    return activated > 0 ? 1 : 0;
  return activation == GEMMLAB_SIGMOID ? activated * (1 - activated) : 1;
}
