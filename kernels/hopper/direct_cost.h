/* The schedules and cost models of `wgmma` and `wgmma_swapped`, whose TMA reads the caller's operands. Pure
 * functions. */
#pragma once

#include "common/arithmetic.h"
#include "hopper/cost.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What the kernels can do ---- */

/* wgmma's tiles have 64, 128 or 192 rows. Each width costs build time, so the rarer layouts have fewer. */
GEMMLAB_CONSTEXPR int gemmlab_least_width(int bm) { return bm == 64 ? 64 : 96; }
GEMMLAB_CONSTEXPR int gemmlab_most_width(int bm) { return bm == 128 ? 256 : 192; }
GEMMLAB_CONSTEXPR int gemmlab_width_unit(bool a_k_major, bool b_k_major) {
  return a_k_major ? 16 : b_k_major ? 64 : 32;
}

/* Three warpgroups with wider tiles would have to give up a stage for it. */
GEMMLAB_CONSTEXPR int gemmlab_most_stored_by_tma(int bm) { return bm == 192 ? 128 : gemmlab_most_width(bm); }

/* With its left operand in registers and more than eight widths, ptxas serialises every wgmma. */
#define GEMMLAB_TRANSPOSED_WIDTH_UNIT 32

/* Only 16-bit values can be transposed on their way from shared memory to the tensor core. */
static inline bool gemmlab_transposes_a(const gemmlab_problem *problem) {
  return problem->type == GEMMLAB_TF32 && problem->trans_a;
}

/* See transposed_tf32.cuh. */
static inline bool gemmlab_computes_transpose(const gemmlab_problem *problem) {
  return problem->type == GEMMLAB_TF32 && !problem->trans_b;
}

/* Room for a copy of an operand, either way round. */
static inline size_t gemmlab_copy_bytes(const gemmlab_problem *problem, int64_t lines) {
  return (size_t)round_up(lines, 64) * (size_t)round_up(problem->k, 64) * gemmlab_type_size(problem->type);
}

/* ---- What they are asked to do ---- */

#define GEMMLAB_WGMMA_VARIANTS 24
#define GEMMLAB_SWAPPED_VARIANTS 12

/* A variant fixes the tile's rows, the cluster and how K is shared. The rest is what has the lowest estimate.
 * That is INFINITY if the variant does not fit. */
gemmlab_schedule gemmlab_wgmma_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                        int variant);

/* Its tiles are of the transpose of C, and a block has just one. */
gemmlab_schedule gemmlab_swapped_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                          int variant);

#ifdef __cplusplus
}
#endif
