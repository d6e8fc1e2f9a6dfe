/* What a neural network does to a product on its way to memory. Not installed. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* With z = alpha * op(A) * op(B) + beta * C:
 *   forward,  when `activated` is NULL:  C = f(z + bias[column])
 *   backward:                            C = z * f', with f' taken where f gave activated[row][column]
 * The SGD update needs no field: it is alpha = -rate and beta = 1. */
typedef struct gemmlab_epilogue {
  const float *bias; /* n values, or NULL */
  gemmlab_activation activation;
  const float *activated; /* m x n */
  int64_t ld_activated;
} gemmlab_epilogue;

/* gemmlab_plan_run with an epilogue, for f32 plans on the GPU. A strategy that cannot fuse it pays for a
 * second pass over C. */
gemmlab_status gemmlab_plan_run_fused(gemmlab_plan *plan, const gemmlab_operands *operands,
                                      const gemmlab_epilogue *epilogue, gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
