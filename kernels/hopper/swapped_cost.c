/* The schedule of each variant of `wgmma_swapped`, and its estimate. */
#include "common/problem.h"
#include "cost/coefficients.h"
#include "hopper/step_cost.h"

#include <math.h>

static double swapped_us(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_card *card = on->card;
  const int64_t blocks = (int64_t)schedule->clusters * schedule->splits,
                sms = gemmlab_usable_sms(card, schedule->splits);
  const double per_sm = (double)ceil_div(blocks, sms),
               sums =
                   fmin(schedule->tile.bn, (double)on->right.lines) * (double)round_up(schedule->tile.bm, 64);
  /* Whether the next call's blocks find room beside these, and can fetch their first weights in time. */
  const bool overlaps = 2 * blocks <= schedule->blocks_per_sm * sms;
  const int rows = gemmlab_stage_rows(on->left, schedule->tile.bm, 1) +
                   gemmlab_stage_rows(on->right, schedule->tile.bn, 1);
  const double receive = per_sm * (rows * FITTED(card, "swapped.per_row") +
                                   (double)round_up(schedule->tile.bm, 64) * schedule->tile.bn *
                                       FITTED(card, "swapped.per_product"));
  const double fetch = per_sm * (gemmlab_fetch_clocks(on, on->left, schedule->tile.bm, 1, false) +
                                 gemmlab_fetch_clocks(on, on->right, schedule->tile.bn, 1, false));
  const double limits[] = {
      receive, fetch,
      fmax(FITTED(card, "swapped.least_step"), gemmlab_promoted_step_clocks(on, schedule->tile.bn)),
      gemmlab_latency_clocks(on, schedule, rows, FITTED(card, "swapped.latency"))};
  const double step = gemmlab_slowest(limits, 4) *
                      (schedule->blocks_per_sm > 1 ? FITTED(card, "swapped.shared_sm_slowdown") : 1);
  const double start = (overlaps ? FITTED(card, "swapped.start") : FITTED(card, "swapped.late_start")) +
                       sums * FITTED(card, "swapped.per_sum") +
                       (schedule->splits > 1 ? FITTED(card, "swapped.cluster_sum") : 0);
  const double idle_share = fmax(1 - (double)blocks / card->sm_count, 0);
  const double memory_us = on->memory_us *
                           (schedule->blocks_per_sm > 1 ? FITTED(card, "swapped.shared_sm_memory_slack")
                                                        : FITTED(card, "swapped.memory_slack")) *
                           (1 + idle_share * FITTED(card, "swapped.idle_sm_slack"));
  return gemmlab_kernel_us(card, start, FITTED(card, "swapped.first_load") + schedule->steps_per_split * step,
                           memory_us, FITTED(card, "swapped.overlap_power")) +
         on->copy_us;
}

gemmlab_schedule gemmlab_swapped_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                          int variant) {
  enum { MOST_LINES = 128, MOST_WIDTH = 128, MOST_ROWS = 512, PREFETCH_BYTES = 6 << 20 };
  enum { HALF_OF_EACH_SM, WHOLE_SMS, HALF_OF_THE_SMS, FILLINGS };
  const int splits = 1 << variant / FILLINGS, filling = variant % FILLINGS;
  const product on = gemmlab_direct_product_of(problem, card, true);
  const int width =
      problem->m <= 16 ? 16 : (int)round_up(ceil_div(problem->m, ceil_div(problem->m, MOST_WIDTH)), 32);
  const int64_t tiles = gemmlab_usable_sms(card, splits) / (filling == HALF_OF_THE_SMS ? 2 : 1) / splits /
                        ceil_div(problem->m, width);
  if (problem->m > MOST_ROWS || tiles == 0)
    return (gemmlab_schedule){.estimate_us = INFINITY};
  /* As many lines as give each of those SMs the same number of blocks. */
  const int64_t waves = ceil_div(problem->n, tiles * MOST_LINES);
  const int lines = (int)round_up(ceil_div(problem->n, tiles * waves), on.left.k_major ? 8 : 16);
  const int64_t steps = ceil_div(problem->k, on.depth);
  const gemmlab_hopper_tile tile = {lines, width,
                                    (int)fmin((double)ceil_div(steps, splits) + 1, 2 * MOST_STAGES), 1, 1};
  gemmlab_schedule schedule = gemmlab_tile_schedule(problem->n, problem->m, steps, tile, INT32_MAX);
  if (isinf(schedule.estimate_us) || (splits > 1 && !gemmlab_split_schedule(&schedule, splits)) ||
      (waves > 1 && (splits > 1 || filling != HALF_OF_EACH_SM)))
    return (gemmlab_schedule){.estimate_us = INFINITY};
  if (filling == HALF_OF_EACH_SM && problem->type == GEMMLAB_E4M3 && gemmlab_e4m3_tile_fills_sm(lines, width))
    return (gemmlab_schedule){.estimate_us = INFINITY};
  schedule.transposed = true;
  schedule.blocks_per_sm = filling == HALF_OF_EACH_SM ? 2 : 1;
  schedule.prefetch_steps = (int)ceil_div(PREFETCH_BYTES, problem->n * schedule.splits * ROW_BYTES);
  schedule.hands_over_after_loads = true;
  schedule.estimate_us = swapped_us(&on, &schedule);
  return schedule;
}
