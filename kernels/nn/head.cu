// A last layer of a few classes is two products with almost no work and a loss between them: three launches
// that mostly wait for each other. Here they are one. A block takes two samples at a time, and a thread keeps
// 4 x 4 tiles of the weights in registers for the way forward and the way back.
#include "common/arithmetic.h"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "nn/objective.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/settle.cuh"

#include <algorithm>

namespace {

constexpr int CLASSES = GEMMLAB_HEAD_MAX_CLASSES, ROWS = 2, QUAD = 4;
constexpr int MOST_THREADS = 512, MOST_WARPS = MOST_THREADS / WARP_SIZE;
static_assert(ROWS * CLASSES == WARP_SIZE && CLASSES == QUAD * QUAD);

using Quad = Vector<float, QUAD>;

__device__ Quad load_quad(const float *first, bool inside) {
  return inside ? *reinterpret_cast<const Quad *>(first) : Quad{};
}

// Four neighbouring threads have the same four units, and four classes each.
struct Tile {
  Quad weights[QUAD];
  float own_hidden[ROWS]; // each of the four finds the delta of one unit

  __device__ void forward(int row, const Quad &hidden, float *sums) {
#pragma unroll
    for (unsigned u = 0; u < QUAD; u++) {
      if (u == 0 || u == threadIdx.x % QUAD)
        own_hidden[row] = hidden[u];
#pragma unroll
      for (int c = 0; c < QUAD; c++)
        sums[c] += hidden[u] * weights[u][c];
    }
  }

  __device__ float backward(int row, const Quad &deltas, gemmlab_activation activation) const {
    float sums[QUAD] = {};
#pragma unroll
    for (int i = 0; i < QUAD * QUAD; i++)
      sums[i % QUAD] += weights[i % QUAD][i / QUAD] * deltas[i / QUAD];
    return warp_sum_each<QUAD>(sums) * activation_slope(activation, own_hidden[row]);
  }
};

// The padding keeps the lanes' wide reads on different banks.
using WarpSums = Quad[WARP_SIZE][MOST_WARPS / QUAD + 1];

// Lane i of every warp gets the block's sum for row i / CLASSES and class i % CLASSES.
__device__ float add_across_block(float (&sums)[ROWS * QUAD], WarpSums &warp_sums) {
  const unsigned lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE;
  const unsigned held = lane / CLASSES * CLASSES + lane % QUAD * QUAD + lane / QUAD % QUAD;
  warp_sums[held][warp / QUAD][warp % QUAD] = warp_sum_each<ROWS * QUAD, QUAD>(sums);
  __syncthreads();
  const auto add = [](const Quad part) { return (part[0] + part[1]) + (part[2] + part[3]); };
  float sum = add(warp_sums[lane][0]);
#pragma unroll 1
  for (unsigned i = 1; i < blockDim.x / (QUAD * WARP_SIZE); i++)
    sum += add(warp_sums[lane][i]);
  return sum;
}

// An SM gets MOST_THREADS at most. For older cards ptxas must be told, or it spills to make room for more.
#if __CUDA_ARCH__ >= 900
#define HEAD_BOUNDS __launch_bounds__(MOST_THREADS)
#else
#define HEAD_BOUNDS __launch_bounds__(MOST_THREADS, 1)
#endif

// A thread has TILES tiles, MOST_THREADS units apart.
template <int TILES> __global__ HEAD_BOUNDS void head(gemmlab_head_task task) {
  // Turns alternate between two sets, so that one barrier a turn is enough.
  __shared__ WarpSums warp_sums[2];
  const gemmlab_loss_task &loss = task.loss;
  const int unit = threadIdx.x, first_unit = threadIdx.x / QUAD * QUAD,
            first_class = threadIdx.x % QUAD * QUAD;
  const int own_row = threadIdx.x % WARP_SIZE / CLASSES, own_class = threadIdx.x % CLASSES;
  const int stride = gridDim.x * ROWS;
  int first = blockIdx.x * ROWS;
  const float *weights = task.weights.data + first_unit * task.weights.ld + first_class;
  const float *hidden = task.hidden.data + first * task.hidden.ld + first_unit;
  float *hidden_deltas = task.hidden_deltas.data + first * task.hidden_deltas.ld + unit;
  ptx::settle_global(weights);
  ptx::settle_global(hidden);
  ptx::settle_global(hidden_deltas);
  ptx::wait_once_settled();
  ptx::launch_dependents();

  Tile tiles[TILES];
#pragma unroll
  for (int i = 0; i < TILES * QUAD; i++) {
    const int after = i / QUAD * MOST_THREADS + i % QUAD;
    tiles[i / QUAD].weights[i % QUAD] = load_quad(
        weights + after * task.weights.ld, first_unit + after < task.units && first_class < loss.classes);
  }
  const float bias = own_class < loss.classes ? loss.bias[own_class] : 0;

  int turn = 0;
  do {
    const int row = first + own_row, label = row < loss.rows ? loss.labels[row] : GEMMLAB_NO_SAMPLE;
    float sums[ROWS * QUAD] = {};
#pragma unroll
    for (int i = 0; i < TILES * ROWS; i++) {
      const int r = i % ROWS, after = i / ROWS * MOST_THREADS;
      const bool inside = first + r < loss.rows && first_unit + after < task.units;
      tiles[i / ROWS].forward(r, load_quad(hidden + r * task.hidden.ld + after, inside), sums + r * QUAD);
    }

    const Judgement judged =
        judge_across_lanes<CLASSES>(loss.objective, bias + add_across_block(sums, warp_sums[turn]),
                                    own_class < loss.classes, own_class == label);
    const float delta = label == GEMMLAB_NO_SAMPLE ? 0 : loss.scale * judged.delta;

#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      Quad deltas;
#pragma unroll
      for (int c = 0; c < QUAD; c++)
        deltas[c] = __shfl_sync(~0U, delta, r * CLASSES + first_class + c);
      float *to = hidden_deltas + r * task.hidden_deltas.ld;
#pragma unroll
      for (int t = 0; t < TILES; t++) {
        const float hidden_delta = tiles[t].backward(r, deltas, task.activation);
        if (first + r < loss.rows && unit + t * MOST_THREADS < task.units)
          to[t * MOST_THREADS] = hidden_delta;
      }
    }
    if (unit < WARP_SIZE)
      record<CLASSES>(loss, row, label, delta, judged.loss);
    hidden += stride * task.hidden.ld;
    hidden_deltas += stride * task.hidden_deltas.ld;
    turn ^= 1;
  } while ((first += stride) < loss.rows);
}

} // namespace

gemmlab_status gemmlab_nn_head(const gemmlab_head_task *task, const gemmlab_card *card,
                               gemmlab_stream stream) {
  const int64_t threads = std::min<int64_t>(round_up(task->units, QUAD * WARP_SIZE), MOST_THREADS);
  const int64_t blocks = std::min(ceil_div(task->loss.rows, ROWS), card->sm_count * (MOST_THREADS / threads));
  const Launch shape = {
      .grid = static_cast<unsigned>(blocks), .block = static_cast<unsigned>(threads), .dependent = true};
  return launch(task->units <= MOST_THREADS ? head<1> : head<GEMMLAB_HEAD_MAX_UNITS / MOST_THREADS>, shape,
                *card, stream, *task);
}
