// Turns a stretch of the data set, kept as bytes, into a batch of inputs: a block to a sample.
#include "common/launch.cuh"
#include "nn/nn.h"
#include "ptx/grid_dependency.cuh"

namespace {

constexpr int THREADS = 256;

__global__ __launch_bounds__(THREADS) void load_batch(gemmlab_batch_task task) {
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  const gemmlab_samples &samples = task.samples;
  const int64_t row = blockIdx.x, sample = row + *task.cursor + task.offset;
  const bool present = sample < samples.count;
  if (threadIdx.x == 0)
    task.labels[row] = present ? samples.labels[sample] : GEMMLAB_NO_SAMPLE;
  const uint8_t *__restrict__ pixels = samples.pixels + sample * samples.pitch;
  float *__restrict__ inputs = task.inputs.data + row * task.inputs.ld;
#pragma unroll 4
  for (int i = threadIdx.x; i < samples.width; i += THREADS)
    inputs[i] = present ? samples.scale * static_cast<float>(pixels[i]) : 0;
}

} // namespace

gemmlab_status gemmlab_nn_load_batch(const gemmlab_batch_task *task, const gemmlab_card *card,
                                     gemmlab_stream stream) {
  const Launch shape = {.grid = static_cast<unsigned>(task->rows), .block = THREADS, .dependent = true};
  return launch(load_batch, shape, *card, stream, *task);
}
