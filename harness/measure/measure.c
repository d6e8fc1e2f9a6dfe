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

typedef struct runner {
  const measurement *measurement;
  int number;
  trial trial;
  terms *terms;
  timer timer;
  bool prepared, timed;
  cache_mode mode; /* being sampled */
  double samples[MOST_SAMPLES], spent_s;
} runner;

typedef struct race {
  const measurement *measurement;
  runner *runners;
  size_t count;
  measurement_end end;
} race;

static const benchmark *benchmark_of(const runner *runner) { return runner->measurement->benchmark; }

static bool is_running(const runner *runner) { return runner->trial.result->status == ROW_OK; }

static bool succeeded(runner *runner, gemmlab_status status) {
  return status == GEMMLAB_OK ||
         result_fail(runner->trial.result, ROW_CRASHED, "while it was being timed, %s", gemmlab_last_error());
}

static void look_for_fault(race *race, runner *runner) {
  result *result = runner->trial.result;
  const cudaError_t fault = cudaDeviceSynchronize(), refusal = cudaGetLastError();
  if (fault != cudaSuccess) {
    if (!result_is_fault(result))
      result_fail(result, ROW_CRASHED, "the GPU stopped it: %s", cudaGetErrorString(fault));
    race->end = MEASURE_ELSEWHERE;
  } else if (refusal != cudaSuccess && result_is_fault(result)) {
    result_remark(result, "a CUDA call failed: %s", cudaGetErrorString(refusal));
  }
}

/* Every step that runs a contender's code goes through here, so that a crash or a hang has one culprit. */
static void attempt(race *race, runner *runner, void (*step)(struct runner *)) {
  if (race->end != MEASURED || !is_running(runner))
    return;
  const contender *contender = runner->trial.contender;
  const double grace_s = runner->prepared || contender->foreign ? 0 : LOADING_GRACE_S;
  const bool had_no_graph = runner->terms->no_graph;
  worker_suspect(runner->number, race->measurement->timeout_s + grace_s);
  step(runner);
  if (!contender->on_host)
    look_for_fault(race, runner);
  worker_acquit();
  if (race->end == MEASURED && runner->terms->no_graph != had_no_graph)
    race->end = MEASURE_AGAIN;
}

static void attempt_all(race *race, void (*step)(runner *)) {
  for (size_t i = 0; i < race->count; i++)
    attempt(race, &race->runners[i], step);
}

static bool any_running(const race *race) {
  for (size_t i = 0; i < race->count; i++)
    if (is_running(&race->runners[i]))
      return race->end == MEASURED;
  return false;
}

static void fail_all(race *race, const result *failure) {
  for (size_t i = 0; i < race->count; i++)
    if (is_running(&race->runners[i]))
      *race->runners[i].trial.result = *failure;
}

static void admit(runner *runner) {
  const benchmark *benchmark = benchmark_of(runner);
  if (benchmark->admit)
    benchmark->admit(benchmark->context, runner->measurement->index, runner->trial.contender,
                     runner->trial.result);
}

static void prepare(runner *runner) { runner->prepared = benchmark_of(runner)->prepare(&runner->trial); }

static void verify(runner *runner) { benchmark_of(runner)->verify(&runner->trial); }

static gemmlab_status enqueue(const void *context) {
  const runner *runner = context;
  return benchmark_of(runner)->call(&runner->trial);
}

/* Tries a graph on the user's code. Returns why it cannot have one, or NULL. */
static const char *try_graph(runner *runner, gemmlab_call call) {
  if (runner->terms->no_graph)
    return "cannot be replayed as a graph";
  bool synchronises = false;
  if (!succeeded(runner, call_synchronises(call, &synchronises)))
    return NULL;
  if (synchronises)
    return "waits for the device";
  runner->terms->capturing = true;
  const gemmlab_status status = timer_start(&runner->timer, call, BY_GRAPH);
  if (status == GEMMLAB_OK)
    timer_replay(&runner->timer, false);
  runner->terms->capturing = cudaDeviceSynchronize() != cudaSuccess;
  return status == GEMMLAB_OK ? NULL : "allocates, copies from the host or uses another stream";
}

static void start_timer(runner *runner) {
  const contender *contender = runner->trial.contender;
  const gemmlab_call call = {enqueue, runner};
  runner->timed =
      !runner->terms->untimed && (!contender->on_host || runner->measurement->caches & CACHE_BIT(CACHE_WARM));
  if (!runner->timed)
    return;
  timing_method method = contender->on_host ? BY_CLOCK : BY_GRAPH;
  if (contender->foreign && !contender->on_host) {
    const char *obstacle = try_graph(runner, call);
    if (!obstacle)
      return;
    result_remark(runner->trial.result, "it %s, so it is timed call by call, host time included", obstacle);
    method = CALL_BY_CALL;
  }
  succeeded(runner, timer_start(&runner->timer, call, method));
}

static bool takes_samples(const runner *runner) {
  return is_running(runner) && runner->timed &&
         (runner->mode == CACHE_WARM || runner->timer.method != BY_CLOCK);
}

static void rehearse(runner *runner) {
  double us;
  succeeded(runner, timer_sample(&runner->timer, runner->mode, &us));
}

static void note_clock(timing *timing) {
  const clock_reading clock = monitor_read();
  if (timing->clock_mhz == 0 || clock.mhz < timing->clock_mhz)
    timing->clock_mhz = clock.mhz;
  timing->throttled_samples += clock.throttle_bits != 0;
  timing->throttle_bits |= clock.throttle_bits;
}

static void take_sample(runner *runner) {
  timing *timing = &runner->trial.result->timings[runner->mode];
  const int taken = timing->us.samples;
  const double start_s = monotonic_s();
  if (!succeeded(runner, timer_sample(&runner->timer, runner->mode, &runner->samples[taken])))
    return;
  runner->spent_s += monotonic_s() - start_s;
  timing->us = summarise(runner->samples, taken + 1);
  if (runner->timer.method != BY_CLOCK)
    note_clock(timing);
}

static bool needs_rehearsal(const runner *runner) {
  return takes_samples(runner) && !timer_is_slow(&runner->timer);
}

static bool needs_sample(const runner *runner) {
  return takes_samples(runner) &&
         !has_enough_samples(&runner->trial.result->timings[runner->mode].us, runner->spent_s);
}

/* One turn for each runner on one side of the bus that needs it. Each round starts with another runner, so
 * that none is favoured by its place. Returns whether any ran. */
static bool run_round(race *race, size_t round, bool on_host, bool (*needs)(const runner *),
                      void (*step)(runner *)) {
  bool any = false;
  for (size_t i = 0; i < race->count; i++) {
    runner *runner = &race->runners[(round + i) % race->count];
    if (runner->trial.contender->on_host == on_host && needs(runner)) {
      attempt(race, runner, step);
      any = true;
    }
  }
  return any && race->end == MEASURED;
}

/* No built-in strategy marks lines of L2 as persisting, but a user's kernel may, on operands that all share.
 */
static bool has_foreign_code(const race *race) {
  for (size_t i = 0; i < race->count; i++)
    if (race->runners[i].trial.contender->foreign && race->runners[i].prepared)
      return true;
  return false;
}

/* The host's contenders race apart, since the card would idle and lose its clock while they run. */
static void sample_all(race *race, cache_mode mode, bool on_host) {
  for (size_t i = 0; i < race->count; i++) {
    race->runners[i].mode = mode;
    race->runners[i].spent_s = 0;
    race->runners[i].timer.resets_persisting = has_foreign_code(race);
  }
  const double warm_at_s = monotonic_s() + (mode == CACHE_WARM && !on_host ? WARM_UP_S : 0);
  while (run_round(race, 0, on_host, needs_rehearsal, rehearse) && monotonic_s() < warm_at_s)
    ;
  for (size_t round = 0; run_round(race, round, on_host, needs_sample, take_sample); round++)
    ;
}

static bool replay_sample(const replay *replay) {
  runner *runner = replay->context;
  return succeeded(runner, timer_replay(&runner->timer, false));
}

static bool replay_once(const replay *replay) {
  runner *runner = replay->context;
  return succeeded(runner, timer_replay(&runner->timer, true));
}

/* A graph misses work on other streams, and keeps pointers to host memory that may be gone. If the graph
 * fails again while a direct call passes, the fault is the method's. */
static bool only_graph_fails(runner *runner, const replay *sample, const replay *once) {
  if (!runner->trial.contender->foreign || runner->timer.method != BY_GRAPH)
    return false;
  result scratch = {0};
  trial second = runner->trial;
  second.result = &scratch;
  return benchmark_of(runner)->recheck(&second, once) && !benchmark_of(runner)->recheck(&second, sample);
}

/* The direct call comes last: a graph would hide a kernel that stops working after some number of calls. */
static void recheck(runner *runner) {
  if (!runner->timed)
    return;
  const benchmark *benchmark = benchmark_of(runner);
  const replay sample = {runner->timer.calls, replay_sample, runner}, once = {1, replay_once, runner};
  runner->trial.graphed = runner->timer.method == BY_GRAPH;
  const bool has_graph = runner->trial.graphed && !benchmark->calls_change_state;
  if (has_graph && !benchmark->recheck(&runner->trial, &sample)) {
    if (only_graph_fails(runner, &sample, &once)) {
      runner->terms->no_graph = true;
      runner->trial.result->status = ROW_OK;
    }
    return;
  }
  if (benchmark->recheck(&runner->trial, &once) && benchmark->examine)
    benchmark->examine(&runner->trial);
}

static void time_all(race *race, void *shared) {
  const measurement *measurement = race->measurement;
  result failure = {.error = NAN};
  if (measurement->benchmark->stage && !measurement->benchmark->stage(shared, &failure)) {
    fail_all(race, &failure);
    return;
  }
  attempt_all(race, start_timer);
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (measurement->caches & CACHE_BIT(mode)) {
      sample_all(race, mode, false);
      sample_all(race, mode, true);
    }
  attempt_all(race, recheck);
}

static void release(runner *runner) {
  if (!runner->prepared)
    return;
  worker_suspect(runner->number, runner->measurement->timeout_s);
  timer_stop(&runner->timer);
  benchmark_of(runner)->release(&runner->trial);
  runner->prepared = false;
  worker_acquit();
}

static void run_opened(race *race, void *shared) {
  for (size_t i = 0; i < race->count; i++) {
    runner *runner = &race->runners[i];
    runner->trial.shared = shared;
    attempt(race, runner, prepare);
    attempt(race, runner, verify);
    if (race->end == MEASURED && (race->measurement->caches == 0 || !is_running(runner)))
      release(runner);
  }
  if (race->measurement->caches != 0 && any_running(race))
    time_all(race, shared);
  if (race->end == MEASURE_ELSEWHERE)
    return;
  for (size_t i = 0; i < race->count; i++)
    release(&race->runners[i]);
  race->measurement->benchmark->close(shared);
}

measurement_end measure_case(const measurement *measurement) {
  const benchmark *benchmark = measurement->benchmark;
  race race = {.measurement = measurement, .count = benchmark->contender_count};
  race.runners = must_have(calloc(race.count, sizeof *race.runners));
  for (size_t i = 0; i < race.count; i++) {
    const contender *contender = &benchmark->contenders[i];
    race.runners[i] = (runner){.measurement = measurement,
                               .number = (int)i,
                               .trial = {.contender = contender,
                                         .stream = contender->on_host ? NULL : cudaStreamPerThread,
                                         .result = &measurement->results[i]},
                               .terms = &measurement->terms[i]};
  }
  attempt_all(&race, admit);
  if (any_running(&race)) {
    result failure = {.error = NAN};
    void *shared = benchmark->open(benchmark->context, measurement->index, measurement->machine, &failure);
    if (shared)
      run_opened(&race, shared);
    else
      fail_all(&race, &failure);
  }
  free(race.runners);
  return race.end;
}
