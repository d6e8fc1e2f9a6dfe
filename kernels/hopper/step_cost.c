#include "hopper/step_cost.h"

#include "common/problem.h"
#include "cost/coefficients.h"
#include "hopper/tensor_map.h"

#include <math.h>

static side side_of(const gemmlab_problem *problem, int64_t lines, int64_t ld, bool k_major,
                    bool transposed) {
  const size_t size = gemmlab_type_size(problem->type);
  if (transposed || !gemmlab_fits_tensor_map(ld, size))
    return (side){lines, k_major || transposed, ROW_BYTES, (double)gemmlab_copy_bytes(problem, lines)};
  const int64_t pitch = ld * (int64_t)size | ROW_BYTES;
  return (side){lines, k_major, (int)(pitch & -pitch), 0};
}

product gemmlab_direct_product_of(const gemmlab_problem *problem, const gemmlab_card *card, bool swapped) {
  const side a = side_of(problem, problem->m, problem->lda, !problem->trans_a, gemmlab_transposes_a(problem));
  const side b = side_of(problem, problem->n, problem->ldb, problem->trans_b, gemmlab_transposes_b(problem));
  const int size = (int)gemmlab_type_size(problem->type);
  return (product){problem,
                   card,
                   swapped,
                   swapped ? b : a,
                   swapped ? a : b,
                   size,
                   (int)gemmlab_c_size(problem),
                   ROW_BYTES / size,
                   gemmlab_operands_us(problem, card),
                   gemmlab_pack_us(card, a.copied_bytes + b.copied_bytes),
                   pow(gemmlab_l2_per_sm(card), FITTED(card, "wgmma.l2_size_power"))};
}

int gemmlab_usable_sms(const gemmlab_card *card, int cluster) {
  return cluster <= 2 ? card->sm_count : card->sm_count * 10 / 11;
}

int gemmlab_stage_rows(side side, int tile_lines, int sharers) {
  return side.k_major && sharers == 1 && side.lines < tile_lines ? (int)side.lines : tile_lines;
}

/* The bytes of a step's rows of an operand, counted in the whole, aligned pieces that they touch on average.
 */
static double touched_bytes(const product *on, side side, int tile_lines, int sharers, int piece) {
  const int line_bytes = tile_lines * on->element_bytes;
  const int starts = side.alignment | piece | (side.k_major ? 0 : line_bytes), unit = starts & -starts;
  const int whole = ROW_BYTES + piece - unit, rest = line_bytes % ROW_BYTES;
  if (side.k_major)
    return gemmlab_stage_rows(side, tile_lines, sharers) * whole;
  const int squares = line_bytes / ROW_BYTES;
  return (double)on->depth * (squares * whole + (rest > 0 ? rest + piece - unit : 0));
}

static double touched_lines(const product *on, side side, int tile_lines, int sharers) {
  return touched_bytes(on, side, tile_lines, sharers, ROW_BYTES) / ROW_BYTES;
}

/* What the last square of an operand that is not K-major lacks, in rows. */
static int short_rows(const product *on, side side, int tile_lines) {
  return side.k_major ? 0 : (int)round_up(tile_lines, on->depth) - tile_lines;
}

double gemmlab_fetch_clocks(const product *on, side side, int tile_lines, int sharers, bool flush) {
  const gemmlab_card *card = on->card;
  const int rows = gemmlab_stage_rows(side, tile_lines, sharers);
  const double asking =
      touched_lines(on, side, tile_lines, sharers) * FITTED(card, "wgmma.per_line") +
      (side.alignment < GEMMLAB_SECTOR_BYTES ? rows * FITTED(card, "wgmma.per_row_across_sectors") : 0);
  const double box = sharers > 1 ? FITTED(card, "wgmma.per_multicast") : FITTED(card, "wgmma.per_box");
  if (side.k_major) {
    const int64_t missing = flush || rows < tile_lines ? 0 : round_up(side.lines, tile_lines) - side.lines;
    return box + (asking + (double)missing * FITTED(card, "wgmma.per_missing_row")) / sharers;
  }
  const double cut =
      side.lines % on->depth != 0 && !flush ? on->depth * FITTED(card, "wgmma.per_cut_row") : 0;
  return (double)ceil_div(tile_lines, on->depth) * box +
         (asking + short_rows(on, side, tile_lines) * FITTED(card, "wgmma.per_short_row") + cut) / sharers;
}

double gemmlab_latency_clocks(const product *on, const gemmlab_schedule *schedule, int rows, double latency) {
  const double room =
      (double)on->card->shared_per_block / schedule->blocks_per_sm - 2 * GEMMLAB_SHARED_RESERVED_PER_BLOCK;
  return latency / fmax(floor(room / (rows * ROW_BYTES)) - 1, 1);
}

/* For L2 to send a block its share of an operand's rows, with all SMs asking. Where neighbouring SMs ask for
 * the same rows, it sends fewer copies, though more than with multicast. Over a long K they drift apart. */
static double l2_clocks(const product *on, side side, int tile_lines, int sharers, int readers) {
  const gemmlab_card *card = on->card;
  const double steps = (double)on->problem->k / on->depth,
               drift = steps / (steps + FITTED(card, "wgmma.drift_steps"));
  const double alone = drift + (1 - drift) / readers;
  const double row = sharers > 1
                         ? FITTED(card, "wgmma.l2_per_multicast_row") / sharers
                         : FITTED(card, "wgmma.l2_per_row") + FITTED(card, "wgmma.l2_per_lone_row") * alone;
  const int rows = gemmlab_stage_rows(side, tile_lines, sharers);
  const double more_lines = touched_lines(on, side, tile_lines, sharers) - rows;
  return (rows + more_lines * FITTED(card, "wgmma.l2_straddling_share")) * row / on->l2_speed;
}

/* For an SM to take in an operand's rows, whoever asked for them. */
static double receive_clocks(const product *on, side side, int tile_lines, int sharers) {
  enum { PACKET_BYTES = 64 };
  const int split_rows =
      side.alignment < GEMMLAB_SECTOR_BYTES ? gemmlab_stage_rows(side, tile_lines, sharers) : 0;
  return touched_bytes(on, side, tile_lines, sharers, PACKET_BYTES) / ROW_BYTES *
             FITTED(on->card, "wgmma.per_received_row") +
         short_rows(on, side, tile_lines) * FITTED(on->card, "wgmma.per_received_short_row") +
         split_rows * FITTED(on->card, "wgmma.per_received_split_row");
}

double gemmlab_slowest(const double limits[], int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    const double square = limits[i] * limits[i];
    sum += square * square * square * square;
  }
  return sqrt(sqrt(sqrt(sum)));
}

double gemmlab_promoted_step_clocks(const product *on, int width) {
  const gemmlab_card *card = on->card;
  if (on->problem->type != GEMMLAB_E4M3 || width <= 64)
    return 0;
  const bool scaled = on->problem->scaling == GEMMLAB_SCALING_BLOCK;
  return 64.0 * width * on->depth / gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_I8) +
         FITTED(card, "e4m3.per_wait") * (width > 192 ? 2 : 1) +
         width * (scaled ? FITTED(card, "e4m3.per_scaled_column") : FITTED(card, "e4m3.per_column"));
}

static double promotion_slowdown(const product *on, int width) {
  if (on->problem->type != GEMMLAB_E4M3)
    return 1;
  if (width > 128 && width <= 192)
    return FITTED(on->card, "e4m3.whole_slowdown");
  return on->problem->scaling == GEMMLAB_SCALING_BLOCK ? FITTED(on->card, "e4m3.scaled_slowdown")
                                                       : FITTED(on->card, "e4m3.slowdown");
}

double gemmlab_direct_step_clocks(const product *on, const gemmlab_schedule *schedule, double busy_share) {
  const gemmlab_card *card = on->card;
  const gemmlab_hopper_tile tile = schedule->tile;
  /* 128 bytes of K take the tensor cores as long in every type. */
  const double tensor = (double)round_up(tile.bm, 64) *
                        (tile.bn + FITTED(card, "wgmma.left_operand_columns")) * (ROW_BYTES / 2.0) /
                        gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_F16) * promotion_slowdown(on, tile.bn);
  /* Warpgroups whose rows lie outside C, or are repeated, draw little power. */
  const double working =
      (double)round_up(on->left.lines, 64) / ((double)schedule->rows * tile.cluster_m * tile.bm);
  const double multiply = fmax(tensor, tile.bn > 128 ? gemmlab_promoted_step_clocks(on, tile.bn) : 0) *
                          (1 + FITTED(card, "wgmma.clock_loss") * busy_share * working);
  const int rows = gemmlab_stage_rows(on->left, tile.bm, tile.cluster_n) +
                   gemmlab_stage_rows(on->right, tile.bn, tile.cluster_m);
  const double fetch =
      gemmlab_fetch_clocks(on, on->left, tile.bm, tile.cluster_n, schedule->last_row != INT32_MAX) +
      gemmlab_fetch_clocks(on, on->right, tile.bn, tile.cluster_m, schedule->last_column != INT32_MAX);
  const double receive = FITTED(card, "wgmma.per_step") +
                         receive_clocks(on, on->left, tile.bm, tile.cluster_n) +
                         receive_clocks(on, on->right, tile.bn, tile.cluster_m);
  /* Clusters fill whole groups of SMs, whose share of L2's rate does not grow much when others are idle. */
  const double l2 = sqrt(busy_share) * (l2_clocks(on, on->left, tile.bm, tile.cluster_n, schedule->columns) +
                                        l2_clocks(on, on->right, tile.bn, tile.cluster_m, schedule->rows));
  const double latency = gemmlab_streams_weights(on->problem) ? FITTED(card, "wgmma.memory_latency")
                                                              : FITTED(card, "wgmma.l2_latency");
  return gemmlab_slowest(
      (double[]){multiply, receive, fetch, l2, gemmlab_latency_clocks(on, schedule, rows, latency)}, 5);
}
