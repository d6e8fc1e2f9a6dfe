#include "baseline/rotation.h"
#include "common/launch.cuh"
#include "harness/measure/stream_control.h"
#include "ptx/grid_dependency.cuh"

namespace {

constexpr double LONGEST_HOLD_NS = 5e6;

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

void *zeros;
volatile Latch *latch;
unsigned ticket;

} // namespace

gemmlab_status flush_l2(bool reset_persisting, cudaStream_t stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  const size_t bytes = GEMMLAB_TRAFFIC_OVER_L2 * card.l2_bytes;
  if (!zeros) {
    GEMMLAB_TRY_CUDA(cudaMalloc(&zeros, bytes));
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(zeros, 0, bytes, stream));
  }
  // Persisting lines would outlast the sweep. Not every card has them.
  if (reset_persisting && cudaCtxResetPersistingL2Cache() != cudaSuccess)
    cudaGetLastError();
  return gemmlab_sweep_l2(zeros, &card, stream);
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
