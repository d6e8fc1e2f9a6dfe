// A last layer of a few classes is two products with almost no work and a loss between them: three launches
// that mostly wait for each other. Here they are one. A thread owns hidden units and keeps their weights in
// registers, so the way forward is a sum across the block and the way back needs no other thread.
#include "common/arithmetic.cuh"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "nn/objective.cuh"
#include "nn/warp_sums.cuh"
#include "ptx/grid_dependency.cuh"

#include <algorithm>

namespace {

constexpr int CLASSES = GEMMLAB_HEAD_MAX_CLASSES, MOST_THREADS = 512, MOST_WARPS = MOST_THREADS / WARP_SIZE;
static_assert(2 * CLASSES == WARP_SIZE, "a warp judges a pair of samples");

using Classes = Vector<float, CLASSES>;

__device__ Classes load_weights(const gemmlab_head_task &task, int unit) {
  Classes weights = {};
#pragma unroll
  for (int c = 0; c < CLASSES; c += 4)
    if (unit < task.units && c < task.loss.classes)
      *reinterpret_cast<Vector<float, 4> *>(&weights[c]) =
          *reinterpret_cast<const Vector<float, 4> *>(task.weights.data + unit * task.weights.ld + c);
  return weights;
}

// Each half of the warp has one sample's sums. Returns this lane's delta.
__device__ float judge_pair(const gemmlab_loss_task &task, int row, int label, float sum) {
  const int c = threadIdx.x % CLASSES;
  const Judgement unit = judge_across_lanes<CLASSES>(task.objective, sum, c < task.classes, c == label);
  const float delta = label == GEMMLAB_NO_SAMPLE ? 0 : task.scale * unit.delta;
  if (row < task.rows && c < task.classes)
    task.deltas.data[row * task.deltas.ld + c] = delta;
  // Under cross-entropy the label's lane has the whole loss.
  const float loss = task.objective.loss == GEMMLAB_CROSS_ENTROPY ? unit.loss : warp_sum<CLASSES>(unit.loss);
  if (c == label)
    atomicAdd(task.losses + row, static_cast<double>(loss)); // the only writer, but need not wait for a read
  return delta;
}

// A thread owns UNITS hidden units; a block takes PAIRS pairs of samples at a time.
template <int UNITS, int PAIRS> __global__ __launch_bounds__(MOST_THREADS) void head(gemmlab_head_task task) {
  constexpr int ROWS = 2 * PAIRS;
  __shared__ float warp_sums[PAIRS][MOST_WARPS][WARP_SIZE];
  __shared__ Classes deltas[ROWS];
  const int lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE, warps = blockDim.x / WARP_SIZE;
  const int judged = threadIdx.x / CLASSES, own_class = threadIdx.x % CLASSES, rows = task.loss.rows;
  const auto unit = [](int u) { return static_cast<int>(u * MOST_THREADS + threadIdx.x); };
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();

  Classes weights[UNITS];
#pragma unroll
  for (int u = 0; u < UNITS; u++)
    weights[u] = load_weights(task, unit(u));

  for (int first = blockIdx.x * ROWS; first < rows; first += gridDim.x * ROWS) {
    const int label =
        judged < ROWS && first + judged < rows ? task.loss.labels[first + judged] : GEMMLAB_NO_SAMPLE;
    const float bias = own_class < task.loss.classes ? task.loss.bias[own_class] : 0;
    const auto inside = [&](int r, int u) { return first + r < rows && unit(u) < task.units; };
    float hidden[ROWS][UNITS];
#pragma unroll
    for (int i = 0; i < ROWS * UNITS; i++) {
      const int r = i / UNITS, u = i % UNITS;
      hidden[r][u] = inside(r, u) ? task.hidden.data[(first + r) * task.hidden.ld + unit(u)] : 0;
    }

#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      float terms[WARP_SIZE] = {};
#pragma unroll
      for (int i = 0; i < WARP_SIZE * UNITS; i++) {
        const int term = i / UNITS, u = i % UNITS;
        terms[term] += hidden[2 * pair + term / CLASSES][u] * weights[u][term % CLASSES];
      }
      warp_sums[pair][warp][lane] = warp_sum_each(terms);
    }
    __syncthreads();

    if (warp < PAIRS) {
      float sum = bias;
#pragma unroll
      for (int other = 0; other < MOST_WARPS; other++)
        sum += other < warps ? warp_sums[warp][other][lane] : 0;
      deltas[judged][own_class] = judge_pair(task.loss, first + judged, label, sum);
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < ROWS * UNITS; i++) {
      const int r = i / UNITS, u = i % UNITS;
      const Classes delta = deltas[r];
      float sum = 0;
#pragma unroll
      for (int c = 0; c < CLASSES; c++)
        sum += delta[c] * weights[u][c];
      if (inside(r, u))
        task.hidden_deltas.data[(first + r) * task.hidden_deltas.ld + unit(u)] =
            sum * activation_slope(task.activation, hidden[r][u]);
    }
  }
}

template <int UNITS, int PAIRS>
gemmlab_status launch_head(const gemmlab_head_task &task, const gemmlab_card &card, cudaStream_t stream) {
  const int64_t warps = std::clamp<int64_t>(ceil_div(task.units, WARP_SIZE), PAIRS, MOST_WARPS);
  const int64_t blocks = std::min(ceil_div(task.loss.rows, 2 * PAIRS), card.sm_count * (MOST_WARPS / warps));
  const Launch shape = {.grid = static_cast<unsigned>(blocks),
                        .block = static_cast<unsigned>(warps * WARP_SIZE),
                        .dependent = true};
  return launch(head<UNITS, PAIRS>, shape, card, stream, task);
}

} // namespace

gemmlab_status gemmlab_nn_head(const gemmlab_head_task *task, const gemmlab_card *card,
                               gemmlab_stream stream) {
  if (task->units > MOST_THREADS)
    return launch_head<GEMMLAB_HEAD_MAX_UNITS / MOST_THREADS, 2>(*task, *card, stream);
  // Every block reads all the weights, so a block takes more samples once each SM has one.
  if (task->loss.rows > 4 * card->sm_count)
    return launch_head<1, 4>(*task, *card, stream);
  return launch_head<1, 1>(*task, *card, stream);
}
