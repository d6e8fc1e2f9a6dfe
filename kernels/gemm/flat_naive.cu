// One thread per output, on flat arrays. pointer_naive puts the row on threadIdx.x, so each load of a warp
// touches many rows. Here the column is on threadIdx.x: a warp reads one value of A and 32 neighbours in B.
#include "common/launch.cuh"
#include "common/operand.cuh"
#include "common/output.cuh"

namespace {

constexpr int BM = 8, BN = 32;

template <class T> __global__ void flat_naive(Operand<T> a, Operand<T> b, Output<T> output) {
  // The grid is one-dimensional because its y and z stop at 65,535.
  const unsigned tiles_per_row = ceil_div(output.n, BN);
  const int64_t row = int64_t{blockIdx.x / tiles_per_row} * BM + threadIdx.y;
  const int64_t column = int64_t{blockIdx.x % tiles_per_row} * BN + threadIdx.x;
  if (row >= output.m || column >= output.n)
    return;
  SumOf<T> sum = 0;
  for (int64_t k = 0; k < a.depth; k++)
    sum += SumOf<T>(a.at(row, k)) * SumOf<T>(b.at(column, k));
  output.store(row, column, sum);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(problem.m, BM) * ceil_div(problem.n, BN)),
                        .block = {BN, BM}};
  return with_element(problem.type, [&](auto element) {
    using T = decltype(element);
    return launch(flat_naive<T>, shape, job->card, stream, operand_a<T>(problem, *operands),
                  operand_b<T>(problem, *operands), output_of<T>(*job, *operands));
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_flat_naive = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "flat_naive",
    .idea = "one thread per output, flat arrays, coalesced",
    .arithmetic = "fma",
    .types = GEMMLAB_ALL_TYPES & ~GEMMLAB_TYPE_BIT(GEMMLAB_TF32),
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 110,
    .run = run,
};
