/* How long async_pipeline takes, and into how many parts it cuts K. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gemmlab_fma_block {
  int bm, bn, bk, threads;
  int most_per_sm; /* as its registers allow */
  size_t shared_bytes;
  /* The share of an SM's clocks that go to multiply-adds in the main loop, with both operands copied by
   * elements, and what each operand that is copied by vectors adds to it. */
  double efficiency, vector_gain;
} gemmlab_fma_block;

typedef struct gemmlab_fma_split {
  int parts;
  int64_t depth; /* of each part but the last */
  double estimate_us;
} gemmlab_fma_split;

/* K in one part, or in the best number of parts above one. The estimate is INFINITY if the block does not fit
 * the card, or K cannot be cut. */
gemmlab_fma_split gemmlab_split_fma(const gemmlab_problem *problem, const gemmlab_card *card,
                                    const gemmlab_fma_block *block, bool in_parts);

#ifdef __cplusplus
}
#endif
