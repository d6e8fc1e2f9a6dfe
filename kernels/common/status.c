#include "common/status.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[1024];

const char *gemmlab_last_error(void) { return last_error; }

gemmlab_status gemmlab_fail(gemmlab_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(last_error, sizeof last_error, format, arguments);
  va_end(arguments);
  return status;
}

static gemmlab_status status_of(cudaError_t error) {
  switch (error) {
  case cudaErrorMemoryAllocation:
    return GEMMLAB_OUT_OF_MEMORY;
  case cudaErrorNoDevice:
  case cudaErrorInsufficientDriver:
  case cudaErrorStubLibrary:
    return GEMMLAB_NO_DEVICE;
  default:
    return GEMMLAB_CUDA_ERROR;
  }
}

gemmlab_status gemmlab_cuda_status(cudaError_t error, const char *call) {
  if (error == cudaSuccess)
    return GEMMLAB_OK;
  cudaGetLastError(); /* reported here, so the caller's next check must not find it again */
  return gemmlab_fail(status_of(error), "%s: %s", call, cudaGetErrorString(error));
}

const char *gemmlab_status_name(gemmlab_status status) {
  static const char *const names[] = {
      [GEMMLAB_OK] = "ok",
      [GEMMLAB_INVALID_ARGUMENT] = "invalid argument",
      [GEMMLAB_UNKNOWN_STRATEGY] = "unknown strategy",
      [GEMMLAB_UNSUPPORTED] = "unsupported",
      [GEMMLAB_NO_DEVICE] = "no device",
      [GEMMLAB_OUT_OF_MEMORY] = "out of memory",
      [GEMMLAB_CUDA_ERROR] = "CUDA error",
  };
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}
