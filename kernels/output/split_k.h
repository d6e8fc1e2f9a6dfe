/* Split-K. When C has too few tiles to fill the card, block z sums the z-th range of K into the workspace,
 * and a second kernel adds these partial sums in a fixed order. Atomic adds would give other bits on every
 * call. */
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

GEMMLAB_CONSTEXPR int64_t gemmlab_partial_ld(int64_t n) { return round_up(n, GEMMLAB_PARTIAL_ROW_MULTIPLE); }

/* Workspace for the partial sums; none where K is whole. Accumulators have at least 32 bits. */
static inline size_t gemmlab_partial_bytes(const gemmlab_problem *problem, int splits) {
  const int64_t accumulator_bytes = round_up((int64_t)gemmlab_type_size(problem->type), 4);
  return splits > 1
             ? (size_t)splits * (size_t)(problem->m * gemmlab_partial_ld(problem->n) * accumulator_bytes)
             : 0;
}

/* What the reduction adds to a product's estimate: 0 for one split, INFINITY past the workspace limit. */
double gemmlab_split_k_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits);

/* Writes C from `splits` partial sums at the start of the workspace. With 0 it applies only beta and the
 * epilogue. With 1 it does nothing, since the product has written C itself. */
gemmlab_status gemmlab_split_k_reduce(const gemmlab_job *job, const gemmlab_operands *operands, int splits,
                                      gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
