#pragma once

#include "baseline/cublas_terms.h"

#include <cublas_v2.h>

/* The bare call, on a handle that has its stream. */
gemmlab_status gemmlab_cublas_gemm(cublasHandle_t handle, const gemmlab_problem *p,
                                   const gemmlab_cublas_terms *terms, const gemmlab_operands *operands);
