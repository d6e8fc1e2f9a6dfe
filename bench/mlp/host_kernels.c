#include "bench/mlp/host_kernels.h"

#include <math.h>
#include <string.h>

static float activate(gemmlab_activation activation, float sum) {
  if (activation == GEMMLAB_RELU)
    return sum < 0 ? 0 : sum;
  return activation == GEMMLAB_SIGMOID ? 1 / (1 + expf(-sum)) : sum;
}

static float slope(gemmlab_activation activation, float activated) {
  if (activation == GEMMLAB_RELU)
    return activated > 0;
  return activation == GEMMLAB_SIGMOID ? activated * (1 - activated) : 1;
}

/* These two turn a sample's sums into its deltas, and return its loss. */
static float cross_entropy(const gemmlab_loss_task *task, float *sums, int label, float largest) {
  const float shifted_label = sums[label] - largest;
  float total = 0;
  for (int c = 0; c < task->classes; c++)
    total += sums[c] = expf(sums[c] - largest);
  for (int c = 0; c < task->classes; c++)
    sums[c] = task->scale * (sums[c] / total - (float)(c == label));
  return logf(total) - shifted_label;
}

static float squared_error(const gemmlab_loss_task *task, float *sums, int label) {
  float loss = 0;
  for (int c = 0; c < task->classes; c++) {
    const float output = activate(task->objective.output, sums[c]), miss = output - (float)(c == label);
    sums[c] = task->scale * miss * slope(task->objective.output, output);
    loss += miss * miss / 2;
  }
  return loss;
}

void host_loss(const gemmlab_loss_task *task, int32_t *hits) {
  for (int row = 0; row < task->rows; row++) {
    float *sums = task->deltas.data + row * task->deltas.ld;
    const int label = task->labels[row];
    if (label == GEMMLAB_NO_SAMPLE) {
      memset(sums, 0, (size_t)task->classes * sizeof *sums);
      continue;
    }
    int guess = 0;
    for (int c = 0; c < task->classes; c++) {
      sums[c] += task->bias[c];
      guess = sums[c] > sums[guess] ? c : guess;
    }
    if (hits)
      hits[row] += guess == label;
    task->losses[row] += task->objective.loss == GEMMLAB_CROSS_ENTROPY
                             ? cross_entropy(task, sums, label, sums[guess])
                             : squared_error(task, sums, label);
  }
}

void host_load_batch(const gemmlab_batch_task *task) {
  const gemmlab_samples *samples = &task->samples;
  for (int64_t row = 0; row < task->rows; row++) {
    const int64_t sample = row + *task->cursor + task->offset;
    const bool present = sample < samples->count;
    float *inputs = task->inputs.data + row * task->inputs.ld;
    task->labels[row] = present ? samples->labels[sample] : GEMMLAB_NO_SAMPLE;
    for (int i = 0; i < samples->width; i++)
      inputs[i] = present ? samples->scale * (float)samples->pixels[sample * samples->pitch + i] : 0;
  }
}

void host_slope(const gemmlab_problem *problem, const gemmlab_epilogue *epilogue, float *c) {
  for (int64_t row = 0; row < problem->m; row++)
    for (int64_t column = 0; column < problem->n; column++)
      c[row * problem->ldc + column] *=
          slope(epilogue->activation, epilogue->activated[row * epilogue->ld_activated + column]);
}
