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

static void check_every_tile(const check_case *the_case) {
  static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}};
  static unsigned turn;
  const gemmlab_problem *problem = &the_case->problem;
  const bool transposed = gemmlab_computes_transpose(problem), is_tf32 = problem->type == GEMMLAB_TF32;
  const int unit = transposed ? GEMMLAB_TRANSPOSED_WIDTH_UNIT
                              : gemmlab_width_unit(is_tf32 || !problem->trans_a, problem->trans_b);
  gemmlab_strategy strategy = *wgmma;
  strategy.plan = plan_forced;
  checker *checks = checker_create(the_case);
  REQUIRE(checks);
  for (int bm = 64; bm <= (is_tf32 ? 128 : 192); bm += 64)
    for (int bn = (int)round_up(gemmlab_least_width(bm), unit); bn <= gemmlab_most_width(bm);
         bn += unit, turn++) {
      const gemmlab_hopper_tile tile = {bm, bn, 8, clusters[turn % 4][0], clusters[turn % 4][1]};
      forced =
          gemmlab_tile_schedule(transposed ? problem->n : problem->m, transposed ? problem->m : problem->n,
                                ceil_div(problem->k, is_tf32 ? 32 : 64), tile, CLUSTERS);
      forced.stores_by_tma = turn % 5 != 0;
      if (turn % 3 != 0)
        gemmlab_stream_schedule(&forced, CLUSTERS, CLUSTERS);
      kernel_under_test tested = {.strategy = &strategy, .stream = cudaStreamPerThread};
      REQUIRE(plan_tested(&tested, problem));
      for (int run = 0; run < 2; run++) /* the second finds the workspace as the first left it */
        expect_right(verify_inputs(checks, &tested, INPUTS_INTEGERS, 0), &tested, problem);
      gemmlab_plan_destroy(tested.plan);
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
    for (size_t layout = 0; layout < sizeof layouts / sizeof *layouts; layout++) {
      const check_case the_case = case_in_layout(types[type], 776, 904, 328, layouts[layout]);
      check_every_tile(&the_case);
    }
  const check_case with_epilogue =
      featured_case(GEMMLAB_BF16, 776, 904, 328, (features){.bias = true, .activation = GEMMLAB_RELU}, 1);
  check_every_tile(&with_epilogue);
  return conclusion();
}
