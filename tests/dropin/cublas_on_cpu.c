/* Stands in for cuBLAS MAJOR. The compiler holds each function to the real header. */
#include "tests/dropin/stand_ins.h"

#ifndef MAJOR
#define MAJOR 0
#endif

static cublasStatus_t gemm(cublasHandle_t handle, gemm_call call) {
  if (!handle)
    return CUBLAS_STATUS_NOT_INITIALIZED;
  handle->calls++;
  handle->major = MAJOR;
  handle->last = call;
  if (handle->status == CUBLAS_STATUS_SUCCESS)
    gemm_on_host(&call);
  return handle->status;
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define GETTER(name, type, field) \
  cublasStatus_t name(cublasHandle_t handle, type *answer) { return *answer = handle->field, CUBLAS_STATUS_SUCCESS; }

GETTER(cublasGetStream_v2, cudaStream_t, stream)
GETTER(cublasGetMathMode, cublasMath_t, math_mode)
GETTER(cublasGetPointerMode_v2, cublasPointerMode_t, pointer_mode)
GETTER(cublasGetSmCountTarget, int, sm_target)

#define START(I) cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, I m, I n, I k
#define GEMM(batch, ...) gemm(handle, (gemm_call){op_a, op_b, m, n, k, batch, alpha, a, b, beta, c, lda, ldb, ldc, \
                                                  __VA_ARGS__, 0})

#define TYPED(name, batch_name, I, T, type, compute) \
  cublasStatus_t name(START(I), const T *alpha, const T *a, I lda, const T *b, I ldb, const T *beta, T *c, I ldc) { \
    return GEMM(1, 0, 0, 0, type, type, type, compute, CUBLAS_GEMM_DEFAULT); \
  } \
  cublasStatus_t batch_name(START(I), const T *alpha, const T *a, I lda, long long sa, const T *b, I ldb, \
                            long long sb, const T *beta, T *c, I ldc, long long sc, I batch) { \
    return GEMM(batch, sa, sb, sc, type, type, type, compute, CUBLAS_GEMM_DEFAULT); \
  }

/* The header declares the f16 functions for C++ alone. */
#define ALL(suffix, I) \
  TYPED(cublasSgemm_v2##suffix, cublasSgemmStridedBatched##suffix, I, float, CUDA_R_32F, CUBLAS_COMPUTE_32F) \
  TYPED(cublasDgemm_v2##suffix, cublasDgemmStridedBatched##suffix, I, double, CUDA_R_64F, CUBLAS_COMPUTE_64F) \
  TYPED(cublasHgemm##suffix, cublasHgemmStridedBatched##suffix, I, uint16_t, CUDA_R_16F, CUBLAS_COMPUTE_16F) \
  cublasStatus_t cublasSgemmEx##suffix(START(I), const float *alpha, const void *a, cudaDataType ta, I lda, \
      const void *b, cudaDataType tb, I ldb, const float *beta, void *c, cudaDataType tc, I ldc) { \
    return GEMM(1, 0, 0, 0, ta, tb, tc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT); \
  } \
  cublasStatus_t cublasGemmEx##suffix(START(I), const void *alpha, const void *a, cudaDataType ta, I lda, \
      const void *b, cudaDataType tb, I ldb, const void *beta, void *c, cudaDataType tc, I ldc, \
      cublasComputeType_t compute, cublasGemmAlgo_t algorithm) { \
    return GEMM(1, 0, 0, 0, ta, tb, tc, compute, algorithm); \
  } \
  cublasStatus_t cublasGemmStridedBatchedEx##suffix(START(I), const void *alpha, const void *a, cudaDataType ta, \
      I lda, long long sa, const void *b, cudaDataType tb, I ldb, long long sb, const void *beta, void *c, \
      cudaDataType tc, I ldc, long long sc, I batch, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) { \
    return GEMM(batch, sa, sb, sc, ta, tb, tc, compute, algorithm); \
  }

ALL(, int)
ALL(_64, int64_t)

/* Like the real one, it serves other functions by calling entry points of its own. */
cublasStatus_t cublasSgemmBatched(START(int), const float *alpha, const float *const a[], int lda,
                                  const float *const b[], int ldb, const float *beta, float *const c[], int ldc,
                                  int batch) {
  for (int i = 0; i < batch; i++)
    cublasSgemm_v2(handle, op_a, op_b, m, n, k, alpha, a[i], lda, b[i], ldb, beta, c[i], ldc);
  return handle->status;
}
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
