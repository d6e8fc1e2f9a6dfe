/* Split K. When C has too few tiles to fill the card, block z sums the z-th part of K into the workspace, and
 * a second kernel adds the parts in a fixed order. Atomic adds would give other bits on every call. */
#pragma once

#include "common/arithmetic.h"
#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Rows of partial sums are padded to this many elements, so that any vector store fits. */
#define GEMMLAB_PARTIAL_ROW_MULTIPLE 8

/* Part of the promise on the size of `best`'s workspace. */
#define GEMMLAB_MOST_PARTIAL_BYTES ((size_t)48 << 20)

/* Workspace for the partial sums of `splits` parts; none for one part. */
static inline size_t gemmlab_partial_bytes(const gemmlab_problem *problem, int splits) {
  const size_t sum_bytes = problem->type == GEMMLAB_F64 ? 8 : 4;
  const size_t pitch = (size_t)round_up(problem->n, GEMMLAB_PARTIAL_ROW_MULTIPLE);
  return splits > 1 ? (size_t)splits * (size_t)problem->m * pitch * sum_bytes : 0;
}

/* What gemmlab_finish adds to a product's estimate: 0 for one part, INFINITY past the workspace limit. */
double gemmlab_finish_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits);

/* Writes C from `splits` partial sums at the start of the workspace. With 0 it applies only beta and the
 * epilogue. With 1 it does nothing, since the product has written C itself. */
gemmlab_status gemmlab_finish(const gemmlab_job *job, const gemmlab_operands *operands, int splits,
                              gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
