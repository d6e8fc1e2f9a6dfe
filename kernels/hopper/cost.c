#include "hopper/cost.h"

#include "common/arithmetic.h"
#include "cost/coefficients.h"
#include "output/split_k.h"

#include <math.h>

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

static double step_clocks(const gemmlab_card *card, gemmlab_hopper_tile tile, gemmlab_hopper_step step) {
  const double multiply = (double)tile.bm * tile.bn * step.depth * step.products /
                          (FITTED(card, "packed.tensor_share") * gemmlab_sm_rate(card, step.unit));
  const double receive = (tile.bm + tile.bn) * step.line_bytes / FITTED(card, "packed.bytes_per_clock");
  return gemmlab_overlap(multiply, receive, FITTED(card, "packed.overlap_power"));
}

static double store_clocks(const gemmlab_problem *problem, const gemmlab_card *card,
                           const gemmlab_schedule *schedule) {
  const int64_t element_bytes = (int64_t)gemmlab_type_size(problem->type);
  const bool split = schedule->splits > 1,
             aligned = split || (problem->n | problem->ldc) * element_bytes % 16 == 0;
  return (double)(element_bytes * schedule->tile.bm * schedule->tile.bn) *
         (!split && problem->beta != 0 ? FITTED(card, "packed.read_of_c_slowdown") : 1) /
         (aligned ? FITTED(card, "packed.stored_per_clock")
                  : FITTED(card, "packed.unaligned_stored_per_clock"));
}

static double estimate_us(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_hopper_step step,
                          const gemmlab_schedule *schedule) {
  const int blocks = schedule->tile.cluster_m * schedule->tile.cluster_n;
  const int64_t waves =
      ceil_div((int64_t)schedule->rows * schedule->columns * schedule->splits, card->sm_count / blocks);
  const double tile = schedule->steps_per_split * step_clocks(card, schedule->tile, step) +
                      FITTED(card, "packed.per_tile") + step.guard_clocks +
                      store_clocks(problem, card, schedule);
  return FITTED(card, "launch_us") + gemmlab_clocks_to_us(card, FITTED(card, "packed.start")) +
         fmax(gemmlab_clocks_to_us(card, (double)waves * tile), gemmlab_operands_us(problem, card)) +
         gemmlab_second_kernel_us(problem, card, schedule->splits);
}

gemmlab_schedule gemmlab_hopper_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                         gemmlab_hopper_tile tile, gemmlab_hopper_step step, bool split) {
  const int resident = card->sm_count / (tile.cluster_m * tile.cluster_n);
  gemmlab_schedule whole =
      gemmlab_tile_schedule(problem->m, problem->n, ceil_div(problem->k, step.depth), tile, resident);
  if (isinf(whole.estimate_us))
    return whole;
  whole.estimate_us = estimate_us(problem, card, step, &whole);
  if (!split)
    return whole;
  /* Only counts that just fill one, two or three waves can be best. */
  gemmlab_schedule best = {.estimate_us = INFINITY};
  for (int waves = 1; waves <= 3; waves++) {
    gemmlab_schedule rival = whole;
    if (!gemmlab_split_schedule(&rival, waves * resident / (whole.rows * whole.columns)))
      continue;
    rival.estimate_us = estimate_us(problem, card, step, &rival);
    best = rival.estimate_us < best.estimate_us ? rival : best;
  }
  return best;
}

double gemmlab_second_kernel_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits) {
  return splits > 1 ? gemmlab_split_k_us(problem, card, splits) + FITTED(card, "hopper.split_us") : 0;
}

double gemmlab_pack_us(const gemmlab_card *card, double bytes) {
  return bytes > 0 ? FITTED(card, "hopper.pack_start_us") + gemmlab_streaming_us(card, 2 * bytes) : 0;
}
