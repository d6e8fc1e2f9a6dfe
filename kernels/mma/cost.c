/* Times are in clocks of one SM. A block is busy for each of its stages, and waits before the first and after
 * the last; blocks that share an SM fill each other's waits. */
#include "mma/schedule.h"

#include "cost/coefficients.h"

#include <math.h>

/* A cluster lies within one GPC, so those of more than two blocks leave some SMs over. */
static const double SMS_IN_LARGE_CLUSTERS = 0.91;

enum { TENSOR_CORES_PER_SM = 4, LANES_PER_SM = 128, CACHE_LINE_BYTES = 128, VECTOR_BYTES = 16 };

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

static double issue_clocks_per_byte(const gemmlab_card *card, uint64_t pitch, uint64_t width,
                                    bool through_l1) {
  if (width < VECTOR_BYTES)
    return FITTED(card, "mma.per_narrow_copy") / (double)width;
  if (through_l1)
    return FITTED(card, "mma.per_byte_through_l1");
  return pitch % GEMMLAB_SECTOR_BYTES == 0 ? 0 : FITTED(card, "mma.per_split_sector_byte");
}

static copy_cost operand_cost(const gemmlab_mma_shape *shape, const gemmlab_problem *problem,
                              const gemmlab_card *card, bool of_a) {
  const int tile_lines = of_a ? shape->bm : shape->bn;
  const int64_t lines = of_a ? problem->m : problem->n;
  const bool k_major = of_a ? !problem->trans_a : problem->trans_b;
  const uint64_t size = gemmlab_type_size(problem->type),
                 pitch = (uint64_t)(of_a ? problem->lda : problem->ldb) * size;
  const uint64_t width = copy_width(pitch, (uint64_t)(k_major ? problem->k : lines) * size);
  const double bytes = fmin(tile_lines, (double)lines) * fmin(shape->bk, (double)problem->k) * (double)size;
  return (copy_cost){.load_clocks =
                         bytes / FITTED(card, "mma.l2_bytes_per_clock") *
                         (pitch % CACHE_LINE_BYTES == 0 ? 1 : FITTED(card, "mma.split_line_slowdown")),
                     .issue_clocks = (double)tile_lines * shape->bk * (double)size *
                                     issue_clocks_per_byte(card, pitch, width, shape->through_l1)};
}

static copy_cost stage_cost(const gemmlab_mma_shape *shape, const gemmlab_problem *problem,
                            const gemmlab_card *card) {
  const copy_cost a = operand_cost(shape, problem, card, true), b = operand_cost(shape, problem, card, false);
  return (copy_cost){a.load_clocks + b.load_clocks, a.issue_clocks + b.issue_clocks};
}

static double multiply_clocks(const gemmlab_mma_family *family, const gemmlab_mma_shape *shape, size_t size,
                              const gemmlab_card *card) {
  const bool needs_wgmma = card->arch >= 90 && card->arch < 120 && family->unit != GEMMLAB_UNIT_TENSOR_F64;
  const double rate = gemmlab_sm_rate(card, family->unit) *
                      (needs_wgmma ? FITTED(card, "mma.hopper_share") : FITTED(card, "mma.usual_share"));
  const double products = (double)shape->bm * shape->bn * shape->bk;
  const double words = products * (1.0 / shape->wm + 1.0 / shape->wn) / (size == 2 ? 2 : 1);
  return products * family->products / rate +
         words * gemmlab_fitted(card, family->word_clocks, NULL) / LANES_PER_SM;
}

static double ending_clocks(const gemmlab_mma_grid *grid, const gemmlab_problem *problem,
                            const gemmlab_card *card) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const size_t size = gemmlab_type_size(problem->type), sum_size = size == 8 ? 8 : 4;
  const double sums = shape->bm * shape->bn, collecting = sums * shape->slices * (double)sum_size *
                                                          FITTED(card, "mma.per_accumulator_byte");
  if (grid->split.splits > 1 && !grid->split.in_cluster)
    return collecting + sums * (double)sum_size * FITTED(card, "mma.per_stored_byte");
  const bool in_vectors = (uint64_t)(problem->n | problem->ldc) * sum_size % VECTOR_BYTES == 0;
  const double per_element = (double)size * FITTED(card, "mma.per_stored_byte") +
                             (in_vectors ? 0 : FITTED(card, "mma.per_unaligned_store")) +
                             (problem->beta != 0 ? FITTED(card, "mma.per_read_of_c") : 0);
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
  const copy_cost stage = stage_cost(shape, problem, card);
  /* With rings of their own, slices past the end of K take no turn on the tensor cores. */
  const double turns = shape->own_rings ? (double)shape->slices / TENSOR_CORES_PER_SM : 1;
  const double stages = ceil(turns * grid->split.depth / shape->bk) / turns;
  const double busy =
      stages *
      (gemmlab_overlap(multiplying, stage.load_clocks, FITTED(card, "mma.stage_overlap_power")) +
       stage.issue_clocks) *
      (warps * resident <= TENSOR_CORES_PER_SM ? FITTED(card, "mma.lone_warp_slowdown") : 1);
  const double waiting =
      FITTED(card, "mma.per_wave") + stage.load_clocks +
      (shape->own_rings ? -FITTED(card, "mma.own_rings_saving") : stages * FITTED(card, "mma.per_stage")) +
      ending_clocks(grid, problem, card);
  const double exchange = grid->split.in_cluster ? FITTED(card, "mma.cluster_exchange") : 0;
  const double clocks = per_sm * (busy + exchange) + ceil(per_sm / resident) * waiting;
  return gemmlab_kernel_us(card, 2 * grid->blocks > card->sm_count ? FITTED(card, "mma.start") : 0, clocks,
                           gemmlab_operands_us(problem, card), FITTED(card, "mma.overlap_power"));
}
