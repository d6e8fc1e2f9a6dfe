/* Times are in clocks of one SM. A block is busy for each of its stages, and waits before the first and after
 * the last; blocks that share an SM fill each other's waits. The constants were fitted on Hopper. */
#include "mma/schedule.h"

#include <math.h>

#define LAUNCH_CLOCKS 600.0
#define BLOCK_CLOCKS 2000.0    /* from a block's start to its first stage, and from its last to its stores */
#define START_CLOCKS 550.0     /* hidden if the next launch finds idle SMs to start on */
#define CLUSTER_CLOCKS 1000.0  /* to exchange the partial sums */
#define STAGE_CLOCKS 110.0     /* lost at each barrier */
#define OWN_RINGS_SAVING 340.0 /* of a block's clocks, by planning its stores while it waits */
#define SUM_CLOCKS 0.02        /* for a byte of sums to pass through shared memory */
#define STORE_CLOCKS 0.034     /* for a byte of C */
#define UNALIGNED_STORE_CLOCKS 0.099 /* more, for an element of C that is not part of a vector */
#define READ_C_CLOCKS 0.53           /* for an element of C, with beta */
#define L2_BYTES_PER_CLOCK 100.0
#define SPLIT_LINE_SLOWDOWN 1.46  /* for rows that start inside a cache line */
#define NARROW_COPY_CLOCKS 0.089  /* for a piece of less than 16 bytes */
#define SPLIT_SECTOR_CLOCKS 0.014 /* for a byte of rows that start inside a sector */
#define THROUGH_L1_CLOCKS 0.00384 /* for a byte */
#define HOPPER_SHARE 0.77         /* of the tensor cores' rate that mma.sync reaches there, except in f64 */
#define USUAL_SHARE 0.984
#define LONE_WARP_SLOWDOWN 1.22 /* of a tensor core that has only one warp to feed it */
#define OVERLAP_POWER 1.85

/* A cluster lies within one GPC, so those of more than two blocks leave some SMs over. */
static const double SMS_IN_LARGE_CLUSTERS = 0.91;

enum { TENSOR_CORES_PER_SM = 4, LANES_PER_SM = 128, CACHE_LINE_BYTES = 128, VECTOR_BYTES = 16 };

/* Two limits seldom overlap perfectly when they are close. */
static double overlapped(double first, double second) {
  return pow(pow(first, OVERLAP_POWER) + pow(second, OVERLAP_POWER), 1 / OVERLAP_POWER);
}

/* One operand's part of a stage. */
typedef struct copy_cost {
  double load_clocks;  /* on the way from L2, which overlaps the multiplying */
  double issue_clocks; /* of awkward copies, which does not */
} copy_cost;

/* The widest copy, in bytes, for rows that are `pitch` bytes apart and `length` bytes long. */
static uint64_t copy_width(uint64_t pitch, uint64_t length) {
  const uint64_t ends = pitch % VECTOR_BYTES == 0 ? VECTOR_BYTES : pitch | length;
  return ends & -ends;
}

static double issue_clocks_per_byte(uint64_t pitch, uint64_t width, bool through_l1) {
  if (width < VECTOR_BYTES)
    return NARROW_COPY_CLOCKS / (double)width;
  if (through_l1)
    return THROUGH_L1_CLOCKS;
  return pitch % GEMMLAB_SECTOR_BYTES == 0 ? 0 : SPLIT_SECTOR_CLOCKS;
}

static copy_cost operand_cost(const gemmlab_mma_shape *shape, const gemmlab_problem *problem, bool of_a) {
  const int tile_lines = of_a ? shape->bm : shape->bn;
  const int64_t lines = of_a ? problem->m : problem->n;
  const bool k_major = of_a ? !problem->trans_a : problem->trans_b;
  const uint64_t size = gemmlab_type_size(problem->type),
                 pitch = (uint64_t)(of_a ? problem->lda : problem->ldb) * size;
  const uint64_t width = copy_width(pitch, (uint64_t)(k_major ? problem->k : lines) * size);
  const double bytes = fmin(tile_lines, (double)lines) * fmin(shape->bk, (double)problem->k) * (double)size;
  return (copy_cost){.load_clocks = bytes / L2_BYTES_PER_CLOCK *
                                    (pitch % CACHE_LINE_BYTES == 0 ? 1 : SPLIT_LINE_SLOWDOWN),
                     .issue_clocks = (double)tile_lines * shape->bk * (double)size *
                                     issue_clocks_per_byte(pitch, width, shape->through_l1)};
}

static copy_cost stage_cost(const gemmlab_mma_shape *shape, const gemmlab_problem *problem) {
  const copy_cost a = operand_cost(shape, problem, true), b = operand_cost(shape, problem, false);
  return (copy_cost){a.load_clocks + b.load_clocks, a.issue_clocks + b.issue_clocks};
}

static double multiply_clocks(const gemmlab_mma_family *family, const gemmlab_mma_shape *shape, size_t size,
                              const gemmlab_card *card) {
  const bool needs_wgmma = card->arch >= 90 && card->arch < 120 && family->unit != GEMMLAB_UNIT_TENSOR_F64;
  const double rate = gemmlab_sm_rate(card, family->unit) * (needs_wgmma ? HOPPER_SHARE : USUAL_SHARE);
  const double products = (double)shape->bm * shape->bn * shape->bk;
  const double words = products * (1.0 / shape->wm + 1.0 / shape->wn) / (size == 2 ? 2 : 1);
  return products * family->products / rate + words * family->word_clocks / LANES_PER_SM;
}

static double ending_clocks(const gemmlab_mma_grid *grid, const gemmlab_problem *problem) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const size_t size = gemmlab_type_size(problem->type), sum_size = size == 8 ? 8 : 4;
  const double sums = shape->bm * shape->bn,
               collecting = sums * shape->slices * (double)sum_size * SUM_CLOCKS;
  if (grid->split.splits > 1 && !grid->split.in_cluster)
    return collecting + sums * (double)sum_size * STORE_CLOCKS;
  const bool in_vectors = (uint64_t)(problem->n | problem->ldc) * sum_size % VECTOR_BYTES == 0;
  const double per_element = (double)size * STORE_CLOCKS + (in_vectors ? 0 : UNALIGNED_STORE_CLOCKS) +
                             (problem->beta != 0 ? READ_C_CLOCKS : 0);
  return collecting + sums / grid->split.splits * per_element;
}

double gemmlab_mma_cost_us(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                           const gemmlab_problem *problem, const gemmlab_card *card) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const bool large_clusters = grid->split.in_cluster && grid->split.splits > 2;
  const double per_sm =
      ceil((double)grid->blocks / (card->sm_count * (large_clusters ? SMS_IN_LARGE_CLUSTERS : 1)));
  const double resident = fmin(fmin(per_sm, shape->blocks_per_sm),
                               floor((double)card->shared_per_sm / (double)grid->shared_bytes));
  const int warps = shape->bm / shape->wm * (shape->bn / shape->wn) * shape->slices;

  const double multiplying = multiply_clocks(family, shape, gemmlab_type_size(problem->type), card);
  const copy_cost stage = stage_cost(shape, problem);
  /* With rings of their own, slices past the end of K take no turn on the tensor cores. */
  const double turns = shape->own_rings ? (double)shape->slices / TENSOR_CORES_PER_SM : 1;
  const double stages = ceil(turns * grid->split.depth / shape->bk) / turns;
  const double busy = stages * (overlapped(multiplying, stage.load_clocks) + stage.issue_clocks) *
                      (warps * resident <= TENSOR_CORES_PER_SM ? LONE_WARP_SLOWDOWN : 1);
  const double waiting = BLOCK_CLOCKS + stage.load_clocks +
                         (shape->own_rings ? -OWN_RINGS_SAVING : stages * STAGE_CLOCKS) +
                         ending_clocks(grid, problem);
  const double exchange = grid->split.in_cluster ? CLUSTER_CLOCKS : 0;
  const double clocks = per_sm * (busy + exchange) + ceil(per_sm / resident) * waiting;
  return gemmlab_clocks_to_us(card, LAUNCH_CLOCKS + (2 * grid->blocks > card->sm_count ? START_CLOCKS : 0)) +
         overlapped(gemmlab_clocks_to_us(card, clocks), gemmlab_operands_us(problem, card));
}
