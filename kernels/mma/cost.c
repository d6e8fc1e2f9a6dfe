/* Times are in clocks of one SM. A block is busy for each of its stages, and waits before the first and after
 * the last; blocks that share an SM fill each other's waits. */
#include "mma/schedule.h"

#include "common/arithmetic.h"
#include "cost/coefficients.h"

#include <math.h>

enum {
  TENSOR_CORES_PER_SM = 4,
  LANES_PER_SM = 128,
  CACHE_LINE_BYTES = 128,
  VECTOR_BYTES = 16,
  LOADS_IN_FLIGHT = 32
};

/* One operand's part of a stage. */
typedef struct copy_cost {
  double bytes;        /* that come from L2 */
  double load_clocks;  /* on the way from there, which overlaps the multiplying */
  double issue_clocks; /* of awkward copies, which does not */
  double wait_clocks;  /* for copies of single 16-bit values, which are not asynchronous */
  bool wide;           /* all pieces have one width, so the copies go between the multiplications */
} copy_cost;

static int warps_of(const gemmlab_mma_shape *shape) {
  return shape->bm / shape->wm * (shape->bn / shape->wn) * shape->slices;
}

/* The widest copy, in bytes, for rows that are `pitch` bytes apart and `length` bytes long. */
static uint64_t copy_width(uint64_t pitch, uint64_t length) {
  const uint64_t ends = pitch % VECTOR_BYTES == 0 ? VECTOR_BYTES : pitch | length;
  return ends & -ends;
}

static double issue_clocks_per_byte(const gemmlab_card *card, uint64_t pitch, uint64_t width) {
  if (width < VECTOR_BYTES)
    return FITTED(card, "mma.per_narrow_copy") / (double)width;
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
  const double bytes = (double)lines / (double)ceil_div(lines, tile_lines) *
                       fmin(shape->bk, (double)problem->k) * (double)size;
  const double tile_bytes = (double)tile_lines * shape->bk * (double)size;
  const double slowdown = (pitch % CACHE_LINE_BYTES == 0 ? 1 : FITTED(card, "mma.split_line_slowdown")) *
                          (k_major ? 1 : FITTED(card, "mma.across_lines_slowdown"));
  const double loads_a_thread = tile_bytes / 2 / (32 * warps_of(shape));
  return (copy_cost){.bytes = bytes,
                     .load_clocks = slowdown * bytes / FITTED(card, "mma.l2_bytes_per_clock"),
                     .issue_clocks = tile_bytes * issue_clocks_per_byte(card, pitch, width),
                     .wait_clocks = width == 2 ? ceil(loads_a_thread / LOADS_IN_FLIGHT) *
                                                     FITTED(card, "mma.half_copy_latency")
                                               : 0,
                     .wide = (pitch | (uint64_t)(k_major ? problem->k : lines) * size) % VECTOR_BYTES == 0};
}

static copy_cost stage_cost(const gemmlab_mma_shape *shape, const gemmlab_problem *problem,
                            const gemmlab_card *card) {
  const copy_cost a = operand_cost(shape, problem, card, true), b = operand_cost(shape, problem, card, false);
  copy_cost both = {a.bytes + b.bytes, a.load_clocks + b.load_clocks, a.issue_clocks + b.issue_clocks,
                    a.wait_clocks + b.wait_clocks, a.wide && b.wide};
  if (!both.wide && problem->type == GEMMLAB_F64 && !shape->own_rings) { /* see Tile::NARROW */
    both.issue_clocks = (shape->bm + shape->bn) * shape->bk * FITTED(card, "mma.per_single_double");
    both.wide = true;
  }
  return both;
}

/* The share of the tensor cores' rate that mma.sync reaches. Hopper needs newer instructions for all of it.
 */
static double reached_share(const gemmlab_mma_family *family, const gemmlab_card *card) {
  if (family->unit == GEMMLAB_UNIT_TENSOR_F64 && card->arch == 90)
    return FITTED(card, "mma.hopper_f64_share");
  return card->arch >= 90 && card->arch < 120 && family->unit != GEMMLAB_UNIT_TENSOR_F64
             ? FITTED(card, "mma.hopper_share")
             : FITTED(card, "mma.usual_share");
}

static double multiply_clocks(const gemmlab_mma_family *family, const gemmlab_mma_shape *shape, size_t size,
                              const gemmlab_card *card) {
  const double rate = gemmlab_sm_rate(card, family->unit) * reached_share(family, card);
  const double products = (double)shape->bm * shape->bn * shape->bk;
  const double words = products * (1.0 / shape->wm + 1.0 / shape->wn) / (size == 2 ? 2 : 1);
  return products * family->products / rate +
         words * gemmlab_fitted(card, family->word_clocks, NULL) / LANES_PER_SM;
}

/* What a block adds to its SM's work, and to the waits that other blocks can fill. */
typedef struct block_cost {
  double busy, waiting;
} block_cost;

static block_cost ending_cost(const gemmlab_mma_grid *grid, const gemmlab_problem *problem,
                              const gemmlab_card *card) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  const double size = (double)gemmlab_type_size(problem->type), acc_size = fmax(size, 4);
  const double collecting =
      shape->bm * shape->bn * shape->slices * acc_size * FITTED(card, "mma.per_accumulator_byte");
  /* Rows past the end of C cost nothing, but threads past its side are only idle. */
  const double elements = fmin(shape->bm, (double)problem->m) * shape->bn;
  if (grid->split.splits > 1 && !grid->split.in_cluster)
    return (block_cost){collecting + elements * acc_size * FITTED(card, "mma.per_stored_byte"), 0};
  const bool in_vectors = (problem->n | problem->ldc) * (int64_t)acc_size % VECTOR_BYTES == 0,
             reads = problem->beta != 0;
  const double own = elements / grid->split.splits, a_thread = own / (32 * warps_of(shape));
  const double exchange =
      FITTED(card, "mma.cluster_exchange") + grid->split.splits * FITTED(card, "mma.per_cluster_block");
  return (block_cost){.busy = collecting +
                              (grid->split.in_cluster
                                   ? shape->bm * shape->bn * acc_size * FITTED(card, "mma.per_exchanged_byte")
                                   : 0) +
                              own * (size * FITTED(card, "mma.per_stored_byte") +
                                     (in_vectors ? 0 : FITTED(card, "mma.per_unaligned_store")) +
                                     (reads ? FITTED(card, "mma.per_read_of_c") : 0)),
                      .waiting = (grid->split.in_cluster ? exchange : 0) +
                                 a_thread * (FITTED(card, "mma.store_latency") +
                                             (reads ? FITTED(card, "mma.read_c_latency") : 0))};
}

static block_cost main_loop_cost(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                                 const gemmlab_problem *problem, const gemmlab_card *card, copy_cost stage,
                                 double resident) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  /* With rings of their own, slices past the end of K take no turn on the tensor cores. */
  const double turns = shape->own_rings ? (double)shape->slices / TENSOR_CORES_PER_SM : 1;
  const double stages = ceil(turns * grid->split.depth / shape->bk) / turns;
  const double multiplying =
      multiply_clocks(family, shape, gemmlab_type_size(problem->type), card) *
      (warps_of(shape) * resident <= TENSOR_CORES_PER_SM ? FITTED(card, "mma.lone_warp_slowdown") : 1);
  const double working =
      gemmlab_overlap(multiplying, stage.load_clocks, FITTED(card, "mma.stage_overlap_power")) +
      stage.issue_clocks;
  /* A short stage ends before the copies that were started a ring earlier have arrived. */
  const bool from_memory = gemmlab_streams_weights(problem);
  const double latency = from_memory ? FITTED(card, "mma.memory_latency") : FITTED(card, "mma.l2_latency");
  const double starved =
      gemmlab_overlap(resident * working, latency / (shape->stages - 1), 2) - resident * working;
  const double stalls =
      (shape->own_rings ? 0 : FITTED(card, "mma.per_stage")) + starved +
      stage.wait_clocks * (from_memory ? FITTED(card, "mma.half_copy_memory_slowdown") : 1) +
      (stage.wide ? 0 : FITTED(card, "mma.narrow_stage_latency"));
  return (block_cost){
      .busy = stages * working + warps_of(shape) * FITTED(card, "mma.per_warp"),
      .waiting = (shape->own_rings ? FITTED(card, "mma.own_rings_wave") : FITTED(card, "mma.per_wave")) +
                 latency + stage.load_clocks + (stage.wide ? 0 : FITTED(card, "mma.narrow_start")) +
                 stages * stalls};
}

/* What stream-K adds: a block starts a second piece, writes partial sums and reads those of the others. */
static double stream_clocks(const gemmlab_mma_grid *grid, const gemmlab_problem *problem,
                            const gemmlab_card *card, double resident) {
  if (grid->stream.tiles == 0)
    return 0;
  const double sharers = 1 + (double)grid->stream.span / grid->stream.share;
  const double bytes =
      resident * grid->kernel->shape.bm * grid->kernel->shape.bn * (double)gemmlab_type_size(problem->type);
  return FITTED(card, "mma.stream_start") + sharers * bytes * FITTED(card, "mma.per_streamed_byte");
}

double gemmlab_mma_cost_us(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                           const gemmlab_problem *problem, const gemmlab_card *card) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  /* A cluster lies within one GPC, so those of more than two blocks leave some SMs over. */
  const double sms = card->sm_count * (grid->split.in_cluster && grid->split.splits > 2 ? 0.91 : 1);
  const double blocks = (double)grid->blocks * grid->split.splits;
  const double resident = fmin(ceil(blocks / sms), gemmlab_mma_resident(grid, card));
  /* The last wave of stream-K's blocks computes more or less than a tile each. */
  const double extra = grid->stream.tiles > 0 ? (double)grid->stream.share / grid->stream.span - 1 : 0;
  const double per_sm = ceil(blocks / sms) + extra * resident, waves = ceil(blocks / sms / resident) + extra;

  const copy_cost stage = stage_cost(shape, problem, card);
  const block_cost loop = main_loop_cost(family, grid, problem, card, stage, resident),
                   ending = ending_cost(grid, problem, card);
  const double busy = loop.busy + ending.busy, waiting = loop.waiting + ending.waiting;
  const double clocks = waves * (busy + waiting) +
                        (per_sm - waves) * busy * FITTED(card, "mma.shared_sm_share") +
                        stream_clocks(grid, problem, card, resident);
  const double l2_us = FITTED(card, "mma.l2_slack") *
                       gemmlab_l2_us(card, (blocks + extra * fmin(blocks, resident * sms)) * stage.bytes *
                                               fmax(1, (double)grid->split.depth / shape->bk));
  const double memory_us = fmax(l2_us, FITTED(card, "mma.memory_slack") * gemmlab_operands_us(problem, card));
  return gemmlab_kernel_us(card, 2 * blocks > card->sm_count ? FITTED(card, "mma.start") : 0, clocks,
                           memory_us, FITTED(card, "mma.overlap_power"));
}
