/* A pass over all of C, with no product: C = activation(beta * C + bias), for any type, batch and groups.
 * With beta = 1 it follows a strategy that cannot fuse the epilogue. With the problem's beta it is all there
 * is to do when K or alpha is 0. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

gemmlab_status gemmlab_pass(const gemmlab_problem *problem, const gemmlab_operands *operands, double beta,
                            const gemmlab_card *card, gemmlab_stream stream);

/* The same with the problem's beta, plus alpha times the scaled sums of an i8 product without groups. All
 * items' rows of sums lie `ld` apart, on 16-byte boundaries. */
gemmlab_status gemmlab_pass_with_sums(const gemmlab_problem *problem, const gemmlab_operands *operands,
                                      const int32_t *sums, int64_t ld, const gemmlab_card *card,
                                      gemmlab_stream stream);

/* What it adds to a product's estimate. */
double gemmlab_pass_us(const gemmlab_problem *problem, const gemmlab_card *card);

/* With beta = 1, on host pointers, for a C of f32 or f64. */
void gemmlab_pass_on_host(const gemmlab_problem *problem, const gemmlab_operands *operands);

#ifdef __cplusplus
}
#endif
