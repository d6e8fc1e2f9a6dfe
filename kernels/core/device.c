#include "core/device.h"

#include "common/driver.h"
#include "common/status.h"

#include <cudaTypedefs.h>

enum { UNCHANGED = -1 };

int gemmlab_relax_capture(bool needed) {
  enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  return needed && cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess ? (int)mode : UNCHANGED;
}

void gemmlab_restore_capture(int mode) {
  if (mode != UNCHANGED)
    cudaThreadExchangeStreamCaptureMode(&(enum cudaStreamCaptureMode){mode});
}

static gemmlab_status zero_on(cudaStream_t stream, void *memory, size_t bytes) {
  GEMMLAB_TRY_CUDA(cudaMemsetAsync(memory, 0, bytes, stream));
  return gemmlab_cuda_status(cudaStreamSynchronize(stream), "zeroing a workspace");
}

/* A stream of its own only where need be: once a second one has been used, every launch costs a little more.
 */
static gemmlab_status zero(void *memory, size_t bytes) {
  enum cudaStreamCaptureStatus capture;
  GEMMLAB_TRY_CUDA(cudaStreamIsCapturing(cudaStreamPerThread, &capture));
  if (capture == cudaStreamCaptureStatusNone)
    return zero_on(cudaStreamPerThread, memory, bytes);
  cudaStream_t own;
  GEMMLAB_TRY_CUDA(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  const gemmlab_status status = zero_on(own, memory, bytes);
  cudaStreamDestroy(own);
  return status;
}

/* `best` recovers from a failed cudaMalloc, but that would have replaced an error that the caller has
 * pending. The driver's call leaves it alone. */
static gemmlab_status allocate(void **memory, size_t bytes) {
  if (cudaPeekAtLastError() == cudaSuccess)
    return gemmlab_cuda_status(cudaMalloc(memory, bytes), "allocating a workspace");
  gemmlab_bind_context(cudaStreamPerThread);
  const PFN_cuMemAlloc_v3020 by_driver = (PFN_cuMemAlloc_v3020)gemmlab_driver_function("cuMemAlloc");
  const CUresult result = by_driver ? by_driver((CUdeviceptr *)memory, bytes) : CUDA_ERROR_NOT_FOUND;
  return result == CUDA_SUCCESS
             ? GEMMLAB_OK
             : gemmlab_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? GEMMLAB_OUT_OF_MEMORY : GEMMLAB_CUDA_ERROR,
                            "cuMemAlloc: error %d", (int)result);
}

gemmlab_status gemmlab_allocate_zeroed(void **memory, size_t bytes) {
  *memory = NULL;
  gemmlab_status status = allocate(memory, bytes);
  if (status == GEMMLAB_OUT_OF_MEMORY)
    return gemmlab_fail(status, "allocating a workspace of %zu bytes: out of memory", bytes);
  if (status == GEMMLAB_OK)
    status = zero(*memory, bytes);
  if (status != GEMMLAB_OK) {
    gemmlab_free_on_device(*memory);
    *memory = NULL;
  }
  return status;
}

void gemmlab_free_on_device(void *memory) {
  if (memory)
    cudaFree(memory);
}

void gemmlab_bind_context(gemmlab_stream stream) {
  enum cudaStreamCaptureStatus unused;
  cudaStreamIsCapturing(stream, &unused);
}
