#include "batch/cost.h"

#include "common/problem.h"

#include <math.h>

static const double START_US = 1.5, BATCH_START_US = 2.7;     /* a batch is taken to come from memory */
static const double TILE_WAIT_US = 1.45, STAGE_WAIT_US = 0.2; /* of a block that has its SM to itself */

static int64_t most_filled_groups(const gemmlab_problem *problem) {
  return problem->groups < problem->m ? problem->groups : problem->m;
}

int64_t gemmlab_most_batch_tiles(const gemmlab_problem *problem, int bm, int bn) {
  const int64_t runs = problem->groups > 0 ? most_filled_groups(problem) : 1;
  const int64_t down = (problem->m + runs * (bm - 1)) / bm;
  const double tiles = (double)gemmlab_item_count(problem) * (double)down * (double)ceil_div(problem->n, bn);
  return tiles <= INT32_MAX ? (int64_t)tiles : INT64_MAX;
}

/* A group's last tile is half empty on average, and a short group still takes a whole one. */
double gemmlab_likely_batch_tiles(const gemmlab_problem *problem, int bm, int bn) {
  if (problem->groups <= 1)
    return (double)gemmlab_most_batch_tiles(problem, bm, bn);
  const double runs = (double)most_filled_groups(problem);
  return fmax(runs, (double)problem->m / bm + runs / 2) * (double)ceil_div(problem->n, bn);
}

double gemmlab_batch_traffic_us(const gemmlab_problem *problem, const gemmlab_card *card) {
  const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
  const double items = (double)gemmlab_item_count(problem);
  const double as = problem->stride_a ? items : 1;
  const double bs = !problem->stride_b    ? 1
                    : problem->groups > 0 ? (double)most_filled_groups(problem)
                                          : items;
  const double read = (as * m + bs * n) * k * (double)gemmlab_type_size(problem->type);
  const double written = items * m * n * (double)gemmlab_c_size(problem);
  return gemmlab_streaming_us(card, read + (problem->beta != 0 ? 2 : 1) * written);
}

double gemmlab_overlapped_us(const gemmlab_problem *problem, double memory_us, double arithmetic_us,
                             double waiting_us) {
  return (problem->batch > 1 ? BATCH_START_US : START_US) +
         cbrt(pow(memory_us, 3) + pow(arithmetic_us, 3) + pow(waiting_us, 3));
}

int gemmlab_extra_copies(const gemmlab_problem *problem, int64_t row_steps) {
  const int64_t bytes = row_steps % 16 * (int64_t)gemmlab_type_size(problem->type) | 16;
  return (int)(16 / (bytes & -bytes)) - 1;
}

double gemmlab_batch_tiles_us(const gemmlab_batch_tile *tile, const gemmlab_problem *problem,
                              const gemmlab_card *card) {
  const double rate = tile->unit_share * gemmlab_sm_rate(card, tile->unit);
  if (rate == 0 || gemmlab_most_batch_tiles(problem, tile->bm, tile->bn) > INT32_MAX)
    return INFINITY;
  const double tiles = gemmlab_likely_batch_tiles(problem, tile->bm, tile->bn);
  const double together = fmax(tile->together, 1),
               per_sm = together * ceil(tiles / together / card->sm_count);
  const double stages = (double)ceil_div(problem->k, tile->bk);
  /* These two are the means over all tiles. */
  const int rows = tile->part_rows ? tile->part_rows : tile->bm,
            columns = tile->part_columns ? tile->part_columns : tile->bn;
  const double multiplied = gemmlab_likely_batch_tiles(problem, rows, columns) * rows * columns / tiles;
  const double stored = (double)gemmlab_item_count(problem) * (double)problem->m * (double)problem->n / tiles;
  const bool ragged =
      (problem->n | problem->ldc | problem->stride_c) % 16 * gemmlab_c_size(problem) % 16 != 0;
  const double clocks = stages * (multiplied * tile->bk / rate + tile->stage_clocks) +
                        tile->bm * tile->bn * tile->store_depth / rate +
                        stored * (tile->store_clocks + (ragged ? tile->ragged_store_clocks : 0));
  const double rounds = tile->blocks_per_sm > 0 ? ceil(per_sm / tile->blocks_per_sm) : 0;
  return gemmlab_overlapped_us(problem, gemmlab_batch_traffic_us(problem, card),
                               gemmlab_clocks_to_us(card, per_sm * clocks),
                               rounds * (TILE_WAIT_US + stages * (STAGE_WAIT_US + tile->stage_wait_us)));
}
