/* How the library reports a failure: a status for the program and a sentence for the person. */
#pragma once

#include "gemmlab.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps the sentence for gemmlab_last_error and returns `status`. */
__attribute__((format(printf, 2, 3))) gemmlab_status gemmlab_fail(gemmlab_status status, const char *format,
                                                                  ...);

/* GEMMLAB_OK for cudaSuccess; otherwise fails with a sentence that quotes `call`. */
gemmlab_status gemmlab_cuda_status(cudaError_t error, const char *call);

#define GEMMLAB_TRY(call)                                                                                    \
  do {                                                                                                       \
    const gemmlab_status failure = (call);                                                                   \
    if (failure != GEMMLAB_OK)                                                                               \
      return failure;                                                                                        \
  } while (0)

#define GEMMLAB_TRY_CUDA(call) GEMMLAB_TRY(gemmlab_cuda_status(call, #call))

#ifdef __cplusplus
}
#endif
