/* gemmlab's problems and statuses in cuBLAS's terms. */
#pragma once

#include "gemmlab.h"

#include <cublasLt.h>

/* What NVIDIA recommends for Hopper. */
#define GEMMLAB_CUBLAS_WORKSPACE_BYTES ((size_t)32 << 20)

/* A problem in cuBLAS's terms. It is column-major, so it computes C^T = op(B)^T * op(A)^T: B comes first. */
typedef struct gemmlab_cublas_terms {
  cudaDataType storage, scale;
  cublasComputeType_t compute;
  cudaDataType output;
  cublasOperation_t op_a, op_b;
  const char *arithmetic;
  union {
    float f32;
    double f64;
    uint32_t i32;
  } alpha, beta;
} gemmlab_cublas_terms;

gemmlab_cublas_terms gemmlab_cublas_terms_of(const gemmlab_problem *problem);

/* Why neither cuBLAS nor cuBLASLt takes the problem, and why cublasGemmEx does not; or NULL. */
const char *gemmlab_either_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card);
const char *gemmlab_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card);

gemmlab_status gemmlab_cublas_status(cublasStatus_t status, const char *call);

#define GEMMLAB_TRY_CUBLAS(call) GEMMLAB_TRY(gemmlab_cublas_status(call, #call))
