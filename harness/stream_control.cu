#include "common/launch.cuh"
#include "harness/stream_control.h"
#include "ptx/grid_dependency.cuh"

#include <algorithm>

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

// Reads the first `bytes`, with `property` on the first `window_bytes` of them. The window is set on the
// stream: as a launch's own attribute, it leaves some persisting lines in place.
gemmlab_status read_zeros(size_t bytes, size_t window_bytes, cudaAccessProperty property,
                          const gemmlab_card &card, cudaStream_t stream) {
  cudaStreamAttrValue policy = {};
  policy.accessPolicyWindow = {zeros, window_bytes, 1, property, cudaAccessPropertyNormal};
  if (window_bytes > 0)
    GEMMLAB_TRY_CUDA(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &policy));
  return launch(sweep, {.grid = card.sm_count * SWEEP_BLOCKS_PER_SM, .block = SWEEP_THREADS}, card, stream,
                zeros, bytes / sizeof *zeros);
}

// Persisting lines outlast ordinary reads, so a first pass displaces them with persisting lines of its own,
// which the second makes ordinary again. cudaCtxResetPersistingL2Cache would do, but after a few calls of it
// every launch in the process is slower.
gemmlab_status read_past_persisting(size_t bytes, size_t window_bytes, const gemmlab_card &card,
                                    cudaStream_t stream) {
  cudaStreamAttrValue before = {};
  GEMMLAB_TRY_CUDA(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &before));
  GEMMLAB_TRY(read_zeros(window_bytes, window_bytes, cudaAccessPropertyPersisting, card, stream));
  GEMMLAB_TRY(read_zeros(bytes, window_bytes, cudaAccessPropertyNormal, card, stream));
  GEMMLAB_TRY_CUDA(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &before));
  return GEMMLAB_OK;
}

} // namespace

gemmlab_status flush_l2(cudaStream_t stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  const size_t bytes = SWEEP_OVER_L2 * card.l2_bytes;
  if (!zeros) {
    GEMMLAB_TRY_CUDA(cudaMalloc(&zeros, bytes));
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(zeros, 0, bytes, stream));
  }
  int device, most_persisting, widest_window;
  GEMMLAB_TRY_CUDA(cudaGetDevice(&device));
  GEMMLAB_TRY_CUDA(cudaDeviceGetAttribute(&most_persisting, cudaDevAttrMaxPersistingL2CacheSize, device));
  GEMMLAB_TRY_CUDA(cudaDeviceGetAttribute(&widest_window, cudaDevAttrMaxAccessPolicyWindowSize, device));
  const size_t window_bytes = std::min<size_t>(SWEEP_OVER_L2 * most_persisting, widest_window);
  return window_bytes > 0 ? read_past_persisting(bytes, window_bytes, card, stream)
                          : read_zeros(bytes, 0, cudaAccessPropertyNormal, card, stream);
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
