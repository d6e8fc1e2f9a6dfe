#include "harness/check/operands_device.h"

#include "common/arithmetic.h"
#include "common/launch.cuh"

#include <algorithm>

namespace {

constexpr int THREADS = 128, LEAST_PER_THREAD = 32;

template <class Visit> __device__ void for_each_element(const test_data &data, Visit visit) {
  const int64_t first = int64_t{blockIdx.x} * THREADS + threadIdx.x, step = int64_t{gridDim.x} * THREADS;
#pragma unroll
  for (int matrix = 0; matrix < OPERAND_COUNT; matrix++)
#pragma unroll 1
    for (int64_t index = first; index < data.buffers[matrix].length; index += step)
      visit(static_cast<matrix_name>(matrix), index);
}

__global__ __launch_bounds__(THREADS) void fill_buffers(const test_data data) {
  for_each_element(data, [&](matrix_name matrix, int64_t index) { fill_element(&data, matrix, index); });
}

__global__ __launch_bounds__(THREADS, 4) void judge_buffers(const test_data data, tally *tallies) {
  __shared__ tally tree[THREADS];
  tally own = empty_tally();
  for_each_element(data,
                   [&](matrix_name matrix, int64_t index) { judge_element(&data, matrix, index, &own); });
  tree[threadIdx.x] = own;
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      merge_tally(&tree[threadIdx.x], &tree[threadIdx.x + half]);
  }
  if (threadIdx.x == 0)
    tallies[blockIdx.x] = tree[0];
}

Launch sweep_of(const test_data &data) {
  int64_t longest = 0;
  for (const buffer &each : data.buffers)
    longest = std::max(longest, each.length);
  const int64_t blocks =
      std::min<int64_t>(ceil_div(longest, THREADS * LEAST_PER_THREAD), MOST_DEVICE_TALLIES);
  return {.grid = static_cast<unsigned>(blocks), .block = THREADS};
}

} // namespace

gemmlab_status fill_on_device(const test_data *data, gemmlab_stream stream) {
  return launch(fill_buffers, sweep_of(*data), gemmlab_card{}, stream, *data);
}

gemmlab_status judge_on_device(const test_data *data, tally *tallies, int *count, gemmlab_stream stream) {
  const Launch shape = sweep_of(*data);
  *count = static_cast<int>(shape.grid.x);
  return launch(judge_buffers, shape, gemmlab_card{}, stream, *data, tallies);
}
