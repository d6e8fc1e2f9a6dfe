// The calls of the CUDA runtime that the library and the checker make. Work is done at once, so streams and
// synchronisation mean nothing.
#include "tests/emulator/runtime.h"

#include "common/driver.h"
#include "common/prepare_launch.h"

#include <cstdlib>
#include <map>
#include <sys/mman.h>

namespace emulator {

// A small Ampere card: few SMs, so that small problems meet the choices that large ones do.
gemmlab_card card = {.arch = 80,
                     .code_arch = 80,
                     .sm_count = 12,
                     .threads_per_sm = 2048,
                     .shared_per_block = 163 << 10,
                     .shared_per_sm = 164 << 10,
                     .l2_bytes = 4 << 20,
                     .clock_ghz = 1.4,
                     .memory_gb_per_s = 200,
                     .reserved = {}};

std::vector<std::function<void()>> *capture;

bool for_cooperative_grids;

static std::map<const void *, size_t> shared_limits, mappings;

static bool fits(dim3 size, dim3 most) {
  return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z; // a zero wraps around
}

cudaError_t enqueue(const cudaLaunchConfig_t &config, const void *kernel,
                    const std::function<void()> &thread) {
  constexpr size_t SHARED_WITHOUT_ASKING = 48 << 10;
  const dim3 grid = config.gridDim, block = config.blockDim;
  const size_t shared_bytes = config.dynamicSmemBytes;
  if (!fits(grid, {INT32_MAX, 65535, 65535}) || !fits(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > 1024)
    return cudaErrorInvalidConfiguration;
  if (shared_bytes > (shared_limits.contains(kernel) ? shared_limits[kernel] : SHARED_WITHOUT_ASKING))
    return cudaErrorInvalidValue;
  const bool cooperative = config.numAttrs == 1 && config.attrs[0].id == cudaLaunchAttributeCooperative;
  if (config.numAttrs > 0 && !cooperative)
    return cudaErrorNotSupported; // clusters and dependent launch are Hopper's
  if (capture)
    capture->emplace_back([=] { run_grid(grid, block, shared_bytes, cooperative, thread); });
  else
    run_grid(grid, block, shared_bytes, cooperative, thread);
  return cudaSuccess;
}

} // namespace emulator

gemmlab_status gemmlab_current_card(gemmlab_card *card) {
  *card = emulator::card;
  return GEMMLAB_OK;
}

void *gemmlab_driver_function(const char *) { return nullptr; }

gemmlab_status gemmlab_prepare_launch(const void *kernel, const cudaLaunchConfig_t *,
                                      const gemmlab_card *card) {
  emulator::shared_limits[kernel] = card->shared_per_block;
  return GEMMLAB_OK;
}

cudaError_t cudaMalloc(void **devPtr, size_t size) {
  if (emulator::for_cooperative_grids) {
    *devPtr = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*devPtr == MAP_FAILED)
      return cudaErrorMemoryAllocation;
    emulator::mappings[*devPtr] = size;
  } else if (posix_memalign(devPtr, 256, size) != 0) {
    return cudaErrorMemoryAllocation;
  }
  return cudaMemset(*devPtr, emulator::POISON, size);
}

cudaError_t cudaFree(void *devPtr) {
  if (const auto mapping = emulator::mappings.extract(devPtr))
    munmap(devPtr, mapping.mapped());
  else
    free(devPtr);
  return cudaSuccess;
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) {
  memset(devPtr, value, count);
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind) {
  memcpy(dst, src, count);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t) {
  return cudaMemset(devPtr, value, count);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(dst, src, count, kind);
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t) {
  for (size_t row = 0; row < height; row++)
    cudaMemcpy(static_cast<char *>(dst) + row * dpitch, static_cast<const char *>(src) + row * spitch, width,
               kind);
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *, size_t *) { return cudaErrorNotSupported; }

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *, int, size_t,
                                                                   unsigned) {
  *numBlocks = 1;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *pCaptureStatus) {
  *pCaptureStatus = emulator::capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *) { return cudaSuccess; }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }

const char *cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the emulated card refuses this launch";
}
