#include "hopper/direct_cost.h"

#include "common/problem.h"
#include "cost/coefficients.h"
#include "hopper/tensor_map.h"
#include "output/split_k.h"

#include <math.h>

enum { ROW_BYTES = 128, VECTOR_BYTES = 16, MOST_STAGES = 16 };

/* An operand as TMA will see it. */
typedef struct side {
  int64_t lines;
  bool k_major;
  int alignment; /* of its rows, in bytes, up to ROW_BYTES */
  double copied_bytes;
} side;

/* A problem as a kernel sees it: `left` has the tile's rows, and `right` its columns. */
typedef struct product {
  const gemmlab_problem *problem;
  const gemmlab_card *card;
  bool transposed;
  side left, right;
  int element_bytes, c_bytes;
  int depth; /* of a step */
  double memory_us, copy_us;
} product;

static side side_of(const gemmlab_problem *problem, int64_t lines, int64_t ld, bool k_major,
                    bool transposed) {
  const size_t size = gemmlab_type_size(problem->type);
  if (transposed || !gemmlab_fits_tensor_map(ld, size))
    return (side){lines, k_major || transposed, ROW_BYTES, (double)gemmlab_copy_bytes(problem, lines)};
  const int64_t pitch = ld * (int64_t)size | ROW_BYTES;
  return (side){lines, k_major, (int)(pitch & -pitch), 0};
}

static product product_of(const gemmlab_problem *problem, const gemmlab_card *card, bool swapped) {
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
                   gemmlab_pack_us(card, a.copied_bytes + b.copied_bytes)};
}

/* A cluster lies within one group of SMs, and the groups' sizes are even, but not all multiples of four. The
 * H100 and H200 have room for 120 of their 132 in clusters of four, and of eight. */
static int usable_sms(const gemmlab_card *card, int cluster) {
  return cluster <= 2 ? card->sm_count : card->sm_count * 10 / 11;
}

/* ---- One step of the main loop ---- */

/* Of 128 bytes, that an operand has in a stage. */
static int stage_rows(side side, int tile_lines, int sharers) {
  return side.k_major && sharers == 1 && side.lines < tile_lines ? (int)side.lines : tile_lines;
}

/* The bytes of a step's rows of an operand, counted in the whole, aligned pieces that they touch on average.
 */
static double touched_bytes(const product *on, side side, int tile_lines, int sharers, int piece) {
  const int line_bytes = tile_lines * on->element_bytes;
  const int starts = side.alignment | piece | (side.k_major ? 0 : line_bytes), unit = starts & -starts;
  const int whole = ROW_BYTES + piece - unit, rest = line_bytes % ROW_BYTES;
  if (side.k_major)
    return stage_rows(side, tile_lines, sharers) * whole;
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

/* For a block's TMA to ask for its share of an operand's rows. */
static double fetch_clocks(const product *on, side side, int tile_lines, int sharers, bool flush) {
  const gemmlab_card *card = on->card;
  const int rows = stage_rows(side, tile_lines, sharers);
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

/* The stages in flight share the time that a load takes. */
static double latency_clocks(const product *on, const gemmlab_schedule *schedule, int rows, double latency) {
  const double room =
      (double)on->card->shared_per_block / schedule->blocks_per_sm - 2 * GEMMLAB_SHARED_RESERVED_PER_BLOCK;
  return latency / fmax(floor(room / (rows * ROW_BYTES)) - 1, 1);
}

/* For L2 to send a block its share of an operand's rows, with all SMs asking. Where neighbouring SMs ask for
 * the same rows, it sends fewer copies, though more than with multicast. */
static double l2_clocks(const product *on, side side, int tile_lines, int sharers, int readers) {
  const gemmlab_card *card = on->card;
  const double row = sharers > 1
                         ? FITTED(card, "wgmma.l2_per_multicast_row") / sharers
                         : FITTED(card, "wgmma.l2_per_row") + FITTED(card, "wgmma.l2_per_lone_row") / readers;
  const int rows = stage_rows(side, tile_lines, sharers);
  const double more_lines = touched_lines(on, side, tile_lines, sharers) - rows;
  return (rows + more_lines * FITTED(card, "wgmma.l2_straddling_share")) * row;
}

/* For an SM to take in an operand's rows, whoever asked for them. */
static double receive_clocks(const product *on, side side, int tile_lines, int sharers) {
  enum { PACKET_BYTES = 64 };
  return touched_bytes(on, side, tile_lines, sharers, PACKET_BYTES) / ROW_BYTES *
             FITTED(on->card, "wgmma.per_received_row") +
         short_rows(on, side, tile_lines) * FITTED(on->card, "wgmma.per_received_short_row");
}

/* The slowest of some things that run side by side, and somewhat more where they are close. This is
 * gemmlab_overlap with a power of 8, without its cost. */
static double slowest(const double limits[], int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) {
    const double square = limits[i] * limits[i];
    sum += square * square * square * square;
  }
  return sqrt(sqrt(sqrt(sum)));
}

/* A warpgroup's step of e4m3, in which it waits for its products and then adds them to its totals. */
static double promoted_step_clocks(const product *on, int width) {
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

static double step_clocks(const product *on, const gemmlab_schedule *schedule, double busy_share) {
  const gemmlab_card *card = on->card;
  const gemmlab_hopper_tile tile = schedule->tile;
  /* 128 bytes of K take the tensor cores as long in every type. */
  const double tensor = (double)round_up(tile.bm, 64) *
                        (tile.bn + FITTED(card, "wgmma.left_operand_columns")) * (ROW_BYTES / 2.0) /
                        gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_F16) * promotion_slowdown(on, tile.bn);
  /* Warpgroups whose rows lie outside C, or are repeated, draw little power. */
  const double working = (double)round_up(on->left.lines, 64) / ((double)schedule->rows * tile.cluster_m * tile.bm);
  const double multiply = fmax(tensor, tile.bn > 128 ? promoted_step_clocks(on, tile.bn) : 0) *
                          (1 + FITTED(card, "wgmma.clock_loss") * busy_share * working);
  const int rows =
      stage_rows(on->left, tile.bm, tile.cluster_n) + stage_rows(on->right, tile.bn, tile.cluster_m);
  const double fetch =
      fetch_clocks(on, on->left, tile.bm, tile.cluster_n, schedule->last_row != INT32_MAX) +
      fetch_clocks(on, on->right, tile.bn, tile.cluster_m, schedule->last_column != INT32_MAX);
  const double receive = FITTED(card, "wgmma.per_step") +
                         receive_clocks(on, on->left, tile.bm, tile.cluster_n) +
                         receive_clocks(on, on->right, tile.bn, tile.cluster_m);
  /* Clusters fill whole groups of SMs, whose share of L2's rate does not grow much when others are idle. */
  const double l2 = sqrt(busy_share) * (l2_clocks(on, on->left, tile.bm, tile.cluster_n, schedule->columns) +
                                        l2_clocks(on, on->right, tile.bn, tile.cluster_m, schedule->rows));
  const double latency = gemmlab_streams_weights(on->problem) ? FITTED(card, "wgmma.memory_latency")
                                                              : FITTED(card, "wgmma.l2_latency");
  return slowest((double[]){multiply, receive, fetch, l2, latency_clocks(on, schedule, rows, latency)}, 5);
}

/* ---- wgmma ---- */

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
  const int blocks = tile.cluster_m * tile.cluster_n, resident = usable_sms(card, blocks) / blocks;
  const double tiles = (double)schedule->rows * schedule->columns * schedule->splits;
  const double whole_waves = ceil((tiles - schedule->stream.tiles) / resident),
               waves = whole_waves + (schedule->stream.tiles > 0);
  const double steps = whole_waves * schedule->steps_per_split + schedule->stream.share;
  const double busy_share = tiles * schedule->steps_per_split / (steps * resident);
  const double stores = 1 + (waves - 1) * (schedule->stores_by_tma ? FITTED(card, "wgmma.tma_store_share")
                                                                   : FITTED(card, "wgmma.later_store_share"));
  const double clocks = steps * step_clocks(on, schedule, busy_share) +
                        waves * (FITTED(card, "wgmma.per_tile") + epilogue_clocks(on->problem, tile)) +
                        stores * store_clocks(on, schedule) +
                        (schedule->stream.tiles > 0 ? fixup_clocks(on, schedule) : 0);
  const bool starts_early = 2 * tiles <= resident; /* the next call, on idle SMs */
  const double start =
      (starts_early ? FITTED(card, "wgmma.early_start") : FITTED(card, "wgmma.start")) *
          (gemmlab_has_fixed_kernel(on->problem, schedule) ? FITTED(card, "wgmma.fixed_start_share") : 1) +
      (blocks > 1 ? FITTED(card, "wgmma.cluster_start") + blocks * FITTED(card, "wgmma.start_per_block")
                  : 0) +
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
  const int most_width = more_tiles || on->element_bytes == 1 || on->transposed
                             ? gemmlab_most_stored_by_tma(rival.tile.bm)
                             : 128;
  rival.stores_by_tma = on->element_bytes < 4 && stores_vectors(on) && on->problem->beta == 0 &&
                        rival.splits == 1 && rival.tile.bn <= most_width;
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
  const int blocks = tile.cluster_m * tile.cluster_n, resident = usable_sms(on->card, blocks) / blocks;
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

int gemmlab_wgmma_width_unit(const gemmlab_problem *problem) {
  if (gemmlab_computes_transpose(problem))
    return GEMMLAB_TRANSPOSED_WIDTH_UNIT;
  return problem->scaling == GEMMLAB_SCALING_BLOCK ? GEMMLAB_BLOCK_SCALED_WIDTH_UNIT : GEMMLAB_WIDTH_UNIT;
}

gemmlab_schedule gemmlab_oriented_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                           int variant, bool transposed) {
  const product on = product_of(problem, card, transposed);
  const int bm = VARIANTS[variant].bm, unit = gemmlab_wgmma_width_unit(problem);
  gemmlab_schedule best = {.estimate_us = INFINITY};
  const int down = VARIANTS[variant].cluster_m, across = VARIANTS[variant].cluster_n;
  const bool needs_16_bits = bm == 192 || down > 2 || across > 2;
  if ((needs_16_bits && on.element_bytes != 2) ||
      (VARIANTS[variant].sharing == SPLIT_K && gemmlab_features(problem)))
    return best;
  for (int bn = (int)round_up(gemmlab_least_width(bm), unit); bn <= gemmlab_most_width(bm); bn += unit) {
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

/* ---- wgmma_swapped ---- */

static double swapped_us(const product *on, const gemmlab_schedule *schedule) {
  const gemmlab_card *card = on->card;
  const int64_t blocks = (int64_t)schedule->clusters * schedule->splits,
                sms = usable_sms(card, schedule->splits);
  const double per_sm = (double)ceil_div(blocks, sms),
               sums =
                   fmin(schedule->tile.bn, (double)on->right.lines) * (double)round_up(schedule->tile.bm, 64);
  /* Whether the next call's blocks find room beside these, and can fetch their first weights in time. */
  const bool overlaps = 2 * blocks <= schedule->blocks_per_sm * sms;
  const int rows = stage_rows(on->left, schedule->tile.bm, 1) + stage_rows(on->right, schedule->tile.bn, 1);
  const double receive = per_sm * (rows * FITTED(card, "swapped.per_row") +
                                   (double)round_up(schedule->tile.bm, 64) * schedule->tile.bn *
                                       FITTED(card, "swapped.per_product"));
  const double fetch = per_sm * (fetch_clocks(on, on->left, schedule->tile.bm, 1, false) +
                                 fetch_clocks(on, on->right, schedule->tile.bn, 1, false));
  const double limits[] = {
      receive, fetch, fmax(FITTED(card, "swapped.least_step"), promoted_step_clocks(on, schedule->tile.bn)),
      latency_clocks(on, schedule, rows, FITTED(card, "swapped.latency"))};
  const double step =
      slowest(limits, 4) * (schedule->blocks_per_sm > 1 ? FITTED(card, "swapped.shared_sm_slowdown") : 1);
  const double start = (overlaps ? FITTED(card, "swapped.start") : FITTED(card, "swapped.late_start")) +
                       sums * FITTED(card, "swapped.per_sum") +
                       (schedule->splits > 1 ? FITTED(card, "swapped.cluster_sum") : 0);
  /* The first steps are in L2 by then, so memory works through the start. */
  const double memory_us =
      on->memory_us * (schedule->blocks_per_sm > 1 ? FITTED(card, "swapped.shared_sm_memory_slack")
                                                   : FITTED(card, "swapped.memory_slack")) +
      gemmlab_clocks_to_us(card, overlaps ? FITTED(card, "swapped.memory_gap")
                                          : FITTED(card, "swapped.late_memory_gap"));
  return gemmlab_kernel_us(card, 0, start + schedule->steps_per_split * step, memory_us,
                           FITTED(card, "swapped.overlap_power")) +
         on->copy_us;
}

gemmlab_schedule gemmlab_swapped_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                          int variant) {
  enum { MOST_LINES = 128, MOST_WIDTH = 128, MOST_ROWS = 512, PREFETCH_BYTES = 6 << 20 };
  enum { HALF_OF_EACH_SM, WHOLE_SMS, HALF_OF_THE_SMS, FILLINGS };
  const int splits = 1 << variant / FILLINGS, filling = variant % FILLINGS;
  const product on = product_of(problem, card, true);
  const int width =
      problem->m <= 16 ? 16 : (int)round_up(ceil_div(problem->m, ceil_div(problem->m, MOST_WIDTH)), 32);
  const int64_t tiles =
      usable_sms(card, splits) / (filling == HALF_OF_THE_SMS ? 2 : 1) / splits / ceil_div(problem->m, width);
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
