/* A call of cuBLAS or cuBLASLt in gemmlab's terms. */
#pragma once

#include "dropin/report.h"
#include "gemmlab.h"

#include <cublasLt.h>

typedef struct product {
  gemmlab_problem problem; /* its batch is 1 for a single product, and 8-bit inputs name their out_type */
  gemmlab_operands operands;
  gemmlab_stream stream;
} product;

typedef struct call_types {
  cudaDataType a, b, c;
  cublasComputeType_t compute;
} call_types;

/* The type of alpha and beta that goes with a compute type that is taken. */
cudaDataType scalar_type_of(cublasComputeType_t compute);

/* Sets the types, alpha and beta of a problem that has its sizes. TAKEN if nothing speaks against it so far.
 */
call_fate read_types_and_scalars(gemmlab_problem *problem, call_types types, const void *alpha,
                                 const void *beta);

/* Turns C = op(A) op(B) into C' = op(B)' op(A)'. A column-major matrix is the row-major one of its transpose,
 * so this is all that BLAS's order needs. */
void transpose_product(product *product);

static inline bool is_operation(cublasOperation_t operation) {
  return operation == CUBLAS_OP_N || operation == CUBLAS_OP_T || operation == CUBLAS_OP_C;
}

gemmlab_type type_of_c(const gemmlab_problem *problem);

/* The value of a scalar or of C at `element`, on the host. */
double value_at(gemmlab_type type, const void *element);
