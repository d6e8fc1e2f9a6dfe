// The baseline: CUB's DeviceReduce, given every advantage. Its workspace is ready, its offsets are 32 bits
// wide where they can be, and energy is one fused pass, with the last division done as the result is stored.
#include "common/status.h"
#include "reduce/operation.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

namespace {

struct Term {
  __host__ __device__ Moments operator()(int32_t count) const { return Energy::term(count); }
};

struct Finish {
  __host__ __device__ double operator()(Moments sum) const { return Energy::finish(sum); }
};

template <class Op, class Count> cudaError_t reduce(Op, const reduce_job &job, Count n, cudaStream_t stream) {
  size_t bytes = REDUCE_WORKSPACE_BYTES;
  return cub::DeviceReduce::Sum(job.workspace, bytes, input_of<Op>(job), result_of<Op>(job), n, stream);
}

template <class Count> cudaError_t reduce(Energy, const reduce_job &job, Count n, cudaStream_t stream) {
  size_t bytes = REDUCE_WORKSPACE_BYTES;
  const int32_t *counts = input_of<Energy>(job);
  const auto result = thrust::make_transform_output_iterator(result_of<Energy>(job), Finish{});
  const cuda::std::plus<Moments> add;
#if CUB_VERSION >= 200400
  // CUB uses vector loads only on a plain pointer, so it is faster to let it apply the transform itself.
  return cub::DeviceReduce::TransformReduce(job.workspace, bytes, counts, result, n, add, Term{}, Moments{},
                                            stream);
#else
  return cub::DeviceReduce::Reduce(job.workspace, bytes, thrust::make_transform_iterator(counts, Term{}),
                                   result, n, add, Moments{}, stream);
#endif
}

gemmlab_status run(const reduce_job *job, cudaStream_t stream) {
  const int64_t n = job->problem.n;
  const cudaError_t error = with_operation(job->problem, [&](auto op) {
    return n <= INT32_MAX ? reduce(op, *job, static_cast<int32_t>(n), stream) : reduce(op, *job, n, stream);
  });
  return gemmlab_cuda_status(error, "cub::DeviceReduce");
}

} // namespace

extern "C" const reduce_strategy reduce_strategy_cub = {
    .name = "cub",
    .idea = "CUB's DeviceReduce",
    .flags = GEMMLAB_BASELINE,
    .rung = 900,
    .run = run,
};
