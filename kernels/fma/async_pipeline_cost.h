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
  /* The share of the multiply-add rate that its main loop reaches with warps to spare: with B copied by
   * elements, and by vectors (0 where it has no such kernel). */
  double efficiency, efficiency_by_vectors;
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
