#include "baseline/cublas_terms.h"

#include "common/problem.h"
#include "common/status.h"

#include <limits.h>

gemmlab_cublas_terms gemmlab_cublas_terms_of(const gemmlab_problem *problem) {
  static const gemmlab_cublas_terms by_type[GEMMLAB_TYPE_END] = {
      [GEMMLAB_F32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "fma"},
      [GEMMLAB_F64] = {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, .arithmetic = "tensor-or-fma"},
      [GEMMLAB_I32] = {CUDA_R_32I, CUDA_R_32I, CUBLAS_COMPUTE_32I, .arithmetic = "none"},
      [GEMMLAB_TF32] = {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, .arithmetic = "tensor"},
      [GEMMLAB_F16] = {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "tensor"},
      [GEMMLAB_BF16] = {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "tensor"},
      [GEMMLAB_E4M3] = {CUDA_R_8F_E4M3, CUDA_R_32F, CUBLAS_COMPUTE_32F, .arithmetic = "tensor"},
      [GEMMLAB_I8] = {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, .arithmetic = "tensor"},
  };
  gemmlab_cublas_terms terms = by_type[problem->type];
  terms.output = by_type[gemmlab_c_type(problem)].storage;
  terms.op_a = problem->trans_a ? CUBLAS_OP_T : CUBLAS_OP_N;
  terms.op_b = problem->trans_b ? CUBLAS_OP_T : CUBLAS_OP_N;
  if (terms.scale == CUDA_R_64F) {
    terms.alpha.f64 = problem->alpha;
    terms.beta.f64 = problem->beta;
  } else if (terms.output == CUDA_R_32I) {
    terms.alpha.i32 = (uint32_t)(int64_t)problem->alpha;
    terms.beta.i32 = (uint32_t)(int64_t)problem->beta;
  } else {
    terms.alpha.f32 = (float)problem->alpha;
    terms.beta.f32 = (float)problem->beta;
  }
  return terms;
}

const char *gemmlab_either_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (problem->type == GEMMLAB_I32)
    return "cuBLAS has no product of 32-bit integers";
  if ((problem->type == GEMMLAB_TF32 || problem->type == GEMMLAB_BF16) && card->arch < 80)
    return "this type needs compute capability 8.0";
  if (problem->type == GEMMLAB_E4M3 && card->arch < 89)
    return "cuBLASLt's e4m3 needs compute capability 8.9";
  /* A group may start at any row, which in a transposed A is any element. */
  const int64_t row_steps = problem->lda | problem->ldb | problem->stride_a | problem->stride_b |
                            (problem->groups > 0 && problem->trans_a);
  if (problem->type == GEMMLAB_I8 && row_steps % 4 != 0)
    return "cuBLAS takes i8 only with rows on 4-byte boundaries";
  const int64_t all_bits = problem->m | problem->n | problem->k | problem->lda | problem->ldb | problem->ldc;
  return all_bits > INT_MAX ? "cuBLAS takes sizes below 2^31" : NULL;
}

const char *gemmlab_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (problem->type == GEMMLAB_E4M3)
    return "cublasGemmEx has no e4m3; cuBLASLt has";
  if (problem->scaling != GEMMLAB_SCALING_DEFAULT)
    return "cublasGemmEx takes no scales";
  /* It has kernels for some other sizes, but tells only by failing the run. */
  const int64_t sizes = (problem->trans_a ? problem->m | problem->n | problem->ldc : problem->k) |
                        (problem->trans_b ? problem->k : problem->n);
  if (problem->type == GEMMLAB_I8 && sizes % 4 != 0)
    return "cublasGemmEx is sure to take i8 only with rows of a multiple of 4 elements";
  return gemmlab_either_cublas_refuse(problem, card);
}

gemmlab_status gemmlab_cublas_status(cublasStatus_t status, const char *call) {
  if (status == CUBLAS_STATUS_SUCCESS)
    return GEMMLAB_OK;
  const gemmlab_status kind = status == CUBLAS_STATUS_NOT_SUPPORTED  ? GEMMLAB_UNSUPPORTED
                              : status == CUBLAS_STATUS_ALLOC_FAILED ? GEMMLAB_OUT_OF_MEMORY
                                                                     : GEMMLAB_CUDA_ERROR;
  return gemmlab_fail(kind, "%s: %s", call, cublasLtGetStatusString(status));
}
