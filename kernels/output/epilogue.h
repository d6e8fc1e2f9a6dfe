/* What a neural network does to a product on its way to memory, in the form that f32 kernels fuse. A
 * problem's bias and activation become one of these. Not installed. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* GELU's tanh form is z * sigmoid(LINEAR * z + CUBIC * z^3), where LINEAR is sqrt(8 / pi). */
#define GEMMLAB_GELU_LINEAR 1.5957691216057308
#define GEMMLAB_GELU_CUBIC (0.044715 * GEMMLAB_GELU_LINEAR)

/* With z = alpha * op(A) * op(B) + beta * C:
 *   forward,  when `activated` is NULL:  C = f(z + bias[column])
 *   backward, for ReLU and sigmoid:      C = z * f', with f' taken where f gave activated[row][column]
 * The SGD update needs no field: it is alpha = -rate and beta = 1. */
typedef struct gemmlab_epilogue {
  const float *bias; /* n values, or NULL */
  gemmlab_activation activation;
  const float *activated; /* m x n */
  int64_t ld_activated;
} gemmlab_epilogue;

/* gemmlab_plan_run with an epilogue, for plain f32 plans on the GPU. A strategy that cannot fuse it pays for
 * a second pass over C. */
gemmlab_status gemmlab_plan_run_fused(gemmlab_plan *plan, const gemmlab_operands *operands,
                                      const gemmlab_epilogue *epilogue, gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
