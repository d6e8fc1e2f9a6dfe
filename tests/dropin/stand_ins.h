/* What the handles point to. A client steers the stand-ins through them, and reads there what they saw. */
#pragma once

#include "gemmlab.h"
#include "tests/dropin/host_values.h"

enum { MOST_TIES = 16 };

struct CUuserObject_st {
  void *context;
  void (*destroy)(void *);
};

struct CUgraph_st {
  unsigned long long capture;
  struct CUuserObject_st ties[MOST_TIES];
  int tie_count;
};

struct CUstream_st {
  struct CUgraph_st *capturing;
  gemmlab_status run_status; /* a run that fails at a launch first spoils C */
  double added_error;        /* to the first element of C */

  /* Of gemmlab's runs on it. A product too large for a host_array is not computed. */
  int runs;
  gemmlab_type type;
  bool is_fma;
  void *workspace;
  long live_plans, plans_made;
  size_t device_bytes;
};

typedef struct gemm_call {
  cublasOperation_t op_a, op_b;
  int64_t m, n, k, batch;
  const void *alpha, *a, *b, *beta;
  void *c;
  int64_t lda, ldb, ldc, stride_a, stride_b, stride_c;
  cudaDataType type_a, type_b, type_c;
  cublasComputeType_t compute;
  cublasGemmAlgo_t algorithm;
  int32_t no_padding;
} gemm_call;

/* Serves as a cublasLtHandle_t too. */
struct cublasContext {
  cudaStream_t stream;
  cublasMath_t math_mode;
  cublasPointerMode_t pointer_mode;
  int sm_target;
  cublasStatus_t status; /* with any but success, nothing is computed */

  int calls, major;
  gemm_call last;
  const void *last_matmul[15];
};

static inline cudaDataType scalar_type(cublasComputeType_t compute) {
  return compute == CUBLAS_COMPUTE_64F   ? CUDA_R_64F
         : compute == CUBLAS_COMPUTE_16F ? CUDA_R_16F
         : compute == CUBLAS_COMPUTE_32I ? CUDA_R_32I
                                         : CUDA_R_32F;
}

/* As BLAS defines it. */
static inline void gemm_on_host(const gemm_call *g) {
  const view c = view_of(g->type_c, g->c, false, g->ldc, g->stride_c);
  multiply_on_host((host_product){g->batch, g->m, g->n, g->k, load(scalar_type(g->compute), g->alpha, 0),
                                  load(scalar_type(g->compute), g->beta, 0),
                                  view_of(g->type_a, g->a, g->op_a != CUBLAS_OP_N, g->lda, g->stride_a),
                                  view_of(g->type_b, g->b, g->op_b != CUBLAS_OP_N, g->ldb, g->stride_b), c,
                                  .d = c});
}
