#include "baseline/lt_scales.h"

#include "common/problem.h"
#include "common/status.h"

/* B comes first, so our A's scales are its B's. */
gemmlab_status gemmlab_lt_point_to_scales(cublasLtMatmulDesc_t description, const float *of_a,
                                          const float *of_b) {
  if (((uintptr_t)of_a | (uintptr_t)of_b) % 16 != 0)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "cuBLASLt needs scales that start on a 16-byte boundary");
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                                                    (const void *)&of_a, sizeof of_a));
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER,
                                                    (const void *)&of_b, sizeof of_b));
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_lt_describe_scales(cublasLtMatmulDesc_t description, gemmlab_scaling scaling) {
  /* Its heuristic wants to see aligned pointers, and does not follow them. */
  static _Alignas(16) const float stand_in;
  GEMMLAB_TRY(gemmlab_lt_point_to_scales(description, &stand_in, &stand_in));
  if (scaling == GEMMLAB_SCALING_TENSOR)
    return GEMMLAB_OK;
#if CUBLAS_VERSION >= 120900
  const bool rows = scaling == GEMMLAB_SCALING_ROW;
  const int32_t of_a =
      rows ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
  const int32_t of_b =
      rows ? CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
  GEMMLAB_TRY_CUBLAS(
      cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, &of_a, sizeof of_a));
  GEMMLAB_TRY_CUBLAS(
      cublasLtMatmulDescSetAttribute(description, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, &of_b, sizeof of_b));
  return GEMMLAB_OK;
#else
  return gemmlab_fail(GEMMLAB_UNSUPPORTED, "cuBLASLt has row and block scales only from CUDA 12.9 on");
#endif
}

const char *gemmlab_lt_why_no_kernel(const gemmlab_problem *p, uint32_t alignment) {
  if (p->type == GEMMLAB_I8)
    return "cuBLASLt offers no i8 kernel for these sizes, transposes and alignments";
  if (p->type != GEMMLAB_E4M3)
    return "cuBLASLt offers no kernel";
  if (p->trans_a || !p->trans_b)
    return "cuBLASLt takes e4m3 only as NT";
  const int64_t c_size = (int64_t)gemmlab_c_size(p);
  if ((p->lda | p->ldb | p->k | p->ldc * c_size | p->n * c_size | alignment) % 16 != 0)
    return "cuBLASLt takes e4m3 only with rows that start and end on 16-byte boundaries";
  if (p->scaling == GEMMLAB_SCALING_BLOCK && p->m % 4 != 0)
    return "cuBLASLt takes block scales only where m is a multiple of 4";
  return "cuBLASLt offers no e4m3 kernel with these scales for this problem on this card";
}
