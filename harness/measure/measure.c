#include "harness/measure/measure.h"

#include "harness/base/complain.h"
#include "harness/measure/sampling.h"
#include "harness/measure/worker.h"

#include <math.h>
#include <stdlib.h>

static const benchmark *benchmark_of(const run_state *state) { return state->measurement->benchmark; }

static void guard_all(case_state *all, void (*step)(run_state *)) {
  for (size_t i = 0; i < all->count; i++)
    guard(all, &all->states[i], step);
}

static bool any_running(const case_state *all) {
  for (size_t i = 0; i < all->count; i++)
    if (is_running(&all->states[i]))
      return all->end == MEASURED;
  return false;
}

static void fail_all(case_state *all, const result *failure) {
  for (size_t i = 0; i < all->count; i++)
    if (is_running(&all->states[i]))
      *all->states[i].run.result = *failure;
}

static void admit(run_state *state) {
  const benchmark *benchmark = benchmark_of(state);
  if (benchmark->admit)
    benchmark->admit(benchmark->context, state->measurement->index, state->run.kernel, state->run.result);
}

static void prepare(run_state *state) { state->prepared = benchmark_of(state)->prepare(&state->run); }

static void verify(run_state *state) { benchmark_of(state)->verify(&state->run); }

static gemmlab_status enqueue(const void *context) {
  const run_state *state = context;
  return benchmark_of(state)->call(&state->run);
}

static gemmlab_status enqueue_on_copy(const void *context, int copy) {
  const run_state *state = context;
  return benchmark_of(state)->call_on_copy(&state->run, copy);
}

static gemmlab_status start_by(run_state *state, timing_method method) {
  const gemmlab_call call = {enqueue, state};
  return state->run.rotating ? timer_start_rotating(&state->timer, call, state->copied, method)
                             : timer_start(&state->timer, call, method);
}

/* Tries a graph on the user's code. Returns why it cannot have one, or NULL. */
static const char *try_graph(run_state *state) {
  if (state->terms->no_graph)
    return "cannot be replayed as a graph";
  bool synchronises = false;
  if (!succeeded(state, call_synchronises((gemmlab_call){enqueue, state}, &synchronises)))
    return NULL;
  if (synchronises)
    return "waits for the device";
  state->terms->capturing = true;
  const gemmlab_status status = start_by(state, BY_GRAPH);
  if (status == GEMMLAB_OK)
    timer_replay(&state->timer, false);
  state->terms->capturing = cudaDeviceSynchronize() != cudaSuccess;
  return status == GEMMLAB_OK ? NULL : "allocates, copies from the host or uses another stream";
}

static void start_timer(run_state *state) {
  const kernel *kernel = state->run.kernel;
  const bool times_host = state->measurement->caches & CACHE_BIT(CACHE_WARM) && !state->run.rotating;
  state->timed = !state->terms->untimed && (!kernel->on_host || times_host);
  if (!state->timed)
    return;
  timing_method method = kernel->on_host ? BY_CLOCK : BY_GRAPH;
  if (kernel->foreign && !kernel->on_host) {
    const char *obstacle = try_graph(state);
    if (!obstacle)
      return;
    result_remark(state->run.result, "it %s, so it is timed call by call, host time included", obstacle);
    method = CALL_BY_CALL;
  }
  succeeded(state, start_by(state, method));
}

static bool replay_sample(const replay *replay) {
  run_state *state = replay->context;
  return succeeded(state, timer_replay(&state->timer, false));
}

/* Where cold samples were taken, the direct call is one more of them. */
static bool replay_once(const replay *replay) {
  run_state *state = replay->context;
  double us;
  if (state->mode == CACHE_COLD && !state->run.kernel->on_host)
    return succeeded(state, timer_sample(&state->timer, CACHE_COLD, &us)) &&
           succeeded(state, gemmlab_cuda_status(cudaDeviceSynchronize(), "repeating a cold call"));
  return succeeded(state, timer_replay(&state->timer, true));
}

/* A graph misses work on other streams, and keeps pointers to host memory that may be gone. If the graph
 * fails again while a direct call passes, the fault is the method's. */
static bool only_graph_fails(run_state *state, const replay *sample, const replay *once) {
  if (!state->run.kernel->foreign || state->timer.method != BY_GRAPH)
    return false;
  result scratch = {0};
  kernel_run second = state->run;
  second.result = &scratch;
  return benchmark_of(state)->recheck(&second, once) && !benchmark_of(state)->recheck(&second, sample);
}

/* The timed graph of a kernel that returns its result leaves nothing to judge, so the same calls are captured
 * again, each followed by the copy. */
static bool begin_rechecking(run_state *state) {
  state->run.rechecking = true;
  if (!state->run.kernel->may_return_result || state->timer.method != BY_GRAPH)
    return true;
  timer_stop(&state->timer);
  return succeeded(state, start_by(state, BY_GRAPH));
}

/* The direct call comes last: a graph would hide a kernel that stops working after some number of calls. */
static void recheck(run_state *state) {
  if (!state->timed || !begin_rechecking(state))
    return;
  const benchmark *benchmark = benchmark_of(state);
  const replay sample = {state->timer.calls, replay_sample, state, state->timer.rotation.copies};
  const replay once = {1, replay_once, state, 0};
  state->run.graphed = state->timer.method == BY_GRAPH;
  const bool replays_sample = state->run.rotating || (state->run.graphed && !benchmark->calls_change_state);
  if (replays_sample && !benchmark->recheck(&state->run, &sample)) {
    if (only_graph_fails(state, &sample, &once)) {
      state->terms->no_graph = true;
      state->run.result->status = ROW_OK;
    }
    return;
  }
  if (benchmark->recheck(&state->run, &once) && benchmark->examine)
    benchmark->examine(&state->run);
}

static bool has_gpu_kernel(const case_state *all) {
  for (size_t i = 0; i < all->count; i++)
    if (is_running(&all->states[i]) && !all->states[i].run.kernel->on_host)
      return true;
  return false;
}

static bool make_copies(case_state *all, void *shared, result *failure) {
  gemmlab_copied_call copied = {.enqueue = enqueue_on_copy};
  if (has_gpu_kernel(all) && !all->measurement->benchmark->make_copies(shared, &copied, failure))
    return false;
  for (size_t i = 0; i < all->count; i++) {
    all->states[i].copied = copied;
    all->states[i].copied.context = &all->states[i];
  }
  return true;
}

static void time_all(case_state *all, void *shared, unsigned caches) {
  const benchmark *benchmark = all->measurement->benchmark;
  const bool rotating = caches == CACHE_BIT(CACHE_ROTATING);
  result failure = {.error = NAN};
  if ((benchmark->stage && !benchmark->stage(shared, &failure)) ||
      (rotating && !make_copies(all, shared, &failure))) {
    fail_all(all, &failure);
    return;
  }
  guard_all(all, start_timer);
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (caches & CACHE_BIT(mode))
      sample_all(all, mode);
  guard_all(all, recheck);
  if (rotating && all->end != MEASURE_ELSEWHERE)
    benchmark->free_copies(shared);
}

static void release(run_state *state) {
  if (!state->prepared)
    return;
  worker_suspect(state->number, state->measurement->timeout_s);
  timer_stop(&state->timer);
  benchmark_of(state)->release(&state->run);
  state->prepared = false;
  worker_acquit();
}

/* Plans and checks every kernel, and times the plans in `caches`. */
static void run_plans(case_state *all, void *shared, unsigned caches) {
  for (size_t i = 0; i < all->count; i++) {
    run_state *state = &all->states[i];
    state->run.shared = shared;
    state->run.rotating = caches == CACHE_BIT(CACHE_ROTATING);
    state->run.rechecking = false;
    guard(all, state, prepare);
    guard(all, state, verify);
    if (all->end == MEASURED && (caches == 0 || !is_running(state)))
      release(state);
  }
  if (caches != 0 && any_running(all))
    time_all(all, shared, caches);
  for (size_t i = 0; i < all->count && all->end != MEASURE_ELSEWHERE; i++)
    release(&all->states[i]);
}

/* The rotating mode has plans of its own, since a baseline tunes itself for it. It goes first, since cold
 * samples can leave launches slower. */
static void run_opened(case_state *all, void *shared) {
  const unsigned rotating = all->measurement->caches & CACHE_BIT(CACHE_ROTATING);
  const unsigned others = all->measurement->caches & ~rotating;
  if (rotating)
    run_plans(all, shared, rotating);
  if (others || !rotating)
    run_plans(all, shared, others);
  if (all->end != MEASURE_ELSEWHERE)
    all->measurement->benchmark->close(shared);
}

measurement_end measure_case(const measurement *measurement) {
  const benchmark *benchmark = measurement->benchmark;
  case_state all = {.measurement = measurement, .count = benchmark->kernel_count};
  all.states = must_have(calloc(all.count, sizeof *all.states));
  for (size_t i = 0; i < all.count; i++) {
    const kernel *kernel = &benchmark->kernels[i];
    all.states[i] = (run_state){.measurement = measurement,
                                .number = (int)i,
                                .run = {.kernel = kernel,
                                        .stream = kernel->on_host ? NULL : cudaStreamPerThread,
                                        .result = &measurement->results[i]},
                                .terms = &measurement->terms[i]};
  }
  guard_all(&all, admit);
  if (any_running(&all)) {
    result failure = {.error = NAN};
    void *shared = benchmark->open(benchmark->context, measurement->index, measurement->machine, &failure);
    if (shared)
      run_opened(&all, shared);
    else
      fail_all(&all, &failure);
  }
  free(all.states);
  return all.end;
}
