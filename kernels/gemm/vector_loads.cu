// register_tiled spends an instruction on every word that it moves, and a clock that issues a load issues no
// multiply-add. Here words move four at a time, from global memory and from shared memory alike: 4 reads for
// 64 multiply-adds. fma/vector_tile.cuh has the loads. For them a thread's rows must be neighbours, and
// its columns too, so it takes a solid square of C.
#include "fma/vector_tile.cuh"

namespace {

constexpr int BM = 128, BN = 128, BK = 16, TM = 8, TN = 8, THREADS_N = BN / TN, THREADS = BM / TM * THREADS_N;

__global__ __launch_bounds__(THREADS, 2) void vector_loads(Operand<float> a, Operand<float> b,
                                                           Output<float> output) {
  const ThreadTile<TM / 2, TN / 2> acc = {.row = threadIdx.x / THREADS_N * TM,
                                          .column = threadIdx.x % THREADS_N * TN};
  multiply_by_vectors<BM, BN, BK, THREADS>(a, b, output, acc);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return launch_tiles<BM, BN>(vector_loads, THREADS, *job, *operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_vector_loads = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "vector_loads",
    .idea = "loads and stores of 16 bytes",
    .arithmetic = "fma",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 210,
    .run = run,
};
