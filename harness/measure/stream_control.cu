#include "common/launch.cuh"
#include "harness/measure/stream_control.h"
#include "ptx/grid_dependency.cuh"

namespace {

constexpr size_t SWEEP_OVER_L2 = 4; // L2 does not evict strictly the oldest line
constexpr unsigned SWEEP_THREADS = 512, SWEEP_BLOCKS_PER_SM = 4;
constexpr double LONGEST_HOLD_NS = 5e6;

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

// In host memory that the device can reach. Each hold has a ticket, so nothing needs resetting.
struct Latch {
  unsigned released, given_up;
};

__global__ void hold(volatile Latch *latch, unsigned ticket, long long most_clocks) {
  const long long start = clock64();
  while (latch->released < ticket)
    if (clock64() - start > most_clocks) {
      latch->given_up = ticket;
      return;
    }
}

__global__ void nothing() {
  ptx::launch_dependents();
  ptx::wait_for_previous_kernel();
}

uint4 *zeros;
volatile Latch *latch;
unsigned ticket;

} // namespace

gemmlab_status flush_l2(bool reset_persisting, cudaStream_t stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  const size_t bytes = SWEEP_OVER_L2 * card.l2_bytes;
  if (!zeros) {
    GEMMLAB_TRY_CUDA(cudaMalloc(&zeros, bytes));
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(zeros, 0, bytes, stream));
  }
  // Persisting lines would outlast the sweep. Not every card has them.
  if (reset_persisting && cudaCtxResetPersistingL2Cache() != cudaSuccess)
    cudaGetLastError();
  return launch(sweep, {.grid = card.sm_count * SWEEP_BLOCKS_PER_SM, .block = SWEEP_THREADS}, card, stream,
                zeros, bytes / sizeof *zeros);
}

gemmlab_status hold_stream(cudaStream_t stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  if (!latch) {
    Latch *mapped;
    GEMMLAB_TRY_CUDA(cudaHostAlloc(&mapped, sizeof *mapped, cudaHostAllocMapped));
    *mapped = {};
    latch = mapped;
  }
  return launch(hold, {.grid = 1, .block = 1}, card, stream, latch, ++ticket,
                static_cast<long long>(LONGEST_HOLD_NS * card.clock_ghz));
}

bool release_stream(void) {
  const bool held = latch->given_up != ticket;
  latch->released = ticket;
  return held;
}

gemmlab_status launch_nothing(bool dependent, cudaStream_t stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  return launch(nothing, {.grid = 1, .block = 1, .dependent = dependent}, card, stream);
}
