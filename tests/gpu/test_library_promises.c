/* What docs/library.md lets a caller assume about threads, captures, pending errors, blocking, small streams
 * and memory. Chains of dependent launches are in test_library_streams.c. */
#include "tests/gpu/gpu_test.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

typedef struct call {
  kernel_under_test tested;
  const fixture *on;
  gemmlab_status status;
} call;

static gemmlab_status run_call(const call *own) {
  return gemmlab_plan_run(own->tested.plan, checker_operands(own->on->checks, false), own->tested.stream);
}

static void expect_replay_right(call *own, replay_function replay) {
  const gemmlab_problem *problem = &own->on->the_case.problem;
  expect_right(verify_inputs(own->on->checks, &own->tested, INPUTS_UNIFORM, 0), &own->tested, problem);
  expect_right(verify_timed(own->on->checks, &own->tested, replay, own), &own->tested, problem);
}

static cudaStream_t shared_stream, small_stream;

static void *run_and_end(void *context) {
  call *own = context;
  own->status = run_call(own);
  return NULL;
}

static gemmlab_status run_in_new_thread(void *context) {
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, run_and_end, context) == 0 && pthread_join(thread, NULL) == 0);
  return ((call *)context)->status;
}

static void a_run_may_be_the_first_call_of_a_thread(const kernel_under_test *tested, void *context) {
  call own = {.tested = *tested, .on = context};
  own.tested.stream = shared_stream;
  expect_replay_right(&own, run_in_new_thread);
}

static gemmlab_status plan_run_and_destroy(void *context) {
  call fresh = *(call *)context;
  REQUIRE(plan_tested(&fresh.tested, &fresh.on->the_case.problem));
  const gemmlab_status status = run_call(&fresh);
  gemmlab_plan_destroy(fresh.tested.plan);
  return status;
}

static void a_plan_may_be_destroyed_right_after_a_run(const kernel_under_test *tested, void *context) {
  expect_replay_right(&(call){.tested = *tested, .on = context}, plan_run_and_destroy);
}

static void leave_an_error(void) { REQUIRE(cudaSetDevice(1 << 20) == cudaErrorInvalidDevice); }

static void a_pending_error_stays(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  REQUIRE(checker_stage(on->checks, tested) == GEMMLAB_OK);
  leave_an_error();
  REQUIRE(plan_run_and_destroy(&(call){.tested = *tested, .on = on}) == GEMMLAB_OK);
  expect(cudaGetLastError() == cudaErrorInvalidDevice, tested, &on->the_case.problem,
         "it cleared a pending error");
}

/* One plan is made and run in the capture, and another made and destroyed. */
static gemmlab_status plan_in_a_capture(void *context) {
  call fresh = *(call *)context, other = fresh;
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  REQUIRE_CUDA(cudaStreamBeginCapture(fresh.tested.stream, cudaStreamCaptureModeGlobal));
  REQUIRE(plan_tested(&fresh.tested, &fresh.on->the_case.problem) && run_call(&fresh) == GEMMLAB_OK);
  REQUIRE(plan_tested(&other.tested, &other.on->the_case.problem));
  gemmlab_plan_destroy(other.tested.plan);
  REQUIRE_CUDA(cudaStreamEndCapture(fresh.tested.stream, &graph));
  REQUIRE_CUDA(cudaGraphInstantiate(&ready, graph, 0));
  REQUIRE_CUDA(cudaGraphLaunch(ready, fresh.tested.stream));
  REQUIRE_CUDA(cudaStreamSynchronize(fresh.tested.stream));
  REQUIRE(cudaGraphExecDestroy(ready) == cudaSuccess && cudaGraphDestroy(graph) == cudaSuccess);
  gemmlab_plan_destroy(fresh.tested.plan);
  return GEMMLAB_OK;
}

static void a_capture_survives_plans(const kernel_under_test *tested, void *context) {
  call own = {.tested = *tested, .on = context};
  expect_replay_right(&own, plan_in_a_capture);
  own.tested.stream = shared_stream;
  expect_replay_right(&own, plan_in_a_capture);
}

static atomic_bool holding;

/* Gives up after two seconds, so that a call that waits for it fails the test and does not hang. */
static void hold(void *unused) {
  (void)unused;
  for (int waited_us = 0; holding && waited_us < 2000000; waited_us += 100)
    usleep(100);
  holding = false;
}

static void nothing_but_freeing_a_workspace_waits(const kernel_under_test *tested, void *context) {
  call fresh = {.tested = *tested, .on = context};
  const gemmlab_problem *problem = &fresh.on->the_case.problem;
  fresh.tested.stream = shared_stream;
  expect_right(verify_inputs(fresh.on->checks, &fresh.tested, INPUTS_UNIFORM, 0), tested,
               problem); /* loads the kernel */
  holding = true;
  REQUIRE_CUDA(cudaLaunchHostFunc(shared_stream, hold, NULL));
  REQUIRE(plan_tested(&fresh.tested, problem) && run_call(&fresh) == GEMMLAB_OK);
  const bool has_workspace = gemmlab_plan_workspace_bytes(fresh.tested.plan) > 0;
  if (!has_workspace)
    gemmlab_plan_destroy(fresh.tested.plan);
  expect(atomic_exchange(&holding, false), tested, problem, "a call waited for the stream");
  REQUIRE_CUDA(cudaStreamSynchronize(shared_stream));
  if (has_workspace)
    gemmlab_plan_destroy(fresh.tested.plan);
}

#define DRIVER(name) ((PFN_##name##_v12040)dlsym(driver, #name))

/* NULL where the driver or the card has no such thing. */
static cudaStream_t stream_of_four_sms(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  CUresult (*create_stream)(CUstream *, CUgreenCtx, unsigned, int) = dlsym(driver, "cuGreenCtxStreamCreate");
  const unsigned ignore_coscheduling = 1;
  CUdevResource all, part;
  CUdevResourceDesc description;
  CUgreenCtx context;
  CUstream stream;
  const bool made =
      create_stream && !DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM) &&
      !DRIVER(cuDevSmResourceSplitByCount)(&part, &(unsigned){1}, &all, NULL, ignore_coscheduling, 4) &&
      !DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1) &&
      !DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM) &&
      !create_stream(&stream, context, CU_STREAM_NON_BLOCKING, 0);
  return made ? stream : NULL;
}

static gemmlab_status run_on_few_sms(void *context) {
  call own = *(call *)context;
  own.tested.stream = small_stream;
  REQUIRE_CUDA(cudaDeviceSynchronize());
  const gemmlab_status status = run_call(&own);
  REQUIRE_CUDA(cudaStreamSynchronize(small_stream));
  return status;
}

static void a_stream_may_have_few_sms(const kernel_under_test *tested, void *context) {
  expect_replay_right(&(call){.tested = *tested, .on = context}, run_on_few_sms);
}

/* No card has room to pack operands of a terabyte, so the test need not fill one that other tests are using.
 */
static void best_takes_a_kernel_that_fits_the_memory(void) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_I32, 1 << 19, 1 << 19, 1 << 19, false, false);
  gemmlab_card card;
  REQUIRE(gemmlab_current_card(&card) == GEMMLAB_OK);
  const gemmlab_choice first = gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &problem, &card);
  kernel_under_test tested = {.strategy = &gemmlab_strategy_best, .variant = GEMMLAB_ANY_VARIANT};
  const gemmlab_status by_name =
      gemmlab_plan_create_with(&tested.plan, first.strategy, first.variant, &problem);
  gemmlab_plan_destroy(tested.plan);
  if (by_name != GEMMLAB_OUT_OF_MEMORY) {
    puts("skipped: a lack of memory, since best needs no large workspace on this card");
    return;
  }
  for (int pending = 0; pending < 2; pending++) {
    if (pending)
      leave_an_error();
    REQUIRE(plan_tested(&tested, &problem));
    expect(cudaGetLastError() == (pending ? cudaErrorInvalidDevice : cudaSuccess), &tested, &problem,
           "it changed the pending error");
    gemmlab_plan_destroy(tested.plan);
  }
}

int main(void) {
  skip_without_gpu();
  best_takes_a_kernel_that_fits_the_memory();
  REQUIRE_CUDA(cudaStreamCreateWithFlags(&shared_stream, cudaStreamNonBlocking));
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    const check_case cases[] = {usual_case(type, 4, 136, 2048), usual_case(type, 264, 264, 64)};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
      with_fixture(EVERY_STRATEGY, cases[i], a_pending_error_stays);
      with_fixture(EVERY_STRATEGY, cases[i], a_run_may_be_the_first_call_of_a_thread);
      with_fixture(OWN_STRATEGIES, cases[i], a_plan_may_be_destroyed_right_after_a_run);
      with_fixture(OWN_STRATEGIES, cases[i], nothing_but_freeing_a_workspace_waits);
    }
    with_fixture(EVERY_STRATEGY, cases[0], a_capture_survives_plans);
  }
  small_stream = stream_of_four_sms();
  if (!small_stream)
    puts("skipped: streams with few SMs, which this driver or card lacks");
  for (gemmlab_type type = 0; small_stream && type < GEMMLAB_TYPE_END; type++) {
    with_fixture(OWN_VARIANTS, usual_case(type, 16, 136, 2048), a_stream_may_have_few_sms);
    with_fixture(OWN_VARIANTS, usual_case(type, 520, 776, 1024), a_stream_may_have_few_sms);
  }
  return conclusion();
}
