/* One product or batch through cuBLASLt, with the fastest of its heuristic's candidates. A bias and an
 * activation are its own epilogue, or a pass of ours where it has none. */
#pragma once

#include "baseline/cublas_terms.h"

typedef struct gemmlab_lt_product gemmlab_lt_product;

/* Optional: sets an epilogue and its pointers. The search runs it, so what they point to may be written. */
typedef gemmlab_status gemmlab_lt_configure(cublasLtMatmulDesc_t description, void *context);

/* Times the candidates on operands of its own, made for the purpose. GEMMLAB_UNSUPPORTED if there is none. */
gemmlab_status gemmlab_lt_create(gemmlab_lt_product **product, const gemmlab_problem *problem,
                                 gemmlab_lt_configure *configure, void *context);

/* The same on a handle that outlives the product. With `rotating`, the operands come from memory. */
gemmlab_status gemmlab_lt_create_on(gemmlab_lt_product **product, const gemmlab_problem *problem,
                                    cublasLtHandle_t handle, bool rotating);

/* GEMMLAB_CUBLAS_WORKSPACE_BYTES, and for i8 with scales also the room for its sums. */
size_t gemmlab_lt_workspace_bytes(const gemmlab_problem *problem);

/* `workspace` has that size. */
gemmlab_status gemmlab_lt_run(const gemmlab_lt_product *product, const gemmlab_operands *operands,
                              void *workspace, gemmlab_stream stream);

void gemmlab_lt_destroy(gemmlab_lt_product *product);

/* The strategy `cublaslt`; and the same, under the same name, with its candidates timed on rotating operands.
 */
extern const gemmlab_strategy gemmlab_strategy_cublaslt, gemmlab_cublaslt_rotating;
