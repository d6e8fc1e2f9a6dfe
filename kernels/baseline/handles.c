#include "baseline/handles.h"

#include "baseline/cublas_terms.h"
#include "common/driver.h"
#include "common/status.h"

#include <cudaTypedefs.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct kept_handle {
  cublasHandle_t handle;
  unsigned long long context; /* an ID, which unlike an address is not used again after cudaDeviceReset */
  bool borrowed;
  struct kept_handle *next;
} kept_handle;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static kept_handle *handles;

static gemmlab_status current_context(unsigned long long *context) {
  enum cudaStreamCaptureStatus unused;
  GEMMLAB_TRY_CUDA(cudaStreamIsCapturing(cudaStreamPerThread, &unused)); /* gives a new thread its context */
  const PFN_cuCtxGetId_v12000 get_id = (PFN_cuCtxGetId_v12000)gemmlab_driver_function("cuCtxGetId");
  return get_id && get_id(NULL, context) == CUDA_SUCCESS
             ? GEMMLAB_OK
             : gemmlab_fail(GEMMLAB_CUDA_ERROR, "cuCtxGetId failed");
}

static gemmlab_status add_handle(unsigned long long context) {
  kept_handle *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a cuBLAS handle");
  *made = (kept_handle){.context = context, .next = handles};
  const gemmlab_status status = gemmlab_cublas_status(cublasCreate(&made->handle), "cublasCreate");
  if (status == GEMMLAB_OK)
    handles = made;
  else
    free(made);
  return status;
}

gemmlab_status gemmlab_borrow_cublas(cublasHandle_t *handle) {
  unsigned long long context = 0;
  GEMMLAB_TRY(current_context(&context));
  pthread_mutex_lock(&lock);
  kept_handle *idle = handles;
  while (idle && (idle->borrowed || idle->context != context))
    idle = idle->next;
  const gemmlab_status status = idle ? GEMMLAB_OK : add_handle(context);
  if (status == GEMMLAB_OK) {
    idle = idle ? idle : handles;
    idle->borrowed = true;
    *handle = idle->handle;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

void gemmlab_return_cublas(cublasHandle_t handle) {
  pthread_mutex_lock(&lock);
  for (kept_handle *at = handles; at; at = at->next)
    at->borrowed &= at->handle != handle;
  pthread_mutex_unlock(&lock);
}
