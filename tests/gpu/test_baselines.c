/* The cuBLAS strategies keep the library's promises to a caller: on new threads, with an error pending, and
 * during a capture. */
#include "baseline/lt_product.h"
#include "baseline/search.h"
#include "common/status.h"
#include "tests/gpu/gpu_test.h"

#include <pthread.h>

typedef struct baseline {
  kernel_under_test tested;
  gemmlab_problem problem;
  checker *checks;
  gemmlab_status status; /* of what another thread did */
} baseline;

static gemmlab_status plan_and_destroy(const baseline *it) {
  gemmlab_plan *plan;
  const gemmlab_status status =
      gemmlab_plan_create_with(&plan, it->tested.strategy, GEMMLAB_ANY_VARIANT, &it->problem);
  gemmlab_plan_destroy(plan);
  return status;
}

static gemmlab_status run(const baseline *it, cudaStream_t stream) {
  return gemmlab_plan_run(it->tested.plan, checker_operands(it->checks, false), stream);
}

static void *plan_first(void *context) {
  baseline *it = context;
  it->status = plan_and_destroy(it);
  return NULL;
}

static void *run_first(void *context) {
  baseline *it = context;
  it->status = run(it, NULL);
  return NULL;
}

static gemmlab_status on_new_thread(void *(*task)(void *), baseline *it) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, task, it) == 0 && pthread_join(thread, NULL) == 0);
  REQUIRE_CUDA(cudaDeviceSynchronize());
  return it->status == GEMMLAB_OK ? GEMMLAB_OK : gemmlab_fail(it->status, "it failed on a new thread");
}

static gemmlab_status run_on_new_thread(void *it) { return on_new_thread(run_first, it); }

static void a_new_thread_can_plan_and_run(baseline *it) {
  expect(on_new_thread(plan_first, it) == GEMMLAB_OK, &it->tested, &it->problem, "planning on a new thread");
  expect_right(verify_replay(it->checks, &it->tested, run_on_new_thread, it), &it->tested, &it->problem);
}

static void a_pending_error_stays(const baseline *it) {
  const cudaError_t pending = cudaSetDevice(-1);
  REQUIRE(pending != cudaSuccess);
  const bool worked = plan_and_destroy(it) == GEMMLAB_OK && run(it, cudaStreamPerThread) == GEMMLAB_OK;
  expect(worked, &it->tested, &it->problem, "planning and running with an error pending");
  expect(cudaGetLastError() == pending, &it->tested, &it->problem, "the caller's error is still pending");
}

static void a_capture_survives_a_plan(const baseline *it, cudaStream_t stream) {
  cudaGraph_t graph = NULL;
  size_t nodes = 1;
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  const gemmlab_status status = plan_and_destroy(it);
  expect(status == GEMMLAB_OK, &it->tested, &it->problem, gemmlab_last_error());
  const bool ended = cudaStreamEndCapture(stream, &graph) == cudaSuccess;
  expect(ended && cudaGraphGetNodes(graph, NULL, &nodes) == cudaSuccess && nodes == 0, &it->tested,
         &it->problem, "the capture survives, and holds nothing of the plan's");
  if (ended)
    cudaGraphDestroy(graph);
  cudaGetLastError();
}

/* The span of the addresses of B that a search has used. */
typedef struct span {
  uintptr_t lowest, highest;
} span;

/* Only candidate 1 is quick. */
static gemmlab_status clear_workspace(const void *context, int candidate, const gemmlab_operands *operands,
                                      void *workspace, cudaStream_t stream) {
  span *seen = *(span *const *)context;
  const uintptr_t b = (uintptr_t)operands->b;
  *seen = (span){b < seen->lowest ? b : seen->lowest, b > seen->highest ? b : seen->highest};
  return gemmlab_cuda_status(
      cudaMemsetAsync(workspace, 0, candidate == 1 ? 4 : GEMMLAB_CUBLAS_WORKSPACE_BYTES, stream), "clearing");
}

static void the_search_rotates_when_asked(void) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F16, 8, 2048, 2048, false, true);
  gemmlab_card card;
  REQUIRE(gemmlab_current_card(&card) == GEMMLAB_OK);
  for (int rotating = 0; rotating < 2; rotating++) {
    span seen = {UINTPTR_MAX, 0}, *context = &seen;
    const gemmlab_search search = {.problem = &problem,
                                   .workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES,
                                   .rotating = rotating,
                                   .candidates = 3,
                                   .enqueue = clear_workspace,
                                   .context = (const void *)&context};
    int fastest;
    REQUIRE(gemmlab_find_fastest(&search, &fastest) == GEMMLAB_OK && fastest == 1);
    REQUIRE(rotating ? seen.highest - seen.lowest > 2 * card.l2_bytes : seen.highest == seen.lowest);
  }
}

int main(void) {
  skip_without_gpu();
  const gemmlab_strategy *const strategies[] = {gemmlab_strategy_find("cublas"), &gemmlab_strategy_cublaslt,
                                                &gemmlab_cublaslt_rotating};
  cudaStream_t stream;
  REQUIRE_CUDA(cudaStreamCreate(&stream));
  for (size_t i = 0; i < sizeof strategies / sizeof *strategies; i++) {
    baseline it = {
        .tested = {.strategy = strategies[i], .variant = GEMMLAB_ANY_VARIANT, .stream = cudaStreamPerThread},
        .problem = dense_problem(GEMMLAB_F16, 512, 512, 512, false, true)};
    it.checks = checker_create(&(check_case){.problem = it.problem, .seed = 1});
    REQUIRE(it.checks && plan_tested(&it.tested, &it.problem));
    a_new_thread_can_plan_and_run(&it);
    a_pending_error_stays(&it);
    a_capture_survives_a_plan(&it, stream);
    a_capture_survives_a_plan(&it, cudaStreamPerThread);
    gemmlab_plan_destroy(it.tested.plan);
    checker_destroy(it.checks);
  }
  the_search_rotates_when_asked();
  return conclusion();
}
