// What one output unit adds to the loss, and the loss's derivative by that unit's sum.
#pragma once

#include "nn/nn.h"
#include "nn/warp_sums.cuh"
#include "output/activation.cuh"

#include <cmath>

struct Judgement {
  float delta, loss;
};

// `shifted` is the sum less any number that is the same for all classes, and `total` adds up exp(shifted).
__device__ inline Judgement cross_entropy(float shifted, float total, bool is_label) {
  const float target = is_label ? 1 : 0;
  return {__fdividef(__expf(shifted), total) - target, target * (__logf(total) - shifted)};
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
  // Looking for the largest sum takes longer than seeing that exp can do without it.
  constexpr float HARMLESS = 32, ABSENT = -1e30F;
  float shifted = is_class ? sum : ABSENT;
  if (__any_sync(~0U, is_class && fabsf(sum) > HARMLESS))
    shifted -= warp_max<LANES>(shifted);
  return cross_entropy(shifted, quick_warp_sum<LANES>(__expf(shifted)), is_label);
}

// Stores what the lanes of such a group have found.
template <int LANES>
__device__ void record(const gemmlab_loss_task &task, int row, int label, float delta, float loss) {
  const int c = threadIdx.x % LANES;
  if (row < task.rows && c < task.classes)
    task.deltas.data[row * task.deltas.ld + c] = delta;
  if (task.objective.loss == GEMMLAB_SQUARED_ERROR) // under cross-entropy the label's lane has it all
    loss = warp_sum<LANES>(loss);
  if (c == label)
    atomicAdd(task.losses + row, static_cast<double>(loss)); // the only writer, but need not wait for a read
}
