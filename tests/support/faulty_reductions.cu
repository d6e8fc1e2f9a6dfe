// Sums of f32 with the faults that docs/reduction.md explains. Do not copy from here.
#include "common/arithmetic.h"
#include "common/block_reduce.cuh"
#include "common/launch.cuh"
#include "tests/support/reduce_trials.h"

namespace {

constexpr int THREADS = 256;

// __syncthreads() joins one block's threads. Block 0 reads sums that other blocks have yet to write, and a
// repeated call hides that: it finds the sums of the call before.
__global__ void sum_with_barrier_across_blocks(float *input, int n, float *block_sums, float *result) {
  __shared__ float tree[THREADS];
  const int i = blockIdx.x * THREADS + threadIdx.x;
  const float sum = block_tree_sum<THREADS>(i < n ? input[i] : 0, tree);
  if (threadIdx.x == 0)
    block_sums[blockIdx.x] = sum;
  __syncthreads();
  if (i == 0) {
    *result = 0;
    for (unsigned block = gridDim.x; block-- > 0;)
      *result += block_sums[block];
  }
}

// For one block. Nothing keeps the last warp's lanes in step, and with fewer than 64 elements its first step
// reads places that nobody wrote.
__global__ void sum_with_unrolled_last_warp(float *input, int n, float *, float *result) {
  __shared__ float tree[THREADS];
  const int own = threadIdx.x;
  if (own < n)
    tree[own] = input[own];
  __syncthreads();
  for (int half = THREADS / 2; half > WARP_SIZE; half /= 2) {
    if (own < half && own + half < n)
      tree[own] += tree[own + half];
    __syncthreads();
  }
  volatile float *last = tree;
  if (own < WARP_SIZE)
#pragma unroll
    for (int half = WARP_SIZE; half > 0; half /= 2)
      last[own] = last[own] + last[own + half];
  if (own == 0)
    *result = last[0];
}

// For one block. The answer is right, but the tree was built in the caller's array.
__global__ void sum_in_place(float *input, int n, float *, float *result) {
  const int own = threadIdx.x;
  for (int half = THREADS / 2; half > 0; half /= 2) {
    if (own < half && own + half < n)
      input[own] += input[own + half];
    __syncthreads();
  }
  if (own == 0)
    *result = input[0];
}

template <auto KERNEL> gemmlab_status run(const reduce_job *job, cudaStream_t stream) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(job->problem.n, THREADS)), .block = THREADS};
  return launch(KERNEL, shape, job->card, stream, static_cast<float *>(const_cast<void *>(job->input)),
                static_cast<int>(job->problem.n), static_cast<float *>(job->workspace),
                static_cast<float *>(job->result));
}

} // namespace

const reduce_strategy barrier_across_blocks = {.run = run<sum_with_barrier_across_blocks>};
const reduce_strategy unrolled_last_warp = {.run = run<sum_with_unrolled_last_warp>};
const reduce_strategy overwrites_its_input = {.run = run<sum_in_place>};
