/* What it costs split_tf32 to compute every tile again with multiply-adds. The factors are
 * fitted on Hopper. */
#pragma once

#include "common/arithmetic.h"
#include "cost/rates.h"

#include <math.h>

/* For `tiles` tiles of `sums` sums, each `depth` deep. */
static inline double gemmlab_fallback_us(const gemmlab_problem *problem, const gemmlab_card *card,
                                         int64_t tiles, int sums, int64_t depth) {
  const double start_clocks = 2400, tile_clocks = 520;
  const double slack = 0.96 + 47 / sqrt(sums); /* small tiles copy more for each product */
  const double arithmetic = sums * (double)depth / gemmlab_sm_rate(card, GEMMLAB_UNIT_F32);
  const double clocks =
      start_clocks + (double)ceil_div(tiles, card->sm_count) * (tile_clocks + slack * arithmetic);
  return fmax(gemmlab_clocks_to_us(card, clocks), gemmlab_operands_us(problem, card));
}
