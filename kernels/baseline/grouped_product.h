/* Groups through cuBLAS, which needs their sizes on the host: by its grouped call, or by one call for each
 * run, whichever is faster. */
#pragma once

#include "baseline/cublas_terms.h"

#include <cublas_v2.h>

typedef struct gemmlab_grouped_product gemmlab_grouped_product;

/* Times both ways on operands of its own. The handle must outlive the product. */
gemmlab_status gemmlab_grouped_create(gemmlab_grouped_product **product, const gemmlab_problem *problem,
                                      const int32_t *host_ends, cublasHandle_t handle);

/* `problem` may have another alpha and beta. `workspace` has GEMMLAB_CUBLAS_WORKSPACE_BYTES. */
gemmlab_status gemmlab_grouped_run(gemmlab_grouped_product *product, const gemmlab_problem *problem,
                                   const gemmlab_operands *operands, void *workspace, cudaStream_t stream);

/* NULL is allowed. */
void gemmlab_grouped_destroy(gemmlab_grouped_product *product);
