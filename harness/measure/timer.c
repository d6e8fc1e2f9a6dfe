#include "harness/measure/timer.h"

#include "harness/base/clock.h"
#include "harness/measure/monitor.h"
#include "harness/measure/stream_control.h"

#include <math.h>

/* A sample is long enough to make the cost of starting it small, and no longer. */
#define SAMPLE_US 500.0
#define SLOW_CALL_US 2000.0
/* What two events around a lone call add to its time, at most. */
#define EVENT_PAIR_US 3.0
#define SLOWED_LAUNCH 1.12
#define SHORTEST_CALL_US 0.01
enum { MOST_CALLS = 256 };

static cudaEvent_t start, stop;

static gemmlab_status create_events(void) {
  if (!start)
    GEMMLAB_TRY_CUDA(cudaEventCreate(&start));
  if (!stop)
    GEMMLAB_TRY_CUDA(cudaEventCreate(&stop));
  return GEMMLAB_OK;
}

static gemmlab_status enqueue_between_events(gemmlab_call call) {
  GEMMLAB_TRY_CUDA(cudaEventRecord(start, cudaStreamPerThread));
  GEMMLAB_TRY(call.enqueue(call.context));
  GEMMLAB_TRY_CUDA(cudaEventRecord(stop, cudaStreamPerThread));
  return GEMMLAB_OK;
}

/* On an idle stream the first event would fire at once, and the time would include the host's launching. */
static gemmlab_status held_call_us(gemmlab_call call, bool *held, double *us) {
  GEMMLAB_TRY(create_events());
  GEMMLAB_TRY(hold_stream(cudaStreamPerThread));
  const gemmlab_status enqueued = enqueue_between_events(call);
  *held = release_stream();
  GEMMLAB_TRY(enqueued);
  return gemmlab_elapsed_us(start, stop, us);
}

/* A rotating timer's lone calls are on the original operands. */
static gemmlab_status enqueue_nth(const timer *timer, int index, bool lone) {
  return lone || timer->rotation.copies == 0
             ? timer->call.enqueue(timer->call.context)
             : timer->copied.enqueue(timer->copied.context, index % timer->rotation.copies);
}

static gemmlab_status call_by_call_us(const timer *timer, bool lone, double *us) {
  GEMMLAB_TRY(create_events());
  GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  GEMMLAB_TRY_CUDA(cudaEventRecord(start, cudaStreamPerThread));
  for (int i = 0; i < (lone ? 1 : timer->calls); i++) {
    GEMMLAB_TRY(enqueue_nth(timer, i, lone));
    GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  }
  GEMMLAB_TRY_CUDA(cudaEventRecord(stop, cudaStreamPerThread));
  return gemmlab_elapsed_us(start, stop, us);
}

static gemmlab_status host_calls_us(gemmlab_call call, int calls, double *us) {
  const double start_s = monotonic_s();
  for (int i = 0; i < calls; i++)
    GEMMLAB_TRY(call.enqueue(call.context));
  *us = 1e6 * (monotonic_s() - start_s);
  return GEMMLAB_OK;
}

/* The calls of a sample, or a lone one, made without a graph. */
static gemmlab_status direct_calls_us(const timer *timer, bool lone, double *us) {
  return timer->method == BY_CLOCK ? host_calls_us(timer->call, lone ? 1 : timer->calls, us)
                                   : call_by_call_us(timer, lone, us);
}

static gemmlab_status lone_call_us(const timer *timer, double *us) {
  bool held;
  return timer->method == BY_GRAPH ? held_call_us(timer->call, &held, us) : direct_calls_us(timer, true, us);
}

static gemmlab_status size_sample(timer *timer, gemmlab_call call, timing_method method) {
  *timer = (struct timer){.call = call, .method = method};
  double lone_us, again_us = INFINITY;
  GEMMLAB_TRY(lone_call_us(timer, &lone_us));
  if (lone_us < SLOW_CALL_US) /* the first may have found the caches cold */
    GEMMLAB_TRY(lone_call_us(timer, &again_us));
  timer->call_us = fmax(fmin(lone_us, again_us) - (method == BY_GRAPH ? EVENT_PAIR_US : 0), SHORTEST_CALL_US);
  timer->calls = (int)fmin(ceil(SAMPLE_US / timer->call_us), MOST_CALLS);
  return GEMMLAB_OK;
}

gemmlab_status timer_start(timer *timer, gemmlab_call call, timing_method method) {
  GEMMLAB_TRY(size_sample(timer, call, method));
  return method == BY_GRAPH ? gemmlab_capture(call, timer->calls, cudaStreamPerThread, &timer->graph)
                            : GEMMLAB_OK;
}

gemmlab_status timer_start_rotating(timer *timer, gemmlab_call call, gemmlab_copied_call copied,
                                    timing_method method) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  GEMMLAB_TRY(size_sample(timer, call, method));
  timer->copied = copied;
  timer->rotation = gemmlab_rotation_of(&copied, card.l2_bytes, timer->call_us, timer->calls);
  timer->calls = timer->rotation.calls;
  return method == BY_GRAPH
             ? gemmlab_capture_rotation(&copied, timer->rotation, cudaStreamPerThread, &timer->graph)
             : GEMMLAB_OK;
}

void timer_stop(timer *timer) {
  if (timer->graph)
    cudaGraphExecDestroy(timer->graph);
  timer->graph = NULL;
}

bool timer_is_slow(const timer *timer) { return timer->call_us >= SLOW_CALL_US; }

static gemmlab_status warm_sample_us(const timer *timer, double *us) {
  /* Another kernel ran last, so an untimed run first warms the caches again. */
  const bool lead_in = !timer_is_slow(timer);
  if (timer->method == BY_GRAPH)
    return gemmlab_replay_us(timer->graph, lead_in, cudaStreamPerThread, us);
  if (lead_in)
    GEMMLAB_TRY(direct_calls_us(timer, true, us));
  return direct_calls_us(timer, false, us);
}

static gemmlab_status rotating_sample_us(const timer *timer, double *us) {
  /* The lead-in keeps the card busy while the host enqueues, and leaves L2 as a lap of this kernel does.
   * Without one, the last kernel may have ended on this one's first copy. */
  const bool lead_in = timer->method == BY_GRAPH && timer->calls * timer->call_us < SLOW_CALL_US;
  if (lead_in)
    GEMMLAB_TRY_CUDA(cudaGraphLaunch(timer->graph, cudaStreamPerThread));
  if (!lead_in || timer->rotation.needs_flush)
    GEMMLAB_TRY(flush_l2(false, cudaStreamPerThread));
  return timer->method == BY_GRAPH ? gemmlab_replay_us(timer->graph, false, cudaStreamPerThread, us)
                                   : direct_calls_us(timer, false, us);
}

gemmlab_status timer_sample(const timer *timer, cache_mode mode, double *us) {
  if (mode == CACHE_COLD) {
    GEMMLAB_TRY(flush_l2(timer->resets_persisting, cudaStreamPerThread));
    return lone_call_us(timer, us);
  }
  GEMMLAB_TRY(mode == CACHE_WARM ? warm_sample_us(timer, us) : rotating_sample_us(timer, us));
  *us /= timer->calls;
  return GEMMLAB_OK;
}

gemmlab_status timer_replay(const timer *timer, bool once) {
  double us;
  if (once || timer->method != BY_GRAPH)
    return direct_calls_us(timer, once, &us);
  GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  GEMMLAB_TRY_CUDA(cudaGraphLaunch(timer->graph, cudaStreamPerThread));
  return gemmlab_cuda_status(cudaDeviceSynchronize(), "replaying the timed calls");
}

gemmlab_status call_synchronises(gemmlab_call call, bool *synchronises) {
  enum { ATTEMPTS = 3 }; /* a host that is busy elsewhere can outlast one hold too */
  bool held = false;
  double us;
  for (int i = 0; i < ATTEMPTS && !held; i++)
    GEMMLAB_TRY(held_call_us(call, &held, &us));
  *synchronises = !held;
  return GEMMLAB_OK;
}

static gemmlab_status enqueue_nothing(const void *dependent) {
  return launch_nothing(*(const bool *)dependent, cudaStreamPerThread);
}

/* The least of a few samples; 0 on failure. */
static double empty_kernel_us(bool dependent, cache_mode mode) {
  timer timer;
  if (timer_start(&timer, (gemmlab_call){enqueue_nothing, &dependent}, BY_GRAPH) != GEMMLAB_OK)
    return 0;
  double samples[FEWEST_FOR_INTERVAL] = {0};
  for (int i = 0; i < FEWEST_FOR_INTERVAL; i++)
    timer_sample(&timer, mode, &samples[i]);
  timer_stop(&timer);
  return summarise(samples, FEWEST_FOR_INTERVAL).low;
}

double launch_floor_us(cache_mode mode) {
  static double floor_us[CACHE_MODE_COUNT];
  if (mode == CACHE_ROTATING) /* an empty kernel has no operands */
    mode = CACHE_WARM;
  if (floor_us[mode] == 0)
    floor_us[mode] = empty_kernel_us(true, mode);
  return floor_us[mode];
}

bool launches_have_slowed(void) {
  static double least_us = INFINITY;
  const double us = empty_kernel_us(false, CACHE_WARM);
  least_us = us > 0 ? fmin(least_us, us) : least_us;
  return us > SLOWED_LAUNCH * least_us && monitor_read().throttle_bits == 0;
}
