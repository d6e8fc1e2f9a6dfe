/* The schedules and cost models of `wgmma` and `wgmma_swapped`, whose TMA reads the caller's operands. Pure
 * functions. */
#pragma once

#include "common/arithmetic.h"
#include "common/scales.h"
#include "hopper/cost.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- What the kernels can do ---- */

/* wgmma's tiles have 64, 128 or 192 rows. With 512 threads, ptxas has no registers for 208 columns. */
GEMMLAB_CONSTEXPR int gemmlab_least_width(int bm) { return bm == 64 ? 48 : bm == 128 ? 64 : 96; }
GEMMLAB_CONSTEXPR int gemmlab_most_width(int bm) { return bm == 128 ? 256 : 192; }

/* The instruction takes any multiple of 8, but each width costs build time. So only narrow tiles of 16 bits
 * have them all, and only where their columns are K-major: TMA is slow to fetch pieces of 16 bytes. */
#define GEMMLAB_WIDTH_UNIT 16
#define GEMMLAB_FINE_WIDTH_UNIT 8
#define GEMMLAB_MOST_FINE_WIDTH 160

/* So many neighbouring columns of a tile then have the same block scale. */
#define GEMMLAB_BLOCK_SCALED_WIDTH_UNIT 64

/* With its left operand in registers and more than eight widths, ptxas serialises every wgmma. */
#define GEMMLAB_TRANSPOSED_WIDTH_UNIT 32

/* Only 16-bit values can be transposed on their way from shared memory to the tensor core. */
static inline bool gemmlab_transposes_a(const gemmlab_problem *problem) {
  return gemmlab_type_size(problem->type) != 2 && problem->trans_a;
}

static inline bool gemmlab_transposes_b(const gemmlab_problem *problem) {
  return gemmlab_is_8_bit(problem->type) && !problem->trans_b;
}

/* See transposed_tf32.cuh. */
static inline bool gemmlab_computes_transpose(const gemmlab_problem *problem) {
  return problem->type == GEMMLAB_TF32 && !problem->trans_b;
}

/* Room for a copy of an operand, either way round. */
static inline size_t gemmlab_copy_bytes(const gemmlab_problem *problem, int64_t lines) {
  return (size_t)round_up(lines, 64) * (size_t)round_up(problem->k, 64) * gemmlab_type_size(problem->type);
}

/* Room for a copy of the block scales: A's, and then B's. */
static inline size_t gemmlab_scale_copy_bytes(const gemmlab_problem *problem) {
  const int64_t count = gemmlab_scales_of_a(problem).count + gemmlab_scales_of_b(problem).count;
  return problem->scaling == GEMMLAB_SCALING_BLOCK ? (size_t)count * sizeof(float) : 0;
}

/* wgmma_swapped's tiles of e4m3 hold each sum twice, so the largest have an SM's registers to themselves. */
GEMMLAB_CONSTEXPR bool gemmlab_e4m3_tile_fills_sm(int bm, int bn) { return bm > 64 && bn > 64; }

/* A flexible kernel takes half a microsecond longer to start. So the commonest tiles of products that one
 * wave of blocks covers have kernels of their own. */
static inline bool gemmlab_has_fixed_kernel(const gemmlab_problem *problem,
                                            const gemmlab_schedule *schedule) {
  const gemmlab_hopper_tile tile = schedule->tile;
  const bool has_one = tile.bm == 64
                           ? (tile.bn == 64 || tile.bn == 128) && tile.cluster_m <= 2 && tile.cluster_n == 1
                           : tile.bm == 128 && tile.bn == 256 && tile.cluster_m * tile.cluster_n == 1;
  return has_one && !gemmlab_is_8_bit(problem->type) &&
         schedule->transposed == gemmlab_computes_transpose(problem) && schedule->stream.tiles == 0 &&
         schedule->rows * schedule->columns <= schedule->clusters && problem->m >= tile.bn &&
         problem->n >= tile.bn && !gemmlab_streams_weights(problem);
}

/* ---- What they are asked to do ---- */

#define GEMMLAB_WGMMA_VARIANTS 30
#define GEMMLAB_SWAPPED_VARIANTS 12

/* Whether a kernel has tiles so wide: of C, or of its transpose. */
bool gemmlab_wgmma_has_width(const gemmlab_problem *problem, bool transposed, int width);

/* A variant fixes the tile's rows, the cluster and how K is shared. The rest is what has the lowest estimate.
 * That is INFINITY if the variant does not fit. */
gemmlab_schedule gemmlab_wgmma_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                        int variant);

/* The same with the tiles of C, or of its transpose, as asked. Variant 0 fits any problem with the
 * tiles that gemmlab_computes_transpose names, and needs no partial sums. */
gemmlab_schedule gemmlab_oriented_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                           int variant, bool transposed);

/* Its tiles are of the transpose of C, and a block has just one. */
gemmlab_schedule gemmlab_swapped_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                          int variant);

#ifdef __cplusplus
}
#endif
