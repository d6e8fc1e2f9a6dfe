#include "baseline/rotation.h"
#include "common/launch.cuh"

namespace {

constexpr unsigned THREADS = 512, BLOCKS_PER_SM = 4;

// Reading leaves clean lines. A memset would leave dirty ones, and the timed call would pay for writing them
// back.
__global__ void sweep(uint4 *zeros, size_t count) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  unsigned seen = 0;
#pragma unroll 4
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    const uint4 vector = zeros[i];
    seen |= vector.x | vector.y | vector.z | vector.w;
  }
  if (seen != 0) // never, but the compiler must keep the loads
    zeros->x = seen;
}

} // namespace

gemmlab_status gemmlab_sweep_l2(void *zeros, const gemmlab_card *card, cudaStream_t stream) {
  return launch(sweep, {.grid = card->sm_count * BLOCKS_PER_SM, .block = THREADS}, *card, stream,
                static_cast<uint4 *>(zeros), GEMMLAB_TRAFFIC_OVER_L2 * card->l2_bytes / sizeof(uint4));
}
