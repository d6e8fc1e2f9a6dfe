#include "dropin/call.h"

#include "dropin/gain.h"
#include "dropin/plan_cache.h"
#include "dropin/real_cublas.h"
#include "dropin/settings.h"
#include "dropin/workspace.h"

enum { COMPARED_CALLS = 3 }; /* of each shape. The first also loads the kernels, so its times say little */

static _Thread_local bool is_passing_on;

bool is_open_to_us(const void *caller) { return !is_passing_on && !settings()->off && !is_in_cublas(caller); }

call_fate judge_problem(const gemmlab_problem *problem) {
  if (problem->m < 0 || problem->n < 0 || problem->k < 0 || problem->batch < 0)
    return PASSED_INVALID;
  if (problem->m == 0 || problem->n == 0 || problem->k == 0 || problem->batch == 0 || problem->alpha == 0)
    return PASSED_EMPTY;
  return settings()->take_all || problem_may_gain(problem) ? TAKEN : PASSED_NO_GAIN;
}

/* A run that fails at a launch may have written a part of C. cuBLAS can start again only if it does not read
 * C; else the program must hear of it. */
static call_fate fate_of_run(call *call, gemmlab_status status) {
  if (status == GEMMLAB_OK)
    return TAKEN;
  if (status == GEMMLAB_INVALID_ARGUMENT)
    return PASSED_INVALID;
  if (call->product.problem.beta != 0)
    call->status = CUBLAS_STATUS_EXECUTION_FAILED;
  return PASSED_FAILURE;
}

static call_fate run_plan(call *call, cached_plan *cached, int device) {
  const product *product = &call->product;
  gemmlab_operands operands = product->operands;
  operands.scalars = &(gemmlab_scalars){product->problem.alpha, product->problem.beta};
  operands.workspace_bytes = gemmlab_plan_workspace_bytes(cached->plan);
  workspace borrowed = {0};
  if (operands.workspace_bytes > 0) {
    borrowed = borrow_workspace(operands.workspace_bytes, device, product->stream);
    if (!(operands.workspace = borrowed.memory))
      return PASSED_NO_ROOM;
  }
  if (settings()->compare && cached->comparisons < COMPARED_CALLS) {
    both_ways_start(&call->both, product);
    cached->comparisons += call->both.record != NULL;
  }
  const call_fate fate = fate_of_run(call, gemmlab_plan_run(cached->plan, &operands, product->stream));
  if (call->both.record && !(fate == TAKEN && both_ways_switch(&call->both, product)))
    both_ways_finish(&call->both, product, false);
  return_workspace(borrowed, product->stream);
  return fate;
}

static call_fate plan_and_run(call *call) {
  const product *product = &call->product;
  int device;
  if (cudaGetDevice(&device) != cudaSuccess)
    return PASSED_NO_CARD;
  if (!product->operands.a || !product->operands.b || !product->operands.c)
    return PASSED_INVALID;
  cached_plan *cached = plan_for(&product->problem, device);
  return !cached ? PASSED_FAILURE : cached->plan ? run_plan(call, cached, device) : cached->fate;
}

/* In any other mode, allocating or waiting could end a capture, even one of another thread. */
#define WITH_RELAXED_CAPTURE(statement)                                                                      \
  do {                                                                                                       \
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;                                          \
    if (cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess) {                                         \
      statement;                                                                                             \
      cudaThreadExchangeStreamCaptureMode(&mode);                                                            \
    }                                                                                                        \
  } while (0)

bool serve(call *call, call_fate fate) {
  if (fate == TAKEN) {
    fate = PASSED_NO_CARD;
    WITH_RELAXED_CAPTURE(fate = plan_and_run(call));
  }
  report_call(fate, &call->product.problem);
  is_passing_on = call->status == CUBLAS_STATUS_SUCCESS && (fate != TAKEN || call->both.record);
  return !is_passing_on;
}

cublasStatus_t after_cublas(call *call, cublasStatus_t status) {
  is_passing_on = false;
  if (call->both.record)
    WITH_RELAXED_CAPTURE(both_ways_finish(&call->both, &call->product, status == CUBLAS_STATUS_SUCCESS));
  return status;
}
