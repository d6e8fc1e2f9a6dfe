/* The calls of cuBLAS that most programs make. */
#pragma once

#include "baseline/cublas_terms.h"

#include <cublas_v2.h>

/* `workspace` has GEMMLAB_CUBLAS_WORKSPACE_BYTES. */
gemmlab_status gemmlab_cublas_bind(cublasHandle_t handle, void *workspace, cudaStream_t stream);

/* The bare call, for one product or a batch, on a handle that has its stream. */
gemmlab_status gemmlab_cublas_gemm(cublasHandle_t handle, const gemmlab_problem *p,
                                   const gemmlab_cublas_terms *terms, const gemmlab_operands *operands);
