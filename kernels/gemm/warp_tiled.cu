// Shared memory serves a warp, not a thread. In vector_loads a warp covers a strip of 16 x 128, and its lanes
// read B 32 bytes apart, so that they collide in the banks. Here only the assignment of accumulators to
// threads changes: a warp covers a compact 32 x 64, and each of its reads takes one run of consecutive words.
#include "common/warp_layout.cuh"
#include "fma/vector_tile.cuh"

namespace {

constexpr int BM = 128, BN = 128, BK = 16, WM = 32, WN = 64, WARPS_N = BN / WN,
              THREADS = BM / WM * WARPS_N * 32;

__global__ __launch_bounds__(THREADS, 2) void warp_tiled(Operand<float> a, Operand<float> b,
                                                         Output<float> output) {
  const unsigned warp = threadIdx.x / 32;
  const ThreadTile<WM / 2, WN / 2> acc = {.row = warp / WARPS_N * WM + 4 * lane_along<4>(),
                                          .column = warp % WARPS_N * WN + 4 * lane_along<8>()};
  multiply_by_vectors<BM, BN, BK, THREADS>(a, b, output, acc);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return launch_tiles<BM, BN>(warp_tiled, THREADS, *job, *operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_warp_tiled = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "warp_tiled",
    .idea = "each warp covers a compact tile, free of bank conflicts",
    .arithmetic = "fma",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 220,
    .run = run,
};
