/* Plans in the company of other work: in graphs, in chains, and beside each other on streams and threads. */
#include "tests/gpu/gpu_test.h"

#include <pthread.h>
#include <string.h>

enum { CALLS = 6, SIDE = 264 };

typedef struct lane {
  kernel_under_test tested;
  checker *checks;
  const struct lane *neighbour; /* whose calls are enqueued between this one's */
  finding found;
} lane;

static gemmlab_status run_lane(const lane *on) {
  return gemmlab_plan_run(on->tested.plan, checker_operands(on->checks, false), on->tested.stream);
}

static gemmlab_status run_many(void *context) {
  const lane *own = context;
  for (int call = 0; call < CALLS; call++) {
    REQUIRE(run_lane(own) == GEMMLAB_OK);
    REQUIRE(!own->neighbour || run_lane(own->neighbour) == GEMMLAB_OK);
  }
  return GEMMLAB_OK;
}

static void *check_lane(void *context) {
  lane *own = context;
  own->found = verify_timed(own->checks, &own->tested, run_many, own);
  return NULL;
}

static void open_lane(lane *opened, const kernel_under_test *tested, check_case the_case, uint64_t seed) {
  the_case.seed = seed;
  *opened = (lane){.tested = *tested, .checks = checker_create(&the_case)};
  REQUIRE(opened->checks && plan_tested(&opened->tested, &the_case.problem));
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&opened->tested.stream, cudaStreamNonBlocking));
  expect_right(verify_inputs(opened->checks, &opened->tested, INPUTS_UNIFORM, 0), tested, &the_case.problem);
}

static void two_plans_leave_each_other_alone(const kernel_under_test *tested, void *context) {
  const check_case *the_case = context;
  lane lanes[2];
  pthread_t threads[2];
  for (int i = 0; i < 2; i++)
    open_lane(&lanes[i], tested, *the_case, 1 + (uint64_t)i);
  for (int i = 0; i < 2; i++)
    REQUIRE(pthread_create(&threads[i], NULL, check_lane, &lanes[i]) == 0);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  for (int i = 0; i < 2; i++) {
    expect_right(lanes[i].found, tested, &the_case->problem);
    lanes[i].neighbour = &lanes[1 - i];
    check_lane(&lanes[i]);
    expect_right(lanes[i].found, tested, &the_case->problem);
  }
  for (int i = 0; i < 2; i++) {
    gemmlab_plan_destroy(lanes[i].tested.plan);
    checker_destroy(lanes[i].checks);
    REQUIRE_CUDA(cudaStreamDestroy(lanes[i].tested.stream));
  }
}

static gemmlab_status launch_graph(void *graph) {
  REQUIRE_CUDA(cudaGraphLaunch(graph, cudaStreamPerThread));
  return GEMMLAB_OK;
}

/* The capture is the plan's very first call, and global mode forbids any allocation or wait in it. */
static void the_first_call_can_be_captured(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  kernel_under_test fresh = *tested;
  expect_right(verify_inputs(on->checks, tested, INPUTS_UNIFORM, 0), tested, &on->the_case.problem);
  REQUIRE(plan_tested(&fresh, &on->the_case.problem));
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  REQUIRE_CUDA(cudaStreamBeginCapture(fresh.stream, cudaStreamCaptureModeGlobal));
  run_many(&(lane){.tested = fresh, .checks = on->checks});
  REQUIRE_CUDA(cudaStreamEndCapture(fresh.stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&ready, graph, 0));
  expect_right(verify_timed(on->checks, &fresh, launch_graph, ready), tested, &on->the_case.problem);
  REQUIRE_CUDA(cudaGraphExecDestroy(ready));
  REQUIRE_CUDA(cudaGraphDestroy(graph));
  gemmlab_plan_destroy(fresh.plan);
}

/* Each product reads the one before and overwrites its input, so a kernel that starts early goes wrong. */
static void *run_chain(const kernel_under_test *tested, const fixture *on, bool waits) {
  expect_right(verify_inputs(on->checks, tested, INPUTS_UNIFORM, 0), tested, &on->the_case.problem);
  gemmlab_operands step = *checker_operands(on->checks, false);
  for (int call = 0; call < CALLS; call++) {
    REQUIRE(gemmlab_plan_run(tested->plan, &step, tested->stream) == GEMMLAB_OK);
    if (waits)
      REQUIRE_CUDA(cudaStreamSynchronize(tested->stream));
    step = call % 2 ? (gemmlab_operands){.a = step.c, .b = step.b, .c = (void *)step.a}
                    : (gemmlab_operands){.a = step.a, .b = step.c, .c = (void *)step.b};
  }
  return downloaded(step.a, SIDE * SIDE * gemmlab_type_size(on->the_case.problem.type));
}

static void a_chain_gives_the_bits_of_its_steps(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  void *stepwise = run_chain(tested, on, true), *chained = run_chain(tested, on, false);
  expect(memcmp(stepwise, chained, SIDE * SIDE * gemmlab_type_size(on->the_case.problem.type)) == 0, tested,
         &on->the_case.problem, "calls back to back give other bits than calls with waits between them");
  free(stepwise);
  free(chained);
}

/* An 8-bit product's C is wider than its inputs, so the bytes of one i8 product's C are the next one's A. */
static void a_chain_of_bytes_gives_the_bits_of_its_steps(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  const gemmlab_problem *problem = &on->the_case.problem;
  const size_t bytes = (size_t)(problem->m * problem->n) * sizeof(int32_t);
  void *outputs[2], *last[2];
  REQUIRE(cudaMalloc(&outputs[0], bytes) == cudaSuccess && cudaMalloc(&outputs[1], bytes) == cudaSuccess);
  expect_right(verify_inputs(on->checks, tested, INPUTS_UNIFORM, 0), tested, problem);
  for (int waits = 0; waits < 2; waits++) {
    gemmlab_operands step = *checker_operands(on->checks, false);
    for (int call = 0; call < CALLS; call++, step.a = step.c) {
      step.c = outputs[call % 2];
      REQUIRE(gemmlab_plan_run(tested->plan, &step, tested->stream) == GEMMLAB_OK);
      REQUIRE(!waits || cudaStreamSynchronize(tested->stream) == cudaSuccess);
    }
    last[waits] = downloaded(step.c, bytes);
  }
  expect(memcmp(last[0], last[1], bytes) == 0, tested, problem, "calls back to back give other bits");
  for (int i = 0; i < 2; i++)
    free(last[i]), cudaFree(outputs[i]);
}

int main(void) {
  skip_without_gpu();
  with_fixture(OWN_VARIANTS, usual_case(GEMMLAB_I8, 24, 272, 272),
               a_chain_of_bytes_gives_the_bits_of_its_steps);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    check_case deep = case_in_layout(type, 72, 136, 3001, 0),
               square = case_in_layout(type, SIDE, SIDE, SIDE, 0);
    square.problem.alpha = type == GEMMLAB_I32 ? 1 : 0.125; /* keeps the chain's values near 1 */
    for_each_kernel(EVERY_STRATEGY, &deep.problem, two_plans_leave_each_other_alone, &deep);
    with_fixture(OWN_VARIANTS, deep, the_first_call_can_be_captured);
    if (type < GEMMLAB_TYPE_COUNT)
      with_fixture(OWN_VARIANTS, square, a_chain_gives_the_bits_of_its_steps);
  }
  return conclusion();
}
