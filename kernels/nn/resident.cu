// One-sample SGD in one kernel, with every weight in a register.
//
// Each sample needs the update of the one before, so what counts is the length of that chain. Nearly all the
// arithmetic is in the first layer, and it can leave the chain. Sample s adds step[s] * x[s] to a hidden
// unit's weights, so the unit's sum for a later sample t is
//
//     (older weights) . x[t]  +  the sum, over the samples s that they lack, of  step[s] * (x[s] . x[t]).
//
// The overlaps x[s] . x[t] depend on the data alone. So follower blocks keep the first layer, and work a
// chunk of samples at a time with weights that are a few chunks old. One leader block, a thread to a hidden
// unit, corrects their sums, runs the second layer and sends the steps back. This is plain SGD in the data's
// order, with its sums grouped differently, and no message between blocks is waited for.
#include "common/arithmetic.h"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "nn/objective.cuh"
#include "nn/warp_sums.cuh"

#include <algorithm>

namespace {

constexpr int CHUNK = 8;               // samples
constexpr int LAG = 4;                 // the sums of chunk n use the steps of the chunks up to n - LAG
constexpr int WINDOW = CHUNK * LAG;    // so a step corrects fewer sums than this
constexpr int LABEL_SLOT = WINDOW - 1; // which leaves room for the label in a sample's row of overlaps
constexpr int FOLLOWER_UNITS = 4, WORD = 4, MOST_THREADS = 512, MOST_WARPS = MOST_THREADS / WARP_SIZE;
static_assert(WINDOW == WARP_SIZE && CHUNK * FOLLOWER_UNITS == WARP_SIZE);

// One value per sample and hidden unit, on its way between blocks. A value and the number of its chunk travel
// in one word, so no fence is needed. Each side answers the other, so LAG chunks of room are enough.
struct Mailbox {
  static constexpr int WORDS = WINDOW * MOST_THREADS;
  volatile uint64_t *words;

  __device__ volatile uint64_t &at(int chunk, int sample, int unit) const {
    return words[(static_cast<unsigned>(chunk) % LAG * CHUNK + sample) * MOST_THREADS + unit];
  }
  __device__ void send(int chunk, int sample, int unit, float value) const {
    at(chunk, sample, unit) = static_cast<uint64_t>(chunk + 1) << 32 | __float_as_uint(value);
  }
  __device__ static bool is_of(int chunk, uint64_t word) { return static_cast<int>(word >> 32) == chunk + 1; }
  __device__ static float value_of(uint64_t word) { return __uint_as_float(static_cast<uint32_t>(word)); }

  // The whole warp waits until every lane has its value. Lanes that leave a polling loop one by one can reach
  // the next barrier without the others.
  __device__ float receive(int chunk, int sample, int unit) const {
    uint64_t word;
    do
      word = at(chunk, sample, unit);
    while (!__all_sync(~0U, is_of(chunk, word)));
    return value_of(word);
  }
};

struct Workspace {
  Mailbox sums, steps;
  float *overlaps; // WINDOW for each sample
  int chunks;
};

// Four pixels; zeros outside the data.
__device__ uint32_t pixel_word(const gemmlab_samples &samples, int sample, int word) {
  if (sample < 0 || sample >= samples.count || word * WORD >= samples.width)
    return 0;
  return reinterpret_cast<const uint32_t *>(samples.pixels + sample * samples.pitch)[word];
}

// A warp to a sample s: entry k is x[s] . x[s + 1 + k], or zero where the followers have made that update.
__global__ void find_overlaps(gemmlab_samples samples, float *overlaps) {
  const int lane = threadIdx.x % WARP_SIZE, sample = blockIdx.x * CHUNK + threadIdx.x / WARP_SIZE;
  uint32_t dots[WINDOW] = {};
  for (int word = lane; word * WORD < samples.width; word += WARP_SIZE) {
    const uint32_t own = pixel_word(samples, sample, word);
#pragma unroll
    for (int k = 0; k < LABEL_SLOT; k++)
      dots[k] = __dp4a(own, pixel_word(samples, sample + 1 + k, word), dots[k]);
  }
  const float dot = static_cast<float>(warp_sum_each<WARP_SIZE>(dots)) * samples.scale * samples.scale;
  const int label = sample < samples.count ? samples.labels[sample] : GEMMLAB_NO_SAMPLE;
  const bool lacking = sample % CHUNK + 1 + lane < WINDOW;
  overlaps[int64_t{sample} * WINDOW + lane] = lane == LABEL_SLOT ? __int_as_float(label) : lacking ? dot : 0;
}

// A thread keeps the weights from one word of pixels to the block's units.
__device__ void follow(const gemmlab_resident_task &task, const Workspace &shared, int first_unit) {
  __shared__ __align__(16) float steps[WARP_SIZE];
  __shared__ float warp_sums[MOST_WARPS][WARP_SIZE];
  const int lane = threadIdx.x % WARP_SIZE, warp = threadIdx.x / WARP_SIZE;
  const int mail_sample = lane / FOLLOWER_UNITS, mail_unit = first_unit + lane % FOLLOWER_UNITS;
  const auto pixel = [](uint32_t word, int i) { return static_cast<float>(word >> 8 * i & 0xff); };
  float weights[WORD][FOLLOWER_UNITS] = {};
  const auto for_each_weight = [&](auto action) {
#pragma unroll
    for (int i = 0; i < WORD * FOLLOWER_UNITS; i++) {
      const int input = threadIdx.x * WORD + i / FOLLOWER_UNITS, unit = first_unit + i % FOLLOWER_UNITS;
      if (input < task.samples.width && unit < task.units)
        action(weights[i / FOLLOWER_UNITS][i % FOLLOWER_UNITS],
               task.first.data[input * task.first.ld + unit]);
    }
  };
  for_each_weight([](float &kept, float stored) { kept = stored; });

  for (int chunk = 0; chunk < shared.chunks + LAG; chunk++) {
    uint32_t finished[CHUNK], coming[CHUNK];
#pragma unroll
    for (int s = 0; s < CHUNK; s++) {
      finished[s] = pixel_word(task.samples, (chunk - LAG) * CHUNK + s, threadIdx.x);
      coming[s] = pixel_word(task.samples, chunk * CHUNK + s, threadIdx.x);
    }
    if (warp == 0)
      steps[lane] =
          chunk < LAG ? 0 : task.samples.scale * shared.steps.receive(chunk - LAG, mail_sample, mail_unit);
    __syncthreads();

    float sums[WARP_SIZE] = {};
#pragma unroll
    for (int i = 0; i < WORD; i++) {
#pragma unroll
      for (int j = 0; j < WARP_SIZE; j++)
        weights[i][j % FOLLOWER_UNITS] += steps[j] * pixel(finished[j / FOLLOWER_UNITS], i);
#pragma unroll
      for (int j = 0; j < WARP_SIZE; j++)
        sums[j] += weights[i][j % FOLLOWER_UNITS] * pixel(coming[j / FOLLOWER_UNITS], i);
    }
    warp_sums[warp][lane] = warp_sum_each<WARP_SIZE>(sums);
    __syncthreads();

    if (warp == 0 && chunk < shared.chunks) {
      float sum = 0;
      for (unsigned other = 0; other < blockDim.x / WARP_SIZE; other++)
        sum += warp_sums[other][lane];
      shared.sums.send(chunk, mail_sample, mail_unit, task.samples.scale * sum);
    }
  }
  for_each_weight([](float kept, float &stored) { stored = kept; });
}

// The second layer. A thread has its unit's weight to class (own ^ i) in weights[i], so that a shuffle at
// distance d always pairs register i with register i ^ d, and nothing is chosen by lane.
template <int CLASSES> struct OutputLayer {
  static constexpr int GROUPS = MOST_THREADS / CLASSES, BATCH = 8;
  // The padding keeps the lanes' wide reads on different banks.
  using GroupSums = Vector<float, GROUPS + 4>[CLASSES];

  float weights[CLASSES], bias;

  // The sum of this lane's class, over the units of all `groups` groups of CLASSES lanes.
  __device__ float forward(float hidden, GroupSums &group_sums, int groups) const {
    float terms[CLASSES];
#pragma unroll
    for (int i = 0; i < CLASSES; i++)
      terms[i] = hidden * weights[i];
#pragma unroll
    for (int i = 4; i < CLASSES; i++)
      terms[i % 4] += shuffle_xor(terms[i], i / 4 * 4);
#pragma unroll
    for (int i = 1; i < 4; i++)
      terms[0] += shuffle_xor(terms[i], i);
    auto &own_sums = group_sums[threadIdx.x % CLASSES];
    own_sums[threadIdx.x / CLASSES] = terms[0];
    __syncthreads();
    const auto add_batch = [&](int first) {
      const auto part = *reinterpret_cast<const Vector<float, BATCH> *>(&own_sums[first]);
      return ((part[0] + part[1]) + (part[2] + part[3])) + ((part[4] + part[5]) + (part[6] + part[7]));
    };
    float sum = bias + add_batch(0);
#pragma unroll 1
    for (int first = BATCH; first < groups; first += BATCH)
      sum += add_batch(first);
    return sum;
  }

  // Takes the step of this lane's class, and returns the unit's before its slope.
  __device__ float backward(float hidden, float step) {
    float chains[4] = {};
#pragma unroll
    for (int i = 0; i < CLASSES; i++) {
      const float class_step = i == 0 ? step : __shfl_xor_sync(~0U, step, i);
      chains[i % 4] += weights[i] * class_step;
      weights[i] += hidden * class_step;
    }
    bias += step;
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
  }
};

// What the leader reads for a chunk. It asks a chunk ahead, so that it never waits for memory.
struct Delivery {
  uint64_t sums[CHUNK];
  float overlaps[CHUNK];

  __device__ void request(const Workspace &shared, int chunk) {
#pragma unroll
    for (int s = 0; s < CHUNK; s++) {
      sums[s] = shared.sums.at(chunk, s, threadIdx.x);
      overlaps[s] = shared.overlaps[(int64_t{chunk} * CHUNK + s) * WINDOW + threadIdx.x % WARP_SIZE];
    }
  }

  // Asks again, if need be, until the whole warp has its sums.
  __device__ void complete(const Workspace &shared, int chunk, bool is_unit) {
    for (;; request(shared, chunk)) {
      bool arrived = true;
#pragma unroll
      for (const uint64_t word : sums)
        arrived &= Mailbox::is_of(chunk, word);
      if (__all_sync(~0U, arrived || !is_unit))
        return;
    }
  }
};

template <int CLASSES, gemmlab_activation ACTIVATION>
__device__ void lead(const gemmlab_resident_task &task, const Workspace &shared) {
  // Samples take turns at two sets of sums, so that one barrier a sample is enough.
  __shared__ typename OutputLayer<CLASSES>::GroupSums group_sums[2];
  __shared__ Vector<float, WINDOW> staged[MOST_WARPS][CHUNK];
  const int unit = threadIdx.x, own = unit % CLASSES, threads = round_up(task.units, WARP_SIZE);
  const bool is_unit = unit < task.units, is_class = own < task.classes;
  if (unit < 2 * CLASSES)
    group_sums[0][own] = group_sums[1][own] = {};
  __syncthreads();
  if (__all_sync(~0U, !is_unit))
    return;

  float *stored = task.second.data + unit * task.second.ld;
  float *stored_bias = task.second.data + task.units * task.second.ld + own;
  float *stored_hidden_bias = task.first.data + task.samples.width * task.first.ld + unit;
  OutputLayer<CLASSES> layer = {.bias = is_class ? *stored_bias : 0};
#pragma unroll
  for (int i = 0; i < CLASSES; i++)
    layer.weights[i] = is_unit && (own ^ i) < task.classes ? stored[own ^ i] : 0;
  float hidden_bias = is_unit ? *stored_hidden_bias : 0;

  float pending[WINDOW] = {}; // the unit's sums for this sample and those after it, as far as known
  double loss = 0;
  Delivery delivery;
  delivery.request(shared, 0);
  for (int chunk = 0; chunk < shared.chunks; chunk++) {
    auto &rows = staged[unit / WARP_SIZE];
    delivery.complete(shared, chunk, is_unit);
    __syncwarp();
#pragma unroll
    for (int s = 0; s < CHUNK; s++) {
      rows[s][unit % WARP_SIZE] = delivery.overlaps[s];
      pending[s] += Mailbox::value_of(delivery.sums[s]);
    }
    __syncwarp();
    delivery.request(shared, chunk + 1 < shared.chunks ? chunk + 1 : chunk);

    float chunk_loss = 0;
#pragma unroll 1
    for (int s = 0; s < CHUNK; s++) {
      const int label = __float_as_int(rows[s][LABEL_SLOT]);
      const float hidden = is_unit ? activate(ACTIVATION, pending[0] + hidden_bias) : 0;
      const float sum = layer.forward(hidden, group_sums[s % 2], threads / CLASSES);
      const Judgement verdict = judge_across_lanes<CLASSES>(task.objective, sum, is_class, own == label);
      const bool present = label != GEMMLAB_NO_SAMPLE;
      chunk_loss += present ? verdict.loss : 0;
      const float step = layer.backward(hidden, present ? -task.rate * verdict.delta : 0) *
                         activation_slope(ACTIVATION, hidden);
      shared.steps.send(chunk, s, unit, step);
      hidden_bias += step;
      const Vector<float, WINDOW> overlaps = rows[s];
#pragma unroll
      for (int k = 0; k < LABEL_SLOT; k++)
        pending[k] = pending[k + 1] + step * overlaps[k];
    }
    loss += chunk_loss;
  }

#pragma unroll
  for (int i = 0; i < CLASSES; i++)
    if (is_unit && (own ^ i) < task.classes)
      stored[own ^ i] = layer.weights[i];
  if (is_unit)
    *stored_hidden_bias = hidden_bias;
  if (unit < task.classes)
    *stored_bias = layer.bias;
  loss = warp_sum<CLASSES>(loss);
  if (unit == 0)
    *task.loss += loss;
}

// More classes take more registers, which leaves room for fewer threads.
constexpr int most_threads(int class_lanes) { return MOST_THREADS * (WARP_SIZE / 2) / class_lanes; }

template <int CLASSES, gemmlab_activation ACTIVATION>
__global__ __launch_bounds__(most_threads(CLASSES), 1) void train(gemmlab_resident_task task,
                                                                  Workspace shared) {
  if (blockIdx.x == 0)
    lead<CLASSES, ACTIVATION>(task, shared);
  else
    follow(task, shared, (blockIdx.x - 1) * FOLLOWER_UNITS);
}

int class_lanes(const gemmlab_resident_task &task) {
  return task.classes <= WARP_SIZE / 2 ? WARP_SIZE / 2 : WARP_SIZE;
}

auto kernel_for(const gemmlab_resident_task &task) {
  const bool narrow = class_lanes(task) < WARP_SIZE;
  if (task.activation == GEMMLAB_RELU)
    return narrow ? train<WARP_SIZE / 2, GEMMLAB_RELU> : train<WARP_SIZE, GEMMLAB_RELU>;
  return narrow ? train<WARP_SIZE / 2, GEMMLAB_SIGMOID> : train<WARP_SIZE, GEMMLAB_SIGMOID>;
}

Launch shape_for(const gemmlab_resident_task &task) {
  const int64_t threads = std::max<int64_t>(task.units, ceil_div(task.samples.width, WORD));
  return {.grid = static_cast<unsigned>(1 + ceil_div(task.units, FOLLOWER_UNITS)),
          .block = static_cast<unsigned>(round_up(threads, WARP_SIZE)),
          .cooperative = true};
}

constexpr size_t MAIL_BYTES = 2 * sizeof(uint64_t) * Mailbox::WORDS;

} // namespace

bool gemmlab_nn_resident_fits(const gemmlab_resident_task *task, const gemmlab_card *card) {
  const Launch shape = shape_for(*task);
  const int threads = static_cast<int>(shape.block.x);
  int blocks_per_sm = 0;
  return task->activation != GEMMLAB_LINEAR && task->classes <= WARP_SIZE &&
         threads <= most_threads(class_lanes(*task)) &&
         cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, kernel_for(*task), threads, 0) ==
             cudaSuccess &&
         static_cast<int>(shape.grid.x) <= blocks_per_sm * card->sm_count;
}

size_t gemmlab_nn_resident_workspace_bytes(const gemmlab_resident_task *task) {
  return MAIL_BYTES + round_up(task->samples.count, CHUNK) * WINDOW * sizeof(float);
}

gemmlab_status gemmlab_nn_resident(const gemmlab_resident_task *task, const gemmlab_card *card,
                                   gemmlab_stream stream) {
  auto *mail = static_cast<uint64_t *>(task->workspace);
  const Workspace shared = {.sums = {mail},
                            .steps = {mail + Mailbox::WORDS},
                            .overlaps = reinterpret_cast<float *>(mail + 2 * Mailbox::WORDS),
                            .chunks = static_cast<int>(ceil_div(task->samples.count, CHUNK))};
  GEMMLAB_TRY_CUDA(cudaMemsetAsync(mail, 0, MAIL_BYTES, stream));
  GEMMLAB_TRY(launch(find_overlaps,
                     {.grid = static_cast<unsigned>(shared.chunks), .block = CHUNK * WARP_SIZE}, *card,
                     stream, task->samples, shared.overlaps));
  return launch(kernel_for(*task), shape_for(*task), *card, stream, *task, shared);
}
