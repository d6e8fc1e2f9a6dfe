/* How long async_pipeline takes, and into how many splits it cuts K. */
#pragma once

#include "common/arithmetic.h"
#include "cost/coefficients.h"
#include "cost/rates.h"
#include "output/split_k.h"

#include <limits.h>
#include <math.h>

#define MOST_WAVES_OF_SPLITS 4

typedef struct gemmlab_fma_block {
  int bm, bn, bk, threads;
  int most_per_sm; /* as its registers allow */
  size_t shared_bytes;
  /* The names of the coefficients for its main loop: with B copied by elements, and by vectors (NULL where it
   * has no such kernel). */
  const char *efficiency, *efficiency_by_vectors;
} gemmlab_fma_block;

typedef struct gemmlab_fma_split {
  int splits;
  int64_t depth; /* of each split but the last */
  double estimate_us;
} gemmlab_fma_split;

/* As the launcher decides, for aligned pointers. */
static double loop_efficiency(const gemmlab_problem *problem, const gemmlab_card *card,
                              const gemmlab_fma_block *block) {
  const bool allows_vectors = !problem->trans_b && problem->n % 4 == 0 && problem->ldb % 4 == 0;
  return gemmlab_fitted(
      card, allows_vectors && block->efficiency_by_vectors ? block->efficiency_by_vectors : block->efficiency,
      NULL);
}

static int64_t blocks_per_sm(const gemmlab_card *card, const gemmlab_fma_block *block) {
  const size_t by_shared = card->shared_per_sm / (block->shared_bytes + GEMMLAB_SHARED_RESERVED_PER_BLOCK);
  return (int64_t)fmax(fmin((double)by_shared, block->most_per_sm), 1);
}

/* What one sum costs to store, in bytes of an aligned write. */
static double output_bytes(const gemmlab_problem *problem, const gemmlab_card *card) {
  const bool by_vectors = problem->n % 4 == 0 && problem->ldc % 4 == 0;
  return (double)round_up((int64_t)gemmlab_type_size(problem->type), 4) *
         (by_vectors ? 1 : FITTED(card, "async.unaligned_store_slowdown")) *
         (problem->beta != 0 ? FITTED(card, "async.read_c_slowdown") : 1);
}

/* For `count` blocks that run side by side on one SM. */
static double wave_clocks(const gemmlab_problem *problem, const gemmlab_card *card,
                          const gemmlab_fma_block *block, int64_t stages, int64_t count) {
  const double sums = (double)count * block->bm * block->bn, warps = (double)count * block->threads / 32;
  const double efficiency =
      loop_efficiency(problem, card, block) * (1 - FITTED(card, "async.stalled_warps") / warps);
  const double stage = sums * block->bk / gemmlab_sm_rate(card, gemmlab_fma_unit(problem->type)) / efficiency;
  const double output = sums * output_bytes(problem, card) / FITTED(card, "async.store_bytes_per_clock");
  return FITTED(card, "async.per_wave") + FITTED(card, "async.per_thread") * (double)count * block->threads +
         (double)stages * stage + output * (count > 1 ? FITTED(card, "async.exposed_store_share") : 1);
}

static gemmlab_fma_split split_in(const gemmlab_problem *problem, const gemmlab_card *card,
                                  const gemmlab_fma_block *block, int64_t tiles, int64_t wanted) {
  const int64_t stages = ceil_div(ceil_div(problem->k, block->bk), wanted), depth = stages * block->bk;
  const int splits = (int)ceil_div(problem->k, depth);
  if (stages > INT_MAX)
    return (gemmlab_fma_split){.estimate_us = INFINITY};
  const int64_t on_busiest_sm = ceil_div(tiles * splits, card->sm_count),
                at_once = blocks_per_sm(card, block);
  const int64_t full_waves = on_busiest_sm / at_once, rest = on_busiest_sm % at_once;
  const double clocks = (double)full_waves * wave_clocks(problem, card, block, stages, at_once) +
                        (rest > 0 ? wave_clocks(problem, card, block, stages, rest) : 0);
  const double product_us =
      gemmlab_kernel_us(card, FITTED(card, "async.start"), clocks, gemmlab_operands_us(problem, card),
                        FITTED(card, "async.overlap_power"));
  return (gemmlab_fma_split){.splits = splits,
                             .depth = depth,
                             .estimate_us = product_us + gemmlab_split_k_us(problem, card, splits)};
}

/* K in one split, or in the best number of splits above one. The estimate is INFINITY if the block does not
 * fit the card, or K cannot be cut. */
static gemmlab_fma_split gemmlab_split_fma(const gemmlab_problem *problem, const gemmlab_card *card,
                                           const gemmlab_fma_block *block, bool split_k) {
  const int64_t tiles = ceil_div(problem->m, block->bm) * ceil_div(problem->n, block->bn);
  gemmlab_fma_split best = {.estimate_us = INFINITY};
  if (block->shared_bytes > card->shared_per_block || tiles > INT_MAX)
    return best;
  if (!split_k)
    return split_in(problem, card, block, tiles, 1);
  /* Only the most splits that give each SM some whole number of blocks are worth a look. */
  for (int64_t per_sm = 1; per_sm <= MOST_WAVES_OF_SPLITS * blocks_per_sm(card, block); per_sm++) {
    const int64_t wanted = per_sm * card->sm_count / tiles;
    const gemmlab_fma_split split = split_in(problem, card, block, tiles, wanted > 2 ? wanted : 2);
    if (split.splits > 1 && split.estimate_us < best.estimate_us)
      best = split;
  }
  return best;
}
