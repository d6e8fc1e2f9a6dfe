#include "baseline/gemm_call.h"

#include "common/status.h"

gemmlab_status gemmlab_cublas_bind(cublasHandle_t handle, void *workspace, cudaStream_t stream) {
  /* In this order: setting the stream drops the workspace. */
  GEMMLAB_TRY_CUBLAS(cublasSetStream(handle, stream));
  GEMMLAB_TRY_CUBLAS(cublasSetWorkspace(handle, workspace, GEMMLAB_CUBLAS_WORKSPACE_BYTES));
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_cublas_gemm(cublasHandle_t handle, const gemmlab_problem *p,
                                   const gemmlab_cublas_terms *terms, const gemmlab_operands *operands) {
  if (p->batch > 1)
    return gemmlab_cublas_status(
        cublasGemmStridedBatchedEx(handle, terms->op_b, terms->op_a, (int)p->n, (int)p->m, (int)p->k,
                                   &terms->alpha, operands->b, terms->storage, (int)p->ldb, p->stride_b,
                                   operands->a, terms->storage, (int)p->lda, p->stride_a, &terms->beta,
                                   operands->c, terms->output, (int)p->ldc, p->stride_c, (int)p->batch,
                                   terms->compute, CUBLAS_GEMM_DEFAULT),
        "cublasGemmStridedBatchedEx");
  return gemmlab_cublas_status(cublasGemmEx(handle, terms->op_b, terms->op_a, (int)p->n, (int)p->m, (int)p->k,
                                            &terms->alpha, operands->b, terms->storage, (int)p->ldb,
                                            operands->a, terms->storage, (int)p->lda, &terms->beta,
                                            operands->c, terms->output, (int)p->ldc, terms->compute,
                                            CUBLAS_GEMM_DEFAULT),
                               "cublasGemmEx");
}
