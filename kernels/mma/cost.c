/* Times are in clocks of one SM. The constants were fitted on Hopper. */
#include "mma/cost.h"

#include <math.h>

#define LAUNCH_CLOCKS 1300.0
#define BLOCK_CLOCKS 1300.0 /* from a block's start to its first stage, and from its last to its stores */
#define CLUSTER_CLOCKS 600.0
#define STAGE_CLOCKS 100.0 /* lost at each barrier */
#define SUM_CLOCKS 0.06    /* for one sum of one slice to pass through shared memory */
#define STORE_CLOCKS 0.04  /* for a byte of C */
#define READ_C_CLOCKS 0.3  /* for an element of C, with beta */
#define L2_BYTES_PER_CLOCK 32.0
#define NARROW_COPY_CLOCKS 0.1    /* for a piece of 4 or 8 bytes */
#define BLOCKING_COPY_CLOCKS 0.35 /* for a piece of 2 bytes */
#define HOPPER_SHARE 0.62         /* of the tensor cores' rate that mma.sync reaches there, except in f64 */
#define USUAL_SHARE 0.95
#define SMS_IN_LARGE_CLUSTERS 0.91 /* a cluster lies within one GPC, so some SMs are left over */
#define HIDDEN_BY_NEIGHBOUR 0.6    /* the share of a block's waits that others on its SM fill */
#define LANES_PER_CLOCK 128.0

/* Two limits seldom overlap perfectly when they are close. */
static double overlapped(double first, double second) { return pow(pow(first, 6) + pow(second, 6), 1.0 / 6); }

/* What copying `count` values costs beyond their bytes, from rows of `length` that are `ld` apart. */
static double copy_clocks(double count, int64_t length, int64_t ld, size_t size) {
  const uint64_t bytes = (uint64_t)(length | ld) * size | 16, width = bytes & -bytes;
  const double pieces = count * (double)size / (double)width;
  return width == 16 ? 0 : pieces * (width == 2 ? BLOCKING_COPY_CLOCKS : NARROW_COPY_CLOCKS);
}

static double stage_clocks(const gemmlab_mma_family *family, const gemmlab_mma_shape *shape,
                           const gemmlab_problem *problem, const gemmlab_card *card) {
  const size_t size = gemmlab_type_size(problem->type);
  const bool needs_wgmma = card->arch >= 90 && card->arch < 120 && family->unit != GEMMLAB_UNIT_TENSOR_F64;
  const double rate = gemmlab_sm_rate(card, family->unit) * (needs_wgmma ? HOPPER_SHARE : USUAL_SHARE);
  const double products = (double)shape->bm * shape->bn * shape->bk;
  const double words = products * (1.0 / shape->wm + 1.0 / shape->wn) / (size == 2 ? 2 : 1);
  const double computing = products * family->products / rate + words * family->word_clocks / LANES_PER_CLOCK;

  const double from_a = fmin(shape->bm, (double)problem->m) * shape->bk;
  const double from_b = fmin(shape->bn, (double)problem->n) * shape->bk;
  return overlapped(computing, (from_a + from_b) * (double)size / L2_BYTES_PER_CLOCK) +
         copy_clocks(shape->bm * shape->bk, problem->trans_a ? problem->m : problem->k, problem->lda, size) +
         copy_clocks(shape->bn * shape->bk, problem->trans_b ? problem->k : problem->n, problem->ldb, size);
}

static double ending_clocks(const gemmlab_mma_grid *grid, const gemmlab_problem *problem) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const double sums = shape->bm * shape->bn,
               stored = grid->split.in_cluster ? sums / grid->split.parts : sums;
  const double per_element =
      (double)gemmlab_type_size(problem->type) * STORE_CLOCKS + (problem->beta != 0 ? READ_C_CLOCKS : 0);
  return sums * shape->slices * SUM_CLOCKS + stored * per_element +
         (grid->split.in_cluster ? CLUSTER_CLOCKS : 0);
}

static double memory_us(const gemmlab_problem *problem, const gemmlab_card *card) {
  const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
  const double elements = (m + n) * k + m * n * (problem->beta != 0 ? 2 : 1);
  return gemmlab_streaming_us(card, elements * (double)gemmlab_type_size(problem->type));
}

double gemmlab_mma_cost_us(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                           const gemmlab_problem *problem, const gemmlab_card *card) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const bool large_clusters = grid->split.in_cluster && grid->split.parts > 2;
  const double blocks_per_sm =
      ceil((double)grid->blocks / (card->sm_count * (large_clusters ? SMS_IN_LARGE_CLUSTERS : 1)));
  const bool has_neighbour =
      blocks_per_sm > 1 && shape->blocks_per_sm > 1 && 2 * grid->shared_bytes < card->shared_per_sm;

  const double stages = ceil((double)grid->split.depth / shape->bk);
  const double busy = stages * stage_clocks(family, shape, problem, card);
  const double waiting = BLOCK_CLOCKS + stages * STAGE_CLOCKS + ending_clocks(grid, problem);
  const double clocks = blocks_per_sm * busy +
                        waiting * (1 + (blocks_per_sm - 1) * (has_neighbour ? 1 - HIDDEN_BY_NEIGHBOUR : 1));
  return gemmlab_clocks_to_us(card, LAUNCH_CLOCKS) +
         overlapped(gemmlab_clocks_to_us(card, clocks), memory_us(problem, card));
}
