#include "hopper/cost.h"

#include "common/arithmetic.h"
#include "output/split_k.h"

#include <math.h>

/* The model's constants, fitted to the times of every variant. */
#define TENSOR_SHARE 0.88         /* tensor work on real data holds the clock below its peak */
#define NEAR_BYTES_PER_CLOCK 56.0 /* into one SM, while the operands fit half of L2 */
#define FAR_BYTES_PER_CLOCK 51.0
#define ROW_CLOCKS 2.0 /* for TMA to fetch 128 bytes */
#define STRADDLING_ROW_CLOCKS 4.3
#define ALTERNATE_ROW_CLOCKS 3.5
#define CUT_ROW_CLOCKS 2.0 /* more, for a row that ends inside its box */
#define STORE_BYTES_PER_CLOCK 15.0
#define UNALIGNED_STORE_BYTES_PER_CLOCK 11.0
#define READ_C_COST 1.91  /* with beta */
#define TILE_CLOCKS 720.0 /* to drain and refill the tensor core */
#define START_US 0.71
#define CLUSTER_START_US 0.12
#define SPLIT_US 1.7 /* beyond the adding: that kernel cannot start early */
#define PACK_START_US 2.3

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

/* An operand's lines, as one tile has them. */
typedef struct side {
  gemmlab_hopper_operand operand;
  int64_t lines;
  int tile_lines, sharers, last;
} side;

static side side_of_a(const gemmlab_problem *problem, gemmlab_hopper_tile tile, gemmlab_hopper_step step,
                      const gemmlab_schedule *schedule) {
  return (side){step.a, problem->m, tile.bm, tile.cluster_n, schedule->last_row};
}

static side side_of_b(const gemmlab_problem *problem, gemmlab_hopper_tile tile, gemmlab_hopper_step step,
                      const gemmlab_schedule *schedule) {
  return (side){step.b, problem->n, tile.bn, tile.cluster_m, schedule->last_column};
}

/* For the slowest tile. Boxes along the lines are squares. */
static double fetch_clocks(side side, int depth, bool alternates) {
  const double row = alternates               ? ALTERNATE_ROW_CLOCKS
                     : side.operand.straddles ? STRADDLING_ROW_CLOCKS
                                              : ROW_CLOCKS;
  const bool cut = side.operand.along_lines && side.lines % depth != 0 && side.last == INT32_MAX;
  return (side.tile_lines * row + (cut ? depth * CUT_ROW_CLOCKS : 0)) / side.sharers;
}

static double step_clocks(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_hopper_tile tile,
                          gemmlab_hopper_step step, const gemmlab_schedule *schedule, double input_bytes) {
  const double multiply = (double)tile.bm * tile.bn * step.depth * step.products /
                          (TENSOR_SHARE * gemmlab_sm_rate(card, step.unit));
  const bool near = !step.packed && 2 * input_bytes < (double)card->l2_bytes;
  const double receive =
      (tile.bm + tile.bn) * step.line_bytes / (near ? NEAR_BYTES_PER_CLOCK : FAR_BYTES_PER_CLOCK);
  const double fetch =
      fetch_clocks(side_of_a(problem, tile, step, schedule), step.depth, schedule->row_stride > 1) +
      fetch_clocks(side_of_b(problem, tile, step, schedule), step.depth, false);
  return fmax(overlapped(multiply, receive), fetch);
}

static double estimate_us(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_hopper_tile tile,
                          gemmlab_hopper_step step, const gemmlab_schedule *schedule) {
  const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
  const double element_bytes = (double)gemmlab_type_size(problem->type),
               input_bytes = (m + n) * k * element_bytes;
  const double waves = ceil((double)schedule->rows * schedule->columns * schedule->splits /
                            (double)resident_clusters(card, tile));
  const bool aligned = schedule->splits > 1 || (problem->n | problem->ldc) * (int64_t)element_bytes % 16 == 0;
  const double store =
      TILE_CLOCKS + step.guard_clocks +
      tile.bm * tile.bn *
          (schedule->splits > 1 ? 4 : element_bytes * (problem->beta != 0 ? READ_C_COST : 1)) /
          (aligned ? STORE_BYTES_PER_CLOCK : UNALIGNED_STORE_BYTES_PER_CLOCK);
  const double clocks =
      waves *
      (schedule->steps_per_split * step_clocks(problem, card, tile, step, schedule, input_bytes) + store);
  const double memory_us = gemmlab_streaming_us(card, input_bytes + m * n * element_bytes);
  return START_US + (tile.cluster_m * tile.cluster_n - 1) * CLUSTER_START_US +
         fmax(gemmlab_clocks_to_us(card, clocks), memory_us) +
         gemmlab_split_k_us(problem, card, schedule->splits) + (schedule->splits > 1 ? SPLIT_US : 0);
}

/* Where the last tile can start so that it ends with the operand, without making more of its rows straddle.
 */
static int flush_start(side side, int64_t element_bytes) {
  const int64_t start = side.lines - side.tile_lines;
  const int alignment = GEMMLAB_SECTOR_BYTES / (side.operand.straddles ? 2 : 1);
  return side.operand.along_lines && start >= 0 && start * element_bytes % alignment == 0 ? (int)start
                                                                                          : INT32_MAX;
}

static gemmlab_schedule faster(gemmlab_schedule first, gemmlab_schedule second) {
  return second.estimate_us < first.estimate_us ? second : first;
}

static gemmlab_schedule schedule_with(const gemmlab_problem *problem, const gemmlab_card *card,
                                      gemmlab_hopper_tile tile, gemmlab_hopper_step step, int64_t splits,
                                      int row_stride) {
  const int64_t element_bytes = (int64_t)gemmlab_type_size(problem->type);
  const int64_t lead = row_stride > 1 ? GEMMLAB_SECTOR_BYTES / 2 / element_bytes : 0;
  const int64_t rows = row_stride * ceil_div(problem->m, (int64_t)tile.bm * tile.cluster_m * row_stride);
  const int64_t columns = ceil_div(problem->n, (int64_t)tile.bn * tile.cluster_n);
  const int64_t steps = ceil_div(problem->k + lead, step.depth), steps_per_split = ceil_div(steps, splits);
  const int64_t resident = resident_clusters(card, tile), tiles = rows * columns;
  if (tiles > INT32_MAX / 4 || resident == 0)
    return (gemmlab_schedule){.estimate_us = INFINITY};
  gemmlab_schedule schedule = {.rows = (int)rows,
                               .columns = (int)columns,
                               .clusters = (int)(tiles < resident ? tiles : resident),
                               .steps = (int)steps,
                               .steps_per_split = (int)steps_per_split,
                               .splits = (int)ceil_div(steps, steps_per_split),
                               .row_stride = row_stride,
                               .last_row = INT32_MAX,
                               .last_column = INT32_MAX};
  schedule.estimate_us = estimate_us(problem, card, tile, step, &schedule);
  if (problem->beta != 0 && schedule.splits == 1) /* storing twice would add twice */
    return schedule;
  gemmlab_schedule flush = schedule;
  flush.last_row = flush_start(side_of_a(problem, tile, step, &schedule), element_bytes);
  flush.last_column = flush_start(side_of_b(problem, tile, step, &schedule), element_bytes);
  if (flush.last_row == INT32_MAX && flush.last_column == INT32_MAX)
    return schedule;
  flush.estimate_us = estimate_us(problem, card, tile, step, &flush);
  return faster(schedule, flush);
}

gemmlab_schedule gemmlab_hopper_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                         gemmlab_hopper_tile tile, gemmlab_hopper_step step, bool split) {
  const gemmlab_schedule whole = schedule_with(problem, card, tile, step, 1, 1);
  if (!split && step.a.straddles && !step.a.along_lines)
    return faster(whole, schedule_with(problem, card, tile, step, 1, 2));
  if (!split || isinf(whole.estimate_us))
    return whole;
  /* Only counts that just fill one, two or three waves can be best. */
  const int64_t blocks = (int64_t)whole.rows * whole.columns * tile.cluster_m * tile.cluster_n;
  gemmlab_schedule best = {.estimate_us = INFINITY};
  for (int64_t waves = 1; waves <= 3; waves++) {
    const int64_t splits = waves * card->sm_count / blocks;
    if (splits < 2)
      continue;
    const gemmlab_schedule rival = schedule_with(problem, card, tile, step, splits, 1);
    if (rival.splits > 1)
      best = faster(best, rival);
  }
  return best;
}

double gemmlab_pack_us(const gemmlab_card *card, double bytes) {
  return bytes > 0 ? PACK_START_US + gemmlab_streaming_us(card, 2 * bytes) : 0;
}
