#include "baseline/cublas_terms.h"

#include "common/problem.h"
#include "common/status.h"

#include <limits.h>

gemmlab_cublas_terms gemmlab_cublas_terms_of(const gemmlab_problem *problem) {
  static const gemmlab_cublas_terms by_type[GEMMLAB_TYPE_COUNT] = {
      [GEMMLAB_F32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "fma"},
      [GEMMLAB_F64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, .arithmetic = "tensor-or-fma"},
      [GEMMLAB_I32] = {CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I, .arithmetic = "none"},
      [GEMMLAB_TF32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, .arithmetic = "tensor"},
      [GEMMLAB_F16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "tensor"},
      [GEMMLAB_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "tensor"},
  };
  gemmlab_cublas_terms terms = by_type[problem->type];
  terms.output = by_type[gemmlab_c_type(problem)].storage;
  terms.op_a = problem->trans_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  terms.op_b = problem->trans_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  if (terms.scale == CUDA_R_64F) {
    terms.alpha.f64 = problem->alpha;
    terms.beta.f64 = problem->beta;
  } else {
    terms.alpha.f32 = (float)problem->alpha;
    terms.beta.f32 = (float)problem->beta;
  }
  return terms;
}

const char *gemmlab_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (problem->type == GEMMLAB_I32)
    return "cuBLAS has no product of 32-bit integers";
  if ((problem->type == GEMMLAB_TF32 || problem->type == GEMMLAB_BF16) && card->arch < 80)
    return "this type needs compute capability 8.0";
  const int64_t all_bits = problem->m | problem->n | problem->k | problem->lda | problem->ldb | problem->ldc;
  return all_bits > INT_MAX ? "cuBLAS takes sizes below 2^31" : NULL;
}

gemmlab_status gemmlab_cublas_status(cublasStatus_t status, const char *call) {
  if (status == CUBLAS_STATUS_SUCCESS)
    return GEMMLAB_OK;
  const gemmlab_status kind = status == CUBLAS_STATUS_NOT_SUPPORTED  ? GEMMLAB_UNSUPPORTED
                              : status == CUBLAS_STATUS_ALLOC_FAILED ? GEMMLAB_OUT_OF_MEMORY
                                                                     : GEMMLAB_CUDA_ERROR;
  return gemmlab_fail(kind, "%s: %s", call, cublasLtGetStatusString(status));
}
