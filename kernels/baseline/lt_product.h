/* One product through cuBLASLt, with the fastest of its heuristic's candidates. */
#pragma once

#include "gemmlab.h"

#include <cublasLt.h>

/* What NVIDIA recommends for Hopper. */
#define GEMMLAB_CUBLAS_WORKSPACE_BYTES ((size_t)32 << 20)

/* A problem in cuBLAS's terms. It is column-major, so it computes C^T = op(B)^T * op(A)^T: B comes first. */
typedef struct gemmlab_cublas_terms {
  cudaDataType storage, scale;
  cublasComputeType_t compute;
  cublasOperation_t op_a, op_b;
  const char *arithmetic;
  union {
    float f32;
    double f64;
  } alpha, beta;
} gemmlab_cublas_terms;

gemmlab_cublas_terms gemmlab_cublas_terms_of(const gemmlab_problem *problem);
const char *gemmlab_cublas_refuse(const gemmlab_problem *problem, const gemmlab_card *card);
gemmlab_status gemmlab_cublas_status(cublasStatus_t status, const char *call);

#define GEMMLAB_TRY_CUBLAS(call) GEMMLAB_TRY(gemmlab_cublas_status(call, #call))

typedef struct gemmlab_lt_product gemmlab_lt_product;

/* Optional: sets an epilogue and its pointers. The search runs it, so what they point to may be written. */
typedef gemmlab_status gemmlab_lt_configure(cublasLtMatmulDesc_t description, void *context);

/* Times the candidates on operands of its own, made for the purpose. GEMMLAB_UNSUPPORTED if there is none. */
gemmlab_status gemmlab_lt_create(gemmlab_lt_product **product, const gemmlab_problem *problem,
                                 gemmlab_lt_configure *configure, void *context);

/* The same, with the candidates timed on operands that come from memory. */
gemmlab_status gemmlab_lt_create_rotating(gemmlab_lt_product **product, const gemmlab_problem *problem);

/* `workspace` has GEMMLAB_CUBLAS_WORKSPACE_BYTES. */
gemmlab_status gemmlab_lt_run(const gemmlab_lt_product *product, const gemmlab_operands *operands,
                              void *workspace, gemmlab_stream stream);

void gemmlab_lt_destroy(gemmlab_lt_product *product);

/* The strategy `cublaslt`; and the same, under the same name, planned with gemmlab_lt_create_rotating. */
extern const gemmlab_strategy gemmlab_strategy_cublaslt, gemmlab_cublaslt_rotating;
