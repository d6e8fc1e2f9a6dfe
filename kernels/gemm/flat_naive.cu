// One thread per output, on flat arrays. pointer_naive puts the row on threadIdx.x, so each load of a warp
// touches many rows. Here the column is on threadIdx.x: a warp reads one value of A and 32 neighbours in B.
#include "fma/tile_grid.cuh"

namespace {

constexpr int BM = 8, BN = 32;

template <class T> __global__ void flat_naive(Operand<T> a, Operand<T> b, Output<T> output) {
  const Corner corner = tile_corner<BM, BN>(output.n);
  const int64_t row = corner.row + threadIdx.y, column = corner.column + threadIdx.x;
  if (row >= output.m || column >= output.n)
    return;
  AccumulatorOf<T> sum = 0;
  for (int64_t k = 0; k < a.depth; k++)
    sum += AccumulatorOf<T>(a.at(row, k)) * AccumulatorOf<T>(b.at(column, k));
  output.store(row, column, sum);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&](auto element) {
    return launch_tiles<BM, BN>(flat_naive<decltype(element)>, {BN, BM}, *job, *operands, stream);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_flat_naive = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "flat_naive",
    .idea = "one thread per output, flat arrays, coalesced",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 110,
    .run = run,
};
