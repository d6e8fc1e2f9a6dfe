#include "harness/measure/measure.h"

#include "harness/base/clock.h"
#include "harness/base/complain.h"
#include "harness/measure/monitor.h"
#include "harness/measure/timer.h"
#include "harness/measure/worker.h"

#include <math.h>
#include <stdlib.h>

#define WARM_UP_S 0.01
/* For planning a built-in strategy, which may have to load a large library first. */
#define LOADING_GRACE_S 60.0

typedef struct run_state {
  const measurement *measurement;
  int number;
  kernel_run run;
  terms *terms;
  timer timer;
  bool prepared, timed;
  cache_mode mode; /* being sampled */
  double samples[MOST_SAMPLES], spent_s;
} run_state;

typedef struct case_state {
  const measurement *measurement;
  run_state *states;
  size_t count;
  measurement_end end;
} case_state;

static const benchmark *benchmark_of(const run_state *state) { return state->measurement->benchmark; }

static bool is_running(const run_state *state) { return state->run.result->status == ROW_OK; }

static bool succeeded(run_state *state, gemmlab_status status) {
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

/* Every step that runs a kernel's code goes through here, so that a crash or a hang is blamed on it. */
static void guard(case_state *all, run_state *state, void (*step)(struct run_state *)) {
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

/* Tries a graph on the user's code. Returns why it cannot have one, or NULL. */
static const char *try_graph(run_state *state, gemmlab_call call) {
  if (state->terms->no_graph)
    return "cannot be replayed as a graph";
  bool synchronises = false;
  if (!succeeded(state, call_synchronises(call, &synchronises)))
    return NULL;
  if (synchronises)
    return "waits for the device";
  state->terms->capturing = true;
  const gemmlab_status status = timer_start(&state->timer, call, BY_GRAPH);
  if (status == GEMMLAB_OK)
    timer_replay(&state->timer, false);
  state->terms->capturing = cudaDeviceSynchronize() != cudaSuccess;
  return status == GEMMLAB_OK ? NULL : "allocates, copies from the host or uses another stream";
}

static void start_timer(run_state *state) {
  const kernel *kernel = state->run.kernel;
  const gemmlab_call call = {enqueue, state};
  state->timed =
      !state->terms->untimed && (!kernel->on_host || state->measurement->caches & CACHE_BIT(CACHE_WARM));
  if (!state->timed)
    return;
  timing_method method = kernel->on_host ? BY_CLOCK : BY_GRAPH;
  if (kernel->foreign && !kernel->on_host) {
    const char *obstacle = try_graph(state, call);
    if (!obstacle)
      return;
    result_remark(state->run.result, "it %s, so it is timed call by call, host time included", obstacle);
    method = CALL_BY_CALL;
  }
  succeeded(state, timer_start(&state->timer, call, method));
}

static bool takes_samples(const run_state *state) {
  return is_running(state) && state->timed && (state->mode == CACHE_WARM || state->timer.method != BY_CLOCK);
}

static void rehearse(run_state *state) {
  double us;
  succeeded(state, timer_sample(&state->timer, state->mode, &us));
}

static void note_clock(timing *timing) {
  const clock_reading clock = monitor_read();
  if (timing->clock_mhz == 0 || clock.mhz < timing->clock_mhz)
    timing->clock_mhz = clock.mhz;
  timing->throttled_samples += clock.throttle_bits != 0;
  timing->throttle_bits |= clock.throttle_bits;
}

static void take_sample(run_state *state) {
  timing *timing = &state->run.result->timings[state->mode];
  const int taken = timing->us.samples;
  const double start_s = monotonic_s();
  if (!succeeded(state, timer_sample(&state->timer, state->mode, &state->samples[taken])))
    return;
  state->spent_s += monotonic_s() - start_s;
  timing->us = summarise(state->samples, taken + 1);
  if (state->timer.method != BY_CLOCK)
    note_clock(timing);
}

static bool needs_rehearsal(const run_state *state) {
  return takes_samples(state) && !timer_is_slow(&state->timer);
}

static bool needs_sample(const run_state *state) {
  return takes_samples(state) &&
         !has_enough_samples(&state->run.result->timings[state->mode].us, state->spent_s);
}

/* Runs `step` for each GPU kernel, or each CPU kernel, that needs it. Each round starts with another kernel,
 * so that none is favoured by its place. Returns whether any ran. */
static bool run_round(case_state *all, size_t round, bool on_host, bool (*needs)(const run_state *),
                      void (*step)(run_state *)) {
  bool any = false;
  for (size_t i = 0; i < all->count; i++) {
    run_state *state = &all->states[(round + i) % all->count];
    if (state->run.kernel->on_host == on_host && needs(state)) {
      guard(all, state, step);
      any = true;
    }
  }
  return any && all->end == MEASURED;
}

/* No built-in strategy marks lines of L2 as persisting, but a user's kernel may, on the shared operands. */
static bool has_foreign_code(const case_state *all) {
  for (size_t i = 0; i < all->count; i++)
    if (all->states[i].run.kernel->foreign && all->states[i].prepared)
      return true;
  return false;
}

/* The host's kernels are timed apart, since the card would idle and lose its clock while they run. */
static void sample_all(case_state *all, cache_mode mode, bool on_host) {
  for (size_t i = 0; i < all->count; i++) {
    all->states[i].mode = mode;
    all->states[i].spent_s = 0;
    all->states[i].timer.resets_persisting = has_foreign_code(all);
  }
  const double warm_at_s = monotonic_s() + (mode == CACHE_WARM && !on_host ? WARM_UP_S : 0);
  while (run_round(all, 0, on_host, needs_rehearsal, rehearse) && monotonic_s() < warm_at_s)
    ;
  for (size_t round = 0; run_round(all, round, on_host, needs_sample, take_sample); round++)
    ;
}

static bool replay_sample(const replay *replay) {
  run_state *state = replay->context;
  return succeeded(state, timer_replay(&state->timer, false));
}

static bool replay_once(const replay *replay) {
  run_state *state = replay->context;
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

/* The direct call comes last: a graph would hide a kernel that stops working after some number of calls. */
static void recheck(run_state *state) {
  if (!state->timed)
    return;
  const benchmark *benchmark = benchmark_of(state);
  const replay sample = {state->timer.calls, replay_sample, state}, once = {1, replay_once, state};
  state->run.graphed = state->timer.method == BY_GRAPH;
  const bool has_graph = state->run.graphed && !benchmark->calls_change_state;
  if (has_graph && !benchmark->recheck(&state->run, &sample)) {
    if (only_graph_fails(state, &sample, &once)) {
      state->terms->no_graph = true;
      state->run.result->status = ROW_OK;
    }
    return;
  }
  if (benchmark->recheck(&state->run, &once) && benchmark->examine)
    benchmark->examine(&state->run);
}

static void time_all(case_state *all, void *shared) {
  const measurement *measurement = all->measurement;
  result failure = {.error = NAN};
  if (measurement->benchmark->stage && !measurement->benchmark->stage(shared, &failure)) {
    fail_all(all, &failure);
    return;
  }
  guard_all(all, start_timer);
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (measurement->caches & CACHE_BIT(mode)) {
      sample_all(all, mode, false);
      sample_all(all, mode, true);
    }
  guard_all(all, recheck);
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

static void run_opened(case_state *all, void *shared) {
  for (size_t i = 0; i < all->count; i++) {
    run_state *state = &all->states[i];
    state->run.shared = shared;
    guard(all, state, prepare);
    guard(all, state, verify);
    if (all->end == MEASURED && (all->measurement->caches == 0 || !is_running(state)))
      release(state);
  }
  if (all->measurement->caches != 0 && any_running(all))
    time_all(all, shared);
  if (all->end == MEASURE_ELSEWHERE)
    return;
  for (size_t i = 0; i < all->count; i++)
    release(&all->states[i]);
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
