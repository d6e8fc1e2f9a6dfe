/* `wgmma` has a main loop for each tile width and layout, and its estimates would lead a check to few of
 * them. Here each is forced on a few blocks, which then take several tiles each, whole or by stream-K. */
#include "hopper/direct_cost.h"
#include "tests/gpu/gpu_test.h"

enum { CLUSTERS = 5, ROOM_FOR_STREAM_K = 8 << 20 };

static const gemmlab_strategy *wgmma;
static gemmlab_schedule forced;

static gemmlab_status plan_forced(gemmlab_job *job) {
  const gemmlab_status status = wgmma->plan(job);
  if (status == GEMMLAB_OK)
    *(gemmlab_schedule *)job->state = forced;
  job->workspace_bytes += ROOM_FOR_STREAM_K;
  return status;
}

typedef enum sharing { WHOLE_TILES_IN_TURN, FLUSH_TILES_ACROSS, WHOLE_TILES_AT_ONCE, STREAM_K } sharing;

static void check_schedule(checker *checks, const gemmlab_problem *problem, gemmlab_hopper_tile tile,
                           bool transposed, bool stores_by_tma, sharing sharing) {
  const int64_t steps = ceil_div(problem->k * (int64_t)gemmlab_type_size(problem->type), 128);
  forced = gemmlab_tile_schedule(transposed ? problem->n : problem->m, transposed ? problem->m : problem->n,
                                 steps, tile, sharing == WHOLE_TILES_AT_ONCE ? INT32_MAX : CLUSTERS);
  forced.transposed = transposed;
  forced.stores_by_tma = stores_by_tma;
  if (sharing == FLUSH_TILES_ACROSS) {
    forced.goes_across = true;
    forced.last_row = (int)(transposed ? problem->n : problem->m) - tile.bm;
    forced.last_column = (int)(transposed ? problem->m : problem->n) - tile.bn;
  }
  if (sharing == STREAM_K)
    gemmlab_stream_schedule(&forced, CLUSTERS, CLUSTERS);
  gemmlab_strategy strategy = *wgmma;
  strategy.plan = plan_forced;
  kernel_under_test tested = {.strategy = &strategy, .stream = cudaStreamPerThread};
  REQUIRE(plan_tested(&tested, problem));
  for (int run = 0; run < 2; run++) /* the second finds the workspace as the first left it */
    expect_right(verify_inputs(checks, &tested, INPUTS_INTEGERS, 0), &tested, problem);
  gemmlab_plan_destroy(tested.plan);
}

static void check_every_tile(check_case the_case) {
  static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}},
                   wide_clusters[][2] = {{4, 1}, {1, 4}, {4, 2}};
  static unsigned turn;
  const gemmlab_problem *problem = &the_case.problem;
  const bool has_16_bits = gemmlab_type_size(problem->type) == 2;
  const bool transposed = gemmlab_computes_transpose(problem);
  checker *checks = checker_create(&the_case);
  REQUIRE(checks);
  for (int bm = 64; bm <= (has_16_bits ? 192 : 128); bm += 64)
    for (int bn = gemmlab_least_width(bm); bn <= gemmlab_most_width(bm); bn += 8) {
      const bool as_usual = gemmlab_wgmma_has_width(problem, transposed, bn);
      const bool swapped =
          has_16_bits && !gemmlab_features(problem) && gemmlab_wgmma_has_width(problem, true, bn);
      turn += as_usual || swapped;
      const gemmlab_hopper_tile tile = {bm, bn, 8, clusters[turn % 4][0], clusters[turn % 4][1]};
      if (as_usual)
        check_schedule(checks, problem, tile, transposed, turn % 5 != 0,
                       turn % 3 != 0 ? STREAM_K : WHOLE_TILES_IN_TURN);
      if (swapped)
        check_schedule(checks, problem, tile, true, true, WHOLE_TILES_IN_TURN);
      const gemmlab_hopper_tile in_wide_cluster = {bm, bn, 8, wide_clusters[turn % 3][0],
                                                   wide_clusters[turn % 3][1]};
      if (has_16_bits && (as_usual || swapped))
        check_schedule(checks, problem, in_wide_cluster, swapped && (turn % 2 || !as_usual), true,
                       problem->beta == 0 && turn % 4 != 0 ? FLUSH_TILES_ACROSS : WHOLE_TILES_IN_TURN);
    }
  static const gemmlab_hopper_tile fixed[] = {
      {64, 64, 8, 1, 1}, {64, 64, 8, 2, 1}, {64, 128, 8, 1, 1}, {64, 128, 8, 2, 1}, {128, 256, 4, 1, 1}};
  for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++) {
    check_schedule(checks, problem, fixed[i], transposed, true, WHOLE_TILES_AT_ONCE);
    REQUIRE(gemmlab_has_fixed_kernel(problem, &forced) == !gemmlab_is_8_bit(problem->type));
  }
  checker_destroy(checks);
}

int main(void) {
  skip_without_gpu();
  gemmlab_card card;
  REQUIRE(gemmlab_current_card(&card) == GEMMLAB_OK);
  const char *refusal = gemmlab_hopper_refusal(&(gemmlab_problem){0}, &card);
  if (refusal) {
    printf("skipped: %s\n", refusal);
    return EXIT_SKIPPED;
  }
  wgmma = gemmlab_strategy_find("wgmma");
  static const gemmlab_type types[] = {GEMMLAB_BF16, GEMMLAB_F16, GEMMLAB_TF32};
  static const int layouts[] = {0, 1, 2, 3, 4, 9}; /* the four transposes; with beta; with odd rows */
  for (size_t type = 0; type < sizeof types / sizeof *types; type++)
    for (size_t layout = 0; layout < sizeof layouts / sizeof *layouts; layout++)
      check_every_tile(case_in_layout(types[type], 776, 904, 328, layouts[layout]));
  static const struct {
    gemmlab_type type;
    features features;
  } featured[] = {{GEMMLAB_BF16, {.bias = true, .activation = GEMMLAB_RELU}},
                  {GEMMLAB_I8, {0}},
                  {GEMMLAB_I8, {.scaling = GEMMLAB_SCALING_ROW, .out_type = GEMMLAB_OUT_F32}},
                  {GEMMLAB_E4M3, {0}},
                  {GEMMLAB_E4M3, {.scaling = GEMMLAB_SCALING_ROW, .bias = true}},
                  {GEMMLAB_E4M3, {.scaling = GEMMLAB_SCALING_BLOCK}}};
  for (size_t i = 0; i < sizeof featured / sizeof *featured; i++) {
    const int64_t k = featured[i].type == GEMMLAB_BF16 ? 328 : 1168;
    check_every_tile(featured_case(featured[i].type, 776, 904, k, featured[i].features, 1));
  }
  return conclusion();
}
