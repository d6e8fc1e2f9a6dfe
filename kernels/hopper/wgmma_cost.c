/* The schedule of each variant of `wgmma`, and its estimate. */
#include "common/problem.h"
#include "cost/coefficients.h"
#include "hopper/step_cost.h"
#include "output/split_k.h"

#include <math.h>

enum { VECTOR_BYTES = 16 };

static bool stores_vectors(const product *on) {
  return (on->problem->n | on->problem->ldc) * on->c_bytes % VECTOR_BYTES == 0;
}

static double store_clocks(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_card *card = on->card;
  const double elements = fmin(schedule->tile.bm, (double)on->left.lines) * schedule->tile.bn;
  if (schedule->splits > 1)
    return elements * sizeof(float) * FITTED(card, "wgmma.per_stored_byte");
  const double per_byte =
      stores_vectors(on) ? FITTED(card, "wgmma.per_stored_byte") : FITTED(card, "wgmma.per_unaligned_byte");
  const double bytes = elements * on->c_bytes, transposing = on->transposed && on->element_bytes == 2
                                                                 ? FITTED(card, "wgmma.per_transposed_byte")
                                                                 : 0;
  return bytes * (per_byte + transposing) +
         (on->problem->beta != 0
              ? FITTED(card, "wgmma.read_of_c_latency") + bytes * FITTED(card, "wgmma.per_read_of_c")
              : 0);
}

/* The special-function unit sets the pace of GELU and SiLU. No product runs meanwhile. */
static double epilogue_clocks(const gemmlab_problem *problem, gemmlab_hopper_tile tile) {
  enum { BIASES_A_CLOCK = 64, GATES_A_CLOCK = 16 };
  const double elements = gemmlab_has_epilogue(problem) ? tile.bm * tile.bn : 0;
  const bool gated = problem->activation != GEMMLAB_LINEAR && problem->activation != GEMMLAB_RELU;
  return elements / BIASES_A_CLOCK + (gated ? elements / GATES_A_CLOCK : 0);
}

/* The last of a tile's sharers waits for one write of partial sums, and then reads them all. */
static double fixup_clocks(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_stream_k stream = schedule->stream;
  const bool even = stream.span % stream.share == 0;
  const double sharers =
      (double)stream.span / stream.share + (even ? 0 : FITTED(on->card, "wgmma.uneven_sharers"));
  const double elements = fmin(schedule->tile.bm, (double)on->left.lines) * schedule->tile.bn;
  return FITTED(on->card, "wgmma.per_fixup") + sharers * elements * FITTED(on->card, "wgmma.per_partial_sum");
}

/* Where stream-K cuts the tiles at different steps, each cluster reads its own copy of what it needs. */
static double traffic_us(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_hopper_tile tile = schedule->tile;
  const gemmlab_stream_k stream = schedule->stream;
  if (stream.tiles == 0 || stream.span % stream.share == 0)
    return on->memory_us;
  const double lines = (double)stream.tiles * (tile.bm * tile.cluster_m + tile.bn * tile.cluster_n);
  return on->memory_us *
         (1 + FITTED(on->card, "wgmma.uneven_rereads") * lines / (double)(on->left.lines + on->right.lines));
}

static double wgmma_us(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_card *card = on->card;
  const gemmlab_hopper_tile tile = schedule->tile;
  const int blocks = tile.cluster_m * tile.cluster_n, resident = gemmlab_usable_sms(card, blocks) / blocks;
  const double tiles = (double)schedule->rows * schedule->columns * schedule->splits;
  const double whole_waves = ceil((tiles - schedule->stream.tiles) / resident),
               waves = whole_waves + (schedule->stream.tiles > 0);
  const double steps = whole_waves * schedule->steps_per_split + schedule->stream.share;
  const double busy_share = tiles * schedule->steps_per_split / (steps * resident);
  const double stores = 1 + (waves - 1) * (schedule->stores_by_tma ? FITTED(card, "wgmma.tma_store_share")
                                                                   : FITTED(card, "wgmma.later_store_share"));
  const double clocks = steps * gemmlab_direct_step_clocks(on, schedule, busy_share) +
                        waves * (FITTED(card, "wgmma.per_tile") + epilogue_clocks(on->problem, tile)) +
                        stores * store_clocks(on, schedule) +
                        (schedule->stream.tiles > 0 ? fixup_clocks(on, schedule) : 0);
  const bool starts_early = 2 * tiles <= resident; /* the next call, on idle SMs */
  const double start =
      (starts_early ? FITTED(card, "wgmma.early_start") : FITTED(card, "wgmma.start")) *
          (gemmlab_has_fixed_kernel(on->problem, schedule) ? FITTED(card, "wgmma.fixed_start_share") : 1) +
      (blocks > 1 ? FITTED(card, "wgmma.cluster_start") + blocks * FITTED(card, "wgmma.start_per_block")
                  : 0) +
      (blocks > 2 && tiles >= resident ? FITTED(card, "wgmma.full_card_start") : 0) +
      (tile.bm + tile.bn) * FITTED(card, "wgmma.start_per_row");
  return gemmlab_kernel_us(card, start, clocks, traffic_us(on, schedule),
                           FITTED(card, "wgmma.overlap_power")) +
         gemmlab_second_kernel_us(on->problem, card, schedule->splits) + on->copy_us;
}

/* Neighbouring SMs share L2's answers, if they ask for the same rows. So they should have in common what
 * multicast does not bring them, or else as much as they can. But waves that go across each read all of the
 * right operand. */
static bool goes_across(const product *on, const gemmlab_schedule *schedule) {
  enum { NEIGHBOURS = 8 };
  const gemmlab_hopper_tile tile = schedule->tile;
  const bool stays_in_l2 = gemmlab_copy_bytes(on->problem, on->right.lines) < on->card->l2_bytes / 4;
  if ((schedule->rows * schedule->columns > schedule->clusters && !stays_in_l2) || schedule->stream.tiles > 0)
    return false;
  if (tile.cluster_m * tile.cluster_n > 1)
    return tile.cluster_m > tile.cluster_n;
  const double down = fmin(schedule->rows, NEIGHBOURS), across = fmin(schedule->columns, NEIGHBOURS);
  return NEIGHBOURS / across * tile.bm + across * tile.bn < down * tile.bm + NEIGHBOURS / down * tile.bn;
}

static void keep_faster(const product *on, gemmlab_schedule *best, gemmlab_schedule rival) {
  const bool more_tiles = rival.rows * rival.columns > rival.clusters;
  /* Tiles that are partly held in registers gain from it only if another follows. */
  const bool tma_pays =
      more_tiles || on->element_bytes == 1 || on->transposed || rival.tile.bm == 192 || rival.tile.bn <= 128;
  rival.stores_by_tma =
      on->element_bytes < 4 && stores_vectors(on) && on->problem->beta == 0 && rival.splits == 1 && tma_pays;
  rival.transposed = on->transposed;
  rival.goes_across = goes_across(on, &rival);
  if (rival.transposed && on->element_bytes == 2 && (!rival.stores_by_tma || rival.stream.tiles > 0))
    return; /* TMA stores those for a whole warpgroup, and stream-K finishes warp by warp */
  rival.estimate_us = wgmma_us(on, &rival);
  if (rival.estimate_us < best->estimate_us)
    *best = rival;
}

/* Where the last tile can start so that it ends with the operand, without making more of its rows straddle
 * sectors. A tile can start at any row of C, if A is K-major. */
static int flush_start(const product *on, side side, int tile_lines, bool is_a) {
  const int64_t start = side.lines - tile_lines;
  const bool scaled = on->problem->scaling == GEMMLAB_SCALING_BLOCK;
  const int alignment =
      side.k_major || side.alignment < GEMMLAB_SECTOR_BYTES ? VECTOR_BYTES : GEMMLAB_SECTOR_BYTES;
  const int multiple = !is_a || !side.k_major ? alignment / on->element_bytes
                       : scaled               ? VECTOR_BYTES / (int)sizeof(float)
                                              : 1;
  return start >= 0 && start % multiple == 0 && (is_a || !scaled) ? (int)start : INT32_MAX;
}

typedef enum sharing { WHOLE_K, STREAM_K, SPLIT_K } sharing;

static void try_tile(const product *on, gemmlab_hopper_tile tile, sharing sharing, gemmlab_schedule *best) {
  enum { MOST_SHARERS = 4 };
  const int blocks = tile.cluster_m * tile.cluster_n,
            resident = gemmlab_usable_sms(on->card, blocks) / blocks;
  gemmlab_schedule whole = gemmlab_tile_schedule(on->left.lines, on->right.lines,
                                                 ceil_div(on->problem->k, on->depth), tile, resident);
  if (isinf(whole.estimate_us))
    return;
  const int tiles = whole.rows * whole.columns, rest = tiles % resident;
  if (sharing == STREAM_K) {
    /* All clusters, or the same number for each tile. */
    const int each = rest == 0 ? 0 : resident / rest, even = each < MOST_SHARERS ? each : MOST_SHARERS;
    const int choices[] = {even * rest, even < MOST_SHARERS ? resident : 2 * rest};
    for (int i = 0; i < 2; i++) {
      gemmlab_schedule streamed = whole;
      if (choices[i] > 0 && gemmlab_stream_schedule(&streamed, resident, choices[i]))
        keep_faster(on, best, streamed);
    }
    return;
  }
  if (sharing == SPLIT_K && !gemmlab_split_schedule(&whole, resident / tiles))
    return;
  if (on->problem->beta == 0 || sharing == SPLIT_K) { /* else storing twice would add twice */
    whole.last_row = flush_start(on, on->left, tile.bm, !on->transposed);
    whole.last_column = flush_start(on, on->right, tile.bn, on->transposed);
  }
  keep_faster(on, best, whole);
}

/* Neighbouring SMs share L2's answers only while they keep in step. With small tiles and little multicast, L2
 * is the limit, and too many loads in flight let them drift apart. */
static int useful_stages(const product *on, int rows, int blocks) {
  enum { SMALL_TILE_ROWS = 192, ROWS_IN_FLIGHT = 1350 };
  return rows <= SMALL_TILE_ROWS && blocks <= 2 && !gemmlab_streams_weights(on->problem)
             ? ROWS_IN_FLIGHT / rows
             : MOST_STAGES;
}

// clang-format off
static const struct {
  int bm, cluster_m, cluster_n;
  sharing sharing;
} VARIANTS[GEMMLAB_WGMMA_VARIANTS] = {
    {128, 1, 1, WHOLE_K},  {128, 2, 1, WHOLE_K},  {128, 1, 2, WHOLE_K},  {128, 2, 2, WHOLE_K},
    {64, 1, 1, WHOLE_K},   {64, 2, 1, WHOLE_K},   {64, 1, 2, WHOLE_K},   {64, 2, 2, WHOLE_K},
    {192, 1, 1, WHOLE_K},  {192, 2, 1, WHOLE_K},  {192, 1, 2, WHOLE_K},  {192, 2, 2, WHOLE_K},
    {128, 1, 1, STREAM_K}, {128, 2, 1, STREAM_K}, {128, 1, 2, STREAM_K},
    {64, 1, 1, STREAM_K},  {64, 2, 1, STREAM_K},
    {192, 2, 1, STREAM_K}, {192, 1, 2, STREAM_K},
    {128, 1, 1, SPLIT_K},  {64, 1, 1, SPLIT_K},
    {128, 2, 1, SPLIT_K},  {128, 1, 2, SPLIT_K},  {192, 1, 2, SPLIT_K},
    {64, 4, 1, WHOLE_K},   {64, 4, 2, WHOLE_K},   {192, 1, 4, WHOLE_K},
    {128, 4, 1, WHOLE_K},  {128, 1, 4, WHOLE_K},  {128, 4, 2, WHOLE_K}};
// clang-format on

bool gemmlab_wgmma_has_width(const gemmlab_problem *problem, bool transposed, int width) {
  if (gemmlab_computes_transpose(problem))
    return width % GEMMLAB_TRANSPOSED_WIDTH_UNIT == 0;
  if (problem->scaling == GEMMLAB_SCALING_BLOCK)
    return width % GEMMLAB_BLOCK_SCALED_WIDTH_UNIT == 0;
  const bool k_major = transposed ? !problem->trans_a : problem->trans_b;
  const bool is_fine = gemmlab_type_size(problem->type) == 2 && k_major && width <= GEMMLAB_MOST_FINE_WIDTH;
  return width % (is_fine ? GEMMLAB_FINE_WIDTH_UNIT : GEMMLAB_WIDTH_UNIT) == 0;
}

gemmlab_schedule gemmlab_oriented_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                           int variant, bool transposed) {
  const product on = gemmlab_direct_product_of(problem, card, transposed);
  const int bm = VARIANTS[variant].bm;
  gemmlab_schedule best = {.estimate_us = INFINITY};
  const int down = VARIANTS[variant].cluster_m, across = VARIANTS[variant].cluster_n;
  const bool needs_16_bits = bm == 192 || down > 2 || across > 2;
  if ((needs_16_bits && on.element_bytes != 2) ||
      (VARIANTS[variant].sharing == SPLIT_K && gemmlab_features(problem)))
    return best;
  for (int bn = gemmlab_least_width(bm); bn <= gemmlab_most_width(bm); bn += GEMMLAB_FINE_WIDTH_UNIT) {
    if (!gemmlab_wgmma_has_width(problem, transposed, bn))
      continue;
    const gemmlab_hopper_tile tile = {bm, bn, useful_stages(&on, bm + bn, down * across), down, across};
    try_tile(&on, tile, VARIANTS[variant].sharing, &best);
    if (bn >= on.right.lines)
      break;
  }
  best.prefetch_steps =
      gemmlab_streams_weights(problem) && problem->m <= 128 ? 3 : 0; /* more rows gain nothing */
  return best;
}

/* Widths come in finer steps than heights. So where m fits the heights badly, it is better along the width.
 */
gemmlab_schedule gemmlab_wgmma_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                        int variant) {
  const double least_gain = 1.02;
  const gemmlab_schedule usual =
      gemmlab_oriented_schedule(problem, card, variant, gemmlab_computes_transpose(problem));
  if (gemmlab_type_size(problem->type) != 2 || gemmlab_features(problem))
    return usual;
  const gemmlab_schedule other = gemmlab_oriented_schedule(problem, card, variant, true);
  return other.estimate_us * least_gain < usual.estimate_us ? other : usual;
}
