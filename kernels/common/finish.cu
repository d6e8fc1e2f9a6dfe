#include "common/finish.h"

#include "common/launch.cuh"
#include "common/output.cuh"
#include "ptx/grid_dependency.cuh"
#include "rates.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr int THREADS = 256, WIDTH = 4, MOST_SHARERS = 32;

// The threads along y share the parts of one vector of C: many parts mean a small C, which alone would leave
// each of a few threads a long chain of reads.
template <class T>
__global__ __launch_bounds__(THREADS) void add_parts(const SumOf<T> *partials, int splits, Output<T> output) {
  using Sums = Vector<SumOf<T>, WIDTH>;
  __shared__ Sums shares[THREADS];
  const int64_t per_row = round_up(output.n, GEMMLAB_PARTIAL_ROW_MULTIPLE) / WIDTH,
                count = output.m * per_row;
  const int64_t at = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t row = at / per_row, column = at % per_row * WIDTH;
  ptx::launch_dependents();
  ptx::wait_for_previous_kernel();

  Sums total = {};
  const auto add = [&](const Sums part) {
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
      total[i] += part[i];
  };
  if (at < count && column < output.n)
#pragma unroll 4
    for (unsigned part = threadIdx.y; part < static_cast<unsigned>(splits); part += blockDim.y)
      add(reinterpret_cast<const Sums *>(partials)[part * count + at]);
  if (blockDim.y > 1) {
    shares[threadIdx.y * blockDim.x + threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y > 0)
      return;
    for (unsigned sharer = 1; sharer < blockDim.y; sharer++)
      add(shares[sharer * blockDim.x + threadIdx.x]);
  }
  output.store(row, column, total);
}

} // namespace

double gemmlab_finish_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits) {
  constexpr double LAUNCH_US = 1.3;
  if (splits <= 1)
    return 0;
  const size_t bytes = gemmlab_partial_bytes(problem, splits);
  if (bytes > GEMMLAB_MOST_PARTIAL_BYTES)
    return INFINITY;
  return LAUNCH_US + gemmlab_streaming_us(card, static_cast<double>(bytes));
}

gemmlab_status gemmlab_finish(const gemmlab_job *job, const gemmlab_operands *operands, int splits,
                              gemmlab_stream stream) {
  if (splits == 1)
    return GEMMLAB_OK;
  unsigned sharers = 1;
  while (sharers < MOST_SHARERS && static_cast<int>(sharers) * 4 < splits)
    sharers *= 2;
  const int64_t vectors = job->problem.m * round_up(job->problem.n, GEMMLAB_PARTIAL_ROW_MULTIPLE) / WIDTH;
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(vectors, THREADS / sharers)),
                        .block = {THREADS / sharers, sharers},
                        .dependent = true};
  return with_element(job->problem.type, [&](auto element) {
    using T = decltype(element);
    Output<T> output = output_of<T>(*job, *operands);
    if (splits == 0)
      output.alpha = 0; // an infinite alpha times an empty sum would give NaN
    return launch(add_parts<T>, shape, job->card, stream, static_cast<const SumOf<T> *>(job->workspace),
                  splits, output);
  });
}
