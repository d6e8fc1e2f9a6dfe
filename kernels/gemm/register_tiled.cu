// shared_tiled reads two values from shared memory for each multiply-add, and shared memory is far slower
// than the multiply-add units. Here a thread keeps TM x TN sums in registers. At each k it reads TM values of
// A and TN of B, and multiplies every pair: 16 reads for 64 multiply-adds.
#include "fma/tile_grid.cuh"

namespace {

constexpr int BM = 128, BN = 128, BK = 16, TM = 8, TN = 8;
constexpr int THREADS_M = BM / TM, THREADS_N = BN / TN, THREADS = THREADS_M * THREADS_N;

// Neighbouring threads read neighbours in memory. The odd row length spreads a column over all the banks.
template <int LINES>
__device__ void stage(float (&tile)[BK][LINES + 1], const Operand<float> &operand, int64_t first_line,
                      int64_t first_k) {
#pragma unroll
  for (unsigned first = 0; first < BK * LINES; first += THREADS) {
    const unsigned at = first + threadIdx.x;
    const unsigned line = operand.k_major ? at / BK : at % LINES, k = operand.k_major ? at % BK : at / LINES;
    tile[k][line] = operand.at_or_zero(first_line + line, first_k + k);
  }
}

__global__ __launch_bounds__(THREADS, 2) void register_tiled(Operand<float> a, Operand<float> b,
                                                             Output<float> output) {
  __shared__ float tile_a[BK][BM + 1], tile_b[BK][BN + 1];
  const Corner corner = tile_corner<BM, BN>(output.n);
  // A thread's rows and columns interleave with its neighbours', so that a warp reads consecutive words.
  const unsigned y = threadIdx.x / THREADS_N, x = threadIdx.x % THREADS_N;

  float acc[TM][TN] = {};
  for (int64_t first_k = 0; first_k < a.depth; first_k += BK) {
    stage<BM>(tile_a, a, corner.row, first_k);
    stage<BN>(tile_b, b, corner.column, first_k);
    __syncthreads();
    // Unrolled, the indices are constants: the accumulators stay in registers, and each value is read once.
#pragma unroll
    for (int k = 0; k < BK; k++)
#pragma unroll
      for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++)
          acc[i][j] += tile_a[k][y + i * THREADS_M] * tile_b[k][x + j * THREADS_N];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < TM; i++)
#pragma unroll
    for (int j = 0; j < TN; j++)
      store_by_call(output, corner.row + y + i * THREADS_M, corner.column + x + j * THREADS_N, acc[i][j]);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return launch_tiles<BM, BN>(register_tiled, THREADS, *job, *operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_register_tiled = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "register_tiled",
    .idea = "each thread keeps 8x8 sums in registers",
    .arithmetic = "fma",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 200,
    .run = run,
};
