#include "common/hopper/schedule.h"

#include "common/arithmetic.h"
#include "common/finish.h"

#include <math.h>

/* The model's constants, fitted to the times of every variant. */
#define TENSOR_SHARE 0.85         /* tensor work on real data holds the clock below its peak */
#define NEAR_BYTES_PER_CLOCK 62.0 /* into one SM, while the operands fit half of L2 */
#define FAR_BYTES_PER_CLOCK 46.0
#define ROW_CLOCKS 2.0 /* for TMA to fetch 128 bytes */
#define STRADDLING_ROW_CLOCKS 4.7
#define STORE_BYTES_PER_CLOCK 24.0
#define UNALIGNED_STORE_BYTES_PER_CLOCK 14.0
#define TILE_CLOCKS 500.0 /* to drain and refill the tensor core */
#define START_US 1.2
#define CLUSTER_START_US 0.15
#define SPLIT_US 1.2 /* beyond the adding: that kernel cannot start early */
#define PACK_START_US 1.8

const char *gemmlab_hopper_refusal(const gemmlab_problem *problem, const gemmlab_card *card) {
  const int64_t most = INT64_C(1) << 30;
  if (card->arch != 90)
    return "it needs a Hopper card (sm_90)";
  if (card->code_arch != 90)
    return "this build holds no sm_90a code";
  if (problem->m > most || problem->n > most || problem->k > most)
    return "its coordinates stop at 2^30";
  return NULL;
}

static int64_t resident_clusters(const gemmlab_card *card, gemmlab_hopper_tile tile) {
  return card->sm_count / (tile.cluster_m * tile.cluster_n);
}

/* Two limits that are close to each other cost more than either. */
static double overlapped(double first, double second) { return sqrt(hypot(first * first, second * second)); }

static double step_clocks(const gemmlab_card *card, gemmlab_hopper_tile tile, gemmlab_hopper_step step,
                          double input_bytes) {
  const double multiply = (double)tile.bm * tile.bn * step.depth * step.products /
                          (TENSOR_SHARE * gemmlab_sm_rate(card, step.unit));
  const bool near = !step.packed && 2 * input_bytes < (double)card->l2_bytes;
  const double receive =
      (tile.bm + tile.bn) * step.line_bytes / (near ? NEAR_BYTES_PER_CLOCK : FAR_BYTES_PER_CLOCK);
  const double fetch = tile.bm * (step.a_straddles ? STRADDLING_ROW_CLOCKS : ROW_CLOCKS) / tile.cluster_n +
                       tile.bn * (step.b_straddles ? STRADDLING_ROW_CLOCKS : ROW_CLOCKS) / tile.cluster_m;
  return fmax(overlapped(multiply, receive), fetch);
}

static double estimate_us(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_hopper_tile tile,
                          gemmlab_hopper_step step, const gemmlab_schedule *schedule) {
  const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
  const double element_bytes = (double)gemmlab_type_size(problem->type),
               input_bytes = (m + n) * k * element_bytes;
  const double waves = ceil((double)schedule->rows * schedule->columns * schedule->parts /
                            (double)resident_clusters(card, tile));
  const bool aligned = schedule->parts > 1 || (problem->n | problem->ldc) * (int64_t)element_bytes % 16 == 0;
  const double store = TILE_CLOCKS + step.guard_clocks +
                       tile.bm * tile.bn * (schedule->parts > 1 ? 4 : element_bytes) /
                           (aligned ? STORE_BYTES_PER_CLOCK : UNALIGNED_STORE_BYTES_PER_CLOCK);
  const double clocks =
      waves * (schedule->steps_per_part * step_clocks(card, tile, step, input_bytes) + store);
  const double memory_us = gemmlab_streaming_us(card, input_bytes + m * n * element_bytes);
  return START_US + (tile.cluster_m * tile.cluster_n - 1) * CLUSTER_START_US +
         fmax(gemmlab_clocks_to_us(card, clocks), memory_us) +
         gemmlab_finish_us(problem, card, schedule->parts) + (schedule->parts > 1 ? SPLIT_US : 0);
}

static gemmlab_schedule schedule_in_parts(const gemmlab_problem *problem, const gemmlab_card *card,
                                          gemmlab_hopper_tile tile, gemmlab_hopper_step step, int64_t parts) {
  const int64_t rows = ceil_div(problem->m, (int64_t)tile.bm * tile.cluster_m);
  const int64_t columns = ceil_div(problem->n, (int64_t)tile.bn * tile.cluster_n);
  const int64_t steps = ceil_div(problem->k, step.depth), steps_per_part = ceil_div(steps, parts);
  const int64_t resident = resident_clusters(card, tile), tiles = rows * columns;
  if (tiles > INT32_MAX / 4 || resident == 0)
    return (gemmlab_schedule){.estimate_us = INFINITY};
  const int64_t clusters = resident * ceil_div(tiles, resident * GEMMLAB_MOST_TILES_PER_BLOCK);
  gemmlab_schedule schedule = {.rows = (int)rows,
                               .columns = (int)columns,
                               .clusters = (int)(tiles < clusters ? tiles : clusters),
                               .steps = (int)steps,
                               .steps_per_part = (int)steps_per_part,
                               .parts = (int)ceil_div(steps, steps_per_part)};
  schedule.estimate_us = estimate_us(problem, card, tile, step, &schedule);
  return schedule;
}

gemmlab_schedule gemmlab_hopper_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                         gemmlab_hopper_tile tile, gemmlab_hopper_step step, bool split) {
  const gemmlab_schedule whole = schedule_in_parts(problem, card, tile, step, 1);
  if (!split || isinf(whole.estimate_us))
    return whole;
  /* Only counts that just fill one, two or three waves can be best. */
  const int64_t blocks = (int64_t)whole.rows * whole.columns * tile.cluster_m * tile.cluster_n;
  gemmlab_schedule best = {.estimate_us = INFINITY};
  for (int64_t waves = 1; waves <= 3; waves++) {
    const int64_t parts = waves * card->sm_count / blocks;
    if (parts < 2)
      continue;
    const gemmlab_schedule rival = schedule_in_parts(problem, card, tile, step, parts);
    if (rival.parts > 1 && rival.estimate_us < best.estimate_us)
      best = rival;
  }
  return best;
}

double gemmlab_pack_us(const gemmlab_card *card, double bytes) {
  return bytes > 0 ? PACK_START_US + gemmlab_streaming_us(card, 2 * bytes) : 0;
}
