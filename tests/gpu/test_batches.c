/* Every variant of the batch_ strategies, on the emulator's cases and on those too large for it; and what
 * lets a graph hold their baseline for groups. */
#include "baseline/pinned_copies.h"
#include "baseline/stopwatch.h"
#include "tests/gpu/gpu_test.h"
#include "tests/support/batch_cases.h"

static const batch_case large_cases[] = {
    {.batch = 70001, .m = 3, .n = 2, .k = 5, .trans = "NN", .offset = 1},
    {.batch = 1500, .m = 16, .n = 16, .k = 16, .trans = "TN"},
    /* Several tiles for each block of batch_wgmma, and several rounds of its ring. */
    {.batch = 300, .m = 8, .n = 8, .k = 200, .trans = "NT", .layout = ITEMS_INTERLEAVED},
    /* Several rounds, in which a block changes its place; and an odd count of tiles to pair. */
    {.batch = 151, .m = 136, .n = 8, .k = 40, .trans = "TN"},
    {.batch = 3, .m = 70, .n = 134, .k = 66, .trans = "TT", .bias = true}, /* pieces of 8 bytes in f32 */
    {.groups = 2, .m = 300, .n = 8, .k = 2048, .trans = "NT"},             /* a block for each tile */
    /* Stores by TMA and by the warps take turns in one buffer, and two rows of C lie between the items. */
    {.batch = 150, .m = 152, .n = 72, .k = 8, .trans = "NT", .padding = 8, .gap = 160, .bias = true},
    {.batch = 2, .m = 264, .n = 328, .k = 72, .trans = "NN"},
    {.batch = 2, .m = 136, .n = 264, .k = 24, .trans = "TT", .f32_out = true},
    {.batch = 2,
     .m = 72,
     .n = 264,
     .k = 72,
     .trans = "TN",
     .bias = true,
     .beta = true,
     .activation = GEMMLAB_GELU},
    {.batch = 1, .m = 4500, .n = 264, .k = 8, .trans = "NT", .f32_out = true, .bias = true},
    {.groups = 64, .m = 900, .n = 776, .k = 16, .trans = "NT", .bad_ends = true},
    {.batch = 2, .m = 136, .n = 328, .k = 24, .trans = "NT", .bias = true, .activation = GEMMLAB_GELU},
    {.batch = 3, .m = 24, .n = 72, .k = 8, .trans = "NN", .activation = GEMMLAB_RELU},
    {.groups = 5, .m = 1100, .n = 72, .k = 136, .trans = "NN"},
};

static void check_variants(const gemmlab_strategy *strategy, const exact_product *product) {
  const gemmlab_problem *problem = &product->problem;
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
    kernel_under_test tested = {.strategy = strategy, .variant = variant};
    if (plan_tested(&tested, problem)) {
      const char *complaint = exact_mistake(product, tested.plan, false, NULL);
      expect(!complaint, &tested, problem, complaint);
    }
    gemmlab_plan_destroy(tested.plan);
  }
}

static void check_cases(const batch_case *cases, size_t count) {
  for (int type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    for (size_t row = 0; row < count; row++) {
      exact_product product = batch_case_create(&cases[row], (gemmlab_type)type);
      for (size_t i = 0; gemmlab_strategy_at(i); i++)
        if (gemmlab_strategy_at(i)->flags & GEMMLAB_NOT_FOR_PLAIN)
          check_variants(gemmlab_strategy_at(i), &product);
      batch_case_destroy(&cases[row], &product);
    }
}

typedef struct passing_copy {
  int *target;
  gemmlab_pinned **pinned;
} passing_copy;

static gemmlab_status copy_what_passes(const void *context) {
  const passing_copy *copy = context;
  static int source;
  source = 42;
  GEMMLAB_TRY_CUDA(
      cudaMemcpyAsync(copy->target, &source, sizeof source, cudaMemcpyHostToDevice, cudaStreamPerThread));
  const gemmlab_status status = gemmlab_pin_last_copy(copy->pinned, cudaStreamPerThread);
  source = 0;
  return status;
}

static void a_pinned_copy_outlives_its_source(void) {
  gemmlab_pinned *pinned = NULL;
  passing_copy copy = {.pinned = &pinned};
  cudaGraphExec_t graph;
  REQUIRE_CUDA(cudaMalloc((void **)&copy.target, sizeof(int)));
  REQUIRE(gemmlab_capture((gemmlab_call){copy_what_passes, &copy}, 2, cudaStreamPerThread, &graph) ==
          GEMMLAB_OK);
  REQUIRE_CUDA(cudaGraphLaunch(graph, cudaStreamPerThread));
  int *arrived = downloaded(copy.target, sizeof(int));
  REQUIRE(*arrived == 42);
  free(arrived);
  REQUIRE_CUDA(cudaGraphExecDestroy(graph));
  REQUIRE_CUDA(cudaFree(copy.target));
  gemmlab_free_pinned(pinned);
}

int main(void) {
  skip_without_gpu();
  a_pinned_copy_outlives_its_source();
  check_cases(batch_cases, batch_case_count);
  check_cases(large_cases, sizeof large_cases / sizeof *large_cases);
  return conclusion();
}
