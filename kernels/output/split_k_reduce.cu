#include "output/split_k.h"

#include "common/launch.cuh"
#include "cost/coefficients.h"
#include "cost/rates.h"
#include "output/output.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/settle.cuh"

#include <algorithm>
#include <cmath>

namespace {

constexpr int THREADS = 256, WIDTH = 4, MOST_SHARERS = 32, BATCH = 8;

// Adds `count` vectors that lie `pitch` apart. All of a batch's reads are in flight before the first is used.
template <class Partial>
__device__ void add_all(Partial &total, const Partial *parts, unsigned pitch, int count) {
#pragma unroll 1
  for (; count > 0; count -= BATCH, parts += size_t{pitch} * BATCH) {
    Partial batch[BATCH] = {};
#pragma unroll
    for (int j = 0; j < BATCH; j++)
      if (j < count)
        batch[j] = parts[size_t{pitch} * j];
#pragma unroll
    for (const Partial &part : batch)
#pragma unroll
      for (int i = 0; i < WIDTH; i++)
        total[i] += part[i];
  }
}

// The threads along y share the partial sums of one vector of C. Many splits mean a small C, and one thread a
// vector would then be a few threads, each with a long chain of reads.
template <class T>
__global__ __launch_bounds__(THREADS, 2) void split_k_reduce(const AccumulatorOf<T> *partials, int splits,
                                                             Output<T> output) {
  using Partial = Vector<AccumulatorOf<T>, WIDTH>;
  __shared__ Partial shares[THREADS];
  const int64_t per_row = output.partial_ld() / WIDTH, count = output.m * per_row;
  const int64_t at = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  int64_t row = at / per_row, column = at % per_row * WIDTH;
  const bool inside = at < count && column < output.n;
  int own_splits = inside ? static_cast<int>((splits + blockDim.y - 1 - threadIdx.y) / blockDim.y) : 0;
  const Partial *first = reinterpret_cast<const Partial *>(partials) + threadIdx.y * count + at;
  ptx::settle(row);
  ptx::settle(column);
  ptx::settle(own_splits);
  ptx::settle_global(first);
  ptx::wait_once_settled();
  ptx::launch_dependents();

  Partial total = {};
  add_all(total, first, static_cast<unsigned>(blockDim.y * count), own_splits);
  if (blockDim.y > 1) {
    shares[threadIdx.y * blockDim.x + threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y > 0)
      return;
    add_all(total, shares + blockDim.x + threadIdx.x, blockDim.x, static_cast<int>(blockDim.y) - 1);
  }
  output.store(row, column, total);
}

} // namespace

double gemmlab_split_k_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits) {
  if (splits <= 1)
    return 0;
  const size_t bytes = gemmlab_partial_bytes(problem, splits);
  if (bytes > GEMMLAB_MOST_PARTIAL_BYTES)
    return INFINITY;
  return gemmlab_kernel_us(
      card, FITTED(card, "split_k.start"), 0,
      FITTED(card, "split_k.memory_slack") * gemmlab_streaming_us(card, static_cast<double>(bytes)), 1);
}

gemmlab_status gemmlab_split_k_reduce(const gemmlab_job *job, const gemmlab_operands *operands, int splits,
                                      gemmlab_stream stream) {
  if (splits == 1)
    return GEMMLAB_OK;
  unsigned sharers = 1;
  while (sharers < MOST_SHARERS && static_cast<int>(sharers) * BATCH < splits)
    sharers *= 2;
  const int64_t vectors = job->problem.m * gemmlab_partial_ld(job->problem.n) / WIDTH;
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(vectors, THREADS / sharers)),
                        .block = {THREADS / sharers, sharers},
                        .dependent = true};
  return with_element(job->problem.type, [&](auto element) {
    using T = decltype(element);
    Output<T> output = output_of<T>(*job, *operands);
    if (splits == 0)
      output.epilogue.alpha = 0; // an infinite alpha times an empty sum would give NaN
    return launch(split_k_reduce<T>, shape, job->card, stream,
                  static_cast<const AccumulatorOf<T> *>(job->workspace), splits, output);
  });
}
