// A reduction in two launches. Nothing within a kernel waits for all its blocks, but the end of a kernel
// does: the first leaves one sum for each block, and the second, a single block, adds those.
#pragma once

#include "common/arithmetic.h"
#include "common/launch.cuh"
#include "reduce/operation.cuh"

#include <algorithm>

// `Block` has THREADS, and sum(value), which gives thread 0 the sum of all the block's values.
template <class Op, class Block>
__global__ void sum_each_block(const typename Op::Input *input, int64_t n, typename Op::Partial *partials) {
  typename Op::Partial sum = {};
  const int64_t threads = int64_t{gridDim.x} * Block::THREADS;
  for (int64_t i = int64_t{blockIdx.x} * Block::THREADS + threadIdx.x; i < n; i += threads)
    sum += Op::term(input[i]);
  sum = Block::sum(sum);
  if (threadIdx.x == 0)
    partials[blockIdx.x] = sum;
}

template <class Op, class Block>
__global__ void sum_partials(const typename Op::Partial *partials, unsigned count,
                             typename Op::Result *result) {
  typename Op::Partial sum = {};
  for (unsigned i = threadIdx.x; i < count; i += Block::THREADS)
    sum += partials[i];
  sum = Block::sum(sum);
  if (threadIdx.x == 0)
    *result = Op::finish(sum);
}

template <class Block> gemmlab_status reduce_in_two_passes(const reduce_job *job, cudaStream_t stream) {
  const gemmlab_card &card = job->card;
  const int64_t resident_blocks = card.sm_count * (card.threads_per_sm / Block::THREADS);
  const unsigned blocks = std::min(ceil_div(job->problem.n, Block::THREADS), resident_blocks);
  return with_operation(job->problem, [&]<class Op>(Op) {
    auto *partials = static_cast<typename Op::Partial *>(job->workspace);
    GEMMLAB_TRY(launch(sum_each_block<Op, Block>, Launch{.grid = blocks, .block = Block::THREADS}, card,
                       stream, input_of<Op>(*job), job->problem.n, partials));
    return launch(sum_partials<Op, Block>, Launch{.grid = 1, .block = Block::THREADS}, card, stream, partials,
                  blocks, result_of<Op>(*job));
  });
}
