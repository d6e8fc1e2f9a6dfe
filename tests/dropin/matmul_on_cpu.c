/* Stands in for cublasLtMatmul: it keeps its arguments, and computes nothing. */
#include "tests/dropin/stand_ins.h"

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasLtMatmul(cublasLtHandle_t lt, cublasLtMatmulDesc_t descriptor, const void *alpha,
                              const void *a, cublasLtMatrixLayout_t of_a, const void *b,
                              cublasLtMatrixLayout_t of_b, const void *beta, const void *c,
                              cublasLtMatrixLayout_t of_c, void *d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t bytes,
                              cudaStream_t stream) {
  struct cublasContext *handle = (struct cublasContext *)lt;
  const void *given[] = {descriptor, alpha, a,    of_a,      b,         of_b,          beta,  c,
                         of_c,       d,     of_d, algorithm, workspace, (void *)bytes, stream};
  memcpy((void *)handle->last_matmul, (const void *)given, sizeof given);
  handle->calls++;
  return handle->status;
}
