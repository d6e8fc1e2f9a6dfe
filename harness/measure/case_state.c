#include "harness/measure/case_state.h"

#include "harness/measure/worker.h"

/* For planning a built-in strategy, which may have to load a large library first. */
#define LOADING_GRACE_S 60.0

bool succeeded(run_state *state, gemmlab_status status) {
  return status == GEMMLAB_OK ||
         result_fail(state->run.result, ROW_CRASHED, "while it was being timed, %s", gemmlab_last_error());
}

static void look_for_fault(case_state *all, run_state *state) {
  result *result = state->run.result;
  const cudaError_t fault = cudaDeviceSynchronize(), refusal = cudaGetLastError();
  if (fault != cudaSuccess) {
    if (!result_is_fault(result))
      result_fail(result, ROW_CRASHED, "the GPU stopped it: %s", cudaGetErrorString(fault));
    all->end = MEASURE_ELSEWHERE;
  } else if (refusal != cudaSuccess && result_is_fault(result)) {
    result_remark(result, "a CUDA call failed: %s", cudaGetErrorString(refusal));
  }
}

void guard(case_state *all, run_state *state, void (*step)(run_state *)) {
  if (all->end != MEASURED || !is_running(state))
    return;
  const kernel *kernel = state->run.kernel;
  const double grace_s = state->prepared || kernel->foreign ? 0 : LOADING_GRACE_S;
  const bool had_no_graph = state->terms->no_graph;
  worker_suspect(state->number, all->measurement->timeout_s + grace_s);
  step(state);
  if (!kernel->on_host)
    look_for_fault(all, state);
  worker_acquit();
  if (all->end == MEASURED && state->terms->no_graph != had_no_graph)
    all->end = MEASURE_AGAIN;
}
