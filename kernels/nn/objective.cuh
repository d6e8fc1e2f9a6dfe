// What one output unit adds to the loss, and the loss's derivative by that unit's sum.
#pragma once

#include "common/activation.cuh"
#include "common/block_reduce.cuh"
#include "nn/nn.h"

#include <cmath>

struct Judgement {
  float delta, loss;
};

// `shifted` is the sum less the sample's largest, and `total` adds up exp(shifted) over the classes.
__device__ inline Judgement cross_entropy(float shifted, float total, bool is_label) {
  return {__fdividef(__expf(shifted), total) - (is_label ? 1.0f : 0.0f),
          is_label ? __logf(total) - shifted : 0};
}

__device__ inline Judgement squared_error(gemmlab_activation output, float sum, bool is_label) {
  const float activated = activate(output, sum), miss = activated - (is_label ? 1.0f : 0.0f);
  return {miss * activation_slope(output, activated), 0.5f * miss * miss};
}

template <int LANES = WARP_SIZE> __device__ float warp_max(float value) {
  return warp_reduce<LANES>(value, [](float left, float right) { return fmaxf(left, right); });
}

// For a sample whose classes lie across an aligned group of LANES lanes, one each.
template <int LANES>
__device__ Judgement judge_across_lanes(gemmlab_objective objective, float sum, bool is_class,
                                        bool is_label) {
  if (objective.loss == GEMMLAB_SQUARED_ERROR)
    return is_class ? squared_error(objective.output, sum, is_label) : Judgement{};
  const float logit = is_class ? sum : -INFINITY;
  const float shifted = logit - warp_max<LANES>(logit);
  return cross_entropy(shifted, warp_sum<LANES>(__expf(shifted)), is_label);
}
