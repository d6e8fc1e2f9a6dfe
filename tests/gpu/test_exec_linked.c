/* A C program that is linked with cuBLAS, under `gemmlab exec`. The baselines make the calls. */
#include "tests/gpu/gpu_test.h"

#include "common/problem.h"
#include "dropin/report.h"
#include "tests/support/feature_cases.h"

#include <cublas_v2.h>
#include <unistd.h>

static uint64_t calls_taken(void) {
  uint64_t calls[FATE_COUNT];
  FILE *report = fopen(getenv(REPORT_VARIABLE), "rb");
  REQUIRE(report && fread(calls, sizeof calls, 1, report) == 1);
  fclose(report);
  return calls[TAKEN];
}

static void baseline_is_right(const char *name, const gemmlab_problem *problem, bool must_be_taken) {
  kernel_under_test tested = {
      .strategy = gemmlab_strategy_find(name), .variant = GEMMLAB_ANY_VARIANT, .stream = cudaStreamPerThread};
  if (!plan_tested(&tested, problem))
    return;
  exact_product product = exact_create(problem, NULL, false);
  const uint64_t before = calls_taken();
  const char *mistake = exact_mistake(&product, tested.plan, true, tested.stream);
  expect(!mistake, &tested, problem, mistake);
  expect(!must_be_taken || calls_taken() > before, &tested, problem, "the call went to cuBLAS");
  exact_destroy(&product);
  gemmlab_plan_destroy(tested.plan);
}

static void both_baselines_are_right(gemmlab_type type) {
  for (int trans = 0; trans < 4; trans++) {
    const gemmlab_problem problem = padded_problem(type, 136, 200, 1500, trans & 1, trans & 2, trans);
    baseline_is_right("cublas", &problem, true);
    baseline_is_right("cublaslt", &problem, true);
  }
  for (int i = 0; feature_case_at(type, i).name; i++) {
    const gemmlab_problem problem = feature_case_at(type, i).problem;
    if (problem.groups > 0 || gemmlab_check_problem(&problem) != GEMMLAB_OK)
      continue;
    baseline_is_right("cublas", &problem, false);
    baseline_is_right("cublaslt", &problem, false);
  }
}

/* A copy of the graph outlives the graph, and more shapes than the plan cache holds. */
static void a_graph_stays_valid(void) {
  enum { SIDE = 1536, ELEMENTS = SIDE * SIDE };
  float *ones, *c, *host = malloc(ELEMENTS * sizeof(float));
  REQUIRE(host);
  for (int i = 0; i < ELEMENTS; i++)
    host[i] = 1;
  REQUIRE_CUDA(cudaMalloc((void **)&ones, ELEMENTS * sizeof(float)));
  REQUIRE_CUDA(cudaMalloc((void **)&c, ELEMENTS * sizeof(float)));
  REQUIRE_CUDA(cudaMemcpy(ones, host, ELEMENTS * sizeof(float), cudaMemcpyHostToDevice));
  free(host);
  cudaStream_t stream;
  cublasHandle_t handle;
  REQUIRE_CUDA(cudaStreamCreate(&stream));
  REQUIRE(!cublasCreate(&handle) && !cublasSetStream(handle, stream));
  const float one = 1, zero = 0;

  cudaGraph_t graph, copy;
  cudaGraphExec_t runnable;
  const uint64_t before = calls_taken();
  REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  REQUIRE(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, SIDE, SIDE, SIDE, &one, ones, SIDE, ones, SIDE,
                       &zero, c, SIDE));
  REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
  REQUIRE(calls_taken() == before + 1);
  REQUIRE_CUDA(cudaGraphClone(&copy, graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&runnable, copy, 0));
  REQUIRE_CUDA(cudaGraphDestroy(graph));
  REQUIRE_CUDA(cudaGraphDestroy(copy));

  for (int rows = 1; rows <= SIDE; rows++)
    REQUIRE(!cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, rows, 1024, &one, ones, SIDE, ones, SIDE,
                         &zero, c, SIDE));
  REQUIRE_CUDA(cudaGraphLaunch(runnable, stream));
  host = downloaded(c, ELEMENTS * sizeof(float));
  for (int i = 0; i < ELEMENTS; i++)
    REQUIRE(host[i] == SIDE);
  free(host);
}

int main(int argc, char **argv) {
  (void)argc;
  skip_without_gpu();
  if (!getenv(REPORT_VARIABLE)) {
    const char *gemmlab = getenv("GEMMLAB");
    REQUIRE(gemmlab && execl(gemmlab, gemmlab, "exec", "--take-all", "--", argv[0], NULL) == 0);
  }
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    if (type != GEMMLAB_I32)
      both_baselines_are_right(type);
  const gemmlab_problem of_i8 = padded_problem(GEMMLAB_I8, 144, 208, 1504, false, true, 0);
  baseline_is_right("cublas", &of_i8, true);
  a_graph_stays_valid();
  return conclusion();
}
