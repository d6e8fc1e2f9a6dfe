/* A split kernel computes a tile again with multiply-adds if its guard rejects it. Few inputs need that, but
 * the choice never sees them. So where the fallback would take longer than the kernel itself, a share of the
 * excess counts against it, and of two variants that are about as fast the safer one wins. */
#pragma once

#include "common/arithmetic.h"
#include "rates.h"

#include <math.h>

#define GEMMLAB_FALLBACK_SHARE 0.15

/* The FMA pipeline takes no lower tile. */
#define GEMMLAB_LEAST_FALLBACK_ROWS 32

/* `usual_us` with that share, for `tiles` tiles of rows x columns sums, each `depth` deep. */
static inline double gemmlab_with_fallback_us(double usual_us, const gemmlab_card *card, int64_t tiles,
                                              int rows, int columns, int64_t depth) {
  const double sums = fmax(rows, GEMMLAB_LEAST_FALLBACK_ROWS) * columns;
  const double tile_clocks = 2400, slack = 1.2 + 38 / sqrt(sums); /* small tiles copy more for each product */
  const double arithmetic = sums * (double)depth / gemmlab_sm_rate(card, GEMMLAB_UNIT_F32);
  const double clocks = (double)ceil_div(tiles, card->sm_count) * (tile_clocks + slack * arithmetic);
  return usual_us + GEMMLAB_FALLBACK_SHARE * fmax(gemmlab_clocks_to_us(card, clocks) - usual_us, 0);
}
