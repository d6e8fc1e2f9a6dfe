// A tempting side road: a thread's loop over K looks serial, so let many threads form an output's products at
// once, into shared memory, and one thread add them. But the outputs alone already fill the card. Each
// product still takes its two loads, now a store and a third load as well, and most threads idle during the
// adds.
#include "fma/tile_grid.cuh"

namespace {

constexpr int BM = 2, BN = 32, BK = 32, SHARERS = 4; // the threads along z share one output's products

template <class T> __global__ void product_buffer(Operand<T> a, Operand<T> b, Output<T> output) {
  using Acc = AccumulatorOf<T>;
  __shared__ Acc products[BK][BM][BN];
  const Corner corner = tile_corner<BM, BN>(output.n);
  const unsigned x = threadIdx.x, y = threadIdx.y;
  const int64_t row = corner.row + y, column = corner.column + x;
  const bool adds = threadIdx.z == 0;

  Acc sum = 0;
  for (int64_t first_k = 0; first_k < a.depth; first_k += BK) {
    for (unsigned k = threadIdx.z; k < BK; k += SHARERS)
      products[k][y][x] = Acc(a.at_or_zero(row, first_k + k)) * Acc(b.at_or_zero(column, first_k + k));
    __syncthreads();
    if (adds)
      for (int k = 0; k < BK; k++)
        sum += products[k][y][x];
    __syncthreads();
  }
  if (adds)
    output.store(row, column, sum);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&](auto element) {
    return launch_tiles<BM, BN>(product_buffer<decltype(element)>, {BN, BM, SHARERS}, *job, *operands,
                                stream);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_product_buffer = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "product_buffer",
    .idea = "every product into shared memory, then one thread per output adds them",
    .arithmetic = "mul-add",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 130,
    .run = run,
};
