// The loss and the output deltas for any number of classes: a warp to a sample.
#include "common/arithmetic.h"
#include "common/launch.cuh"
#include "nn/objective.cuh"
#include "ptx/grid_dependency.cuh"

#include <climits>

namespace {

constexpr int WARPS = 4;

// A class to a lane, so the sums are read once.
__global__ __launch_bounds__(WARPS *WARP_SIZE) void judge_narrow_rows(gemmlab_loss_task task, int32_t *) {
  const int c = threadIdx.x % WARP_SIZE, row = blockIdx.x * WARPS + threadIdx.x / WARP_SIZE;
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  if (row >= task.rows)
    return;
  const int label = task.labels[row];
  const float sum = c < task.classes ? task.deltas.data[row * task.deltas.ld + c] + task.bias[c] : 0;
  const Judgement unit = judge_across_lanes<WARP_SIZE>(task.objective, sum, c < task.classes, c == label);
  record<WARP_SIZE>(task, row, label, label == GEMMLAB_NO_SAMPLE ? 0 : task.scale * unit.delta, unit.loss);
}

__global__ __launch_bounds__(WARPS *WARP_SIZE) void judge_rows(gemmlab_loss_task task, int32_t *hits) {
  const int lane = threadIdx.x % WARP_SIZE, row = blockIdx.x * WARPS + threadIdx.x / WARP_SIZE;
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  if (row >= task.rows)
    return;
  float *sums = task.deltas.data + row * task.deltas.ld;
  const int label = task.labels[row];

  float largest = -INFINITY, total = 0, loss = 0;
  for (int c = lane; c < task.classes; c += WARP_SIZE)
    largest = fmaxf(largest, sums[c] + task.bias[c]);
  largest = warp_max(largest);
  for (int c = lane; c < task.classes; c += WARP_SIZE)
    total += __expf(sums[c] + task.bias[c] - largest);
  total = warp_sum(total);

  int guess = INT_MAX;
  for (int c = lane; c < task.classes; c += WARP_SIZE) {
    const float sum = sums[c] + task.bias[c];
    const Judgement unit = task.objective.loss == GEMMLAB_CROSS_ENTROPY
                               ? cross_entropy(sum - largest, total, c == label)
                               : squared_error(task.objective.output, sum, c == label);
    sums[c] = label == GEMMLAB_NO_SAMPLE ? 0 : task.scale * unit.delta;
    loss += unit.loss;
    guess = sum == largest && c < guess ? c : guess;
  }
  loss = warp_sum(loss);
  if (hits)
    guess = warp_reduce(guess, [](int left, int right) { return left < right ? left : right; });
  if (lane != 0 || label == GEMMLAB_NO_SAMPLE)
    return;
  task.losses[row] += loss;
  if (hits)
    hits[row] += guess == label;
}

} // namespace

gemmlab_status gemmlab_nn_loss(const gemmlab_loss_task *task, int32_t *hits, const gemmlab_card *card,
                               gemmlab_stream stream) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(task->rows, WARPS)),
                        .block = WARPS * WARP_SIZE,
                        .dependent = true};
  return launch(task->classes <= WARP_SIZE && !hits ? judge_narrow_rows : judge_rows, shape, *card, stream,
                *task, hits);
}
