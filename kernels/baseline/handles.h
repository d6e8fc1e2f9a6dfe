/* cuBLAS handles, kept for reuse. Destroying one waits for the whole device, which ends any stream capture.
 */
#pragma once

#include "gemmlab.h"

#include <cublas_v2.h>

/* A handle for the current context that no other plan is using. It also serves cuBLASLt, by a cast. */
gemmlab_status gemmlab_borrow_cublas(cublasHandle_t *handle);

/* NULL is allowed. */
void gemmlab_return_cublas(cublasHandle_t handle);
