/* Takes one sample of one kernel, by the method that suits it. GPU work goes on cudaStreamPerThread. */
#pragma once

#include "baseline/rotation.h"
#include "harness/measure/result.h"

typedef enum timing_method {
  BY_GRAPH,     /* the device's time alone */
  CALL_BY_CALL, /* waiting for the whole device after each call: right for any code, host time included */
  BY_CLOCK,     /* on the host */
} timing_method;

typedef struct timer {
  gemmlab_call call;
  timing_method method;
  int calls;      /* in a warm or rotating sample */
  double call_us; /* roughly */
  cudaGraphExec_t graph;
  gemmlab_copied_call copied; /* these two are zero unless it rotates */
  gemmlab_rotation rotation;
  bool resets_persisting; /* before each cold sample; false after timer_start */
} timer;

/* Finds how many calls make a sample, and captures them if the method is BY_GRAPH. */
gemmlab_status timer_start(timer *timer, gemmlab_call call, timing_method method);

/* The same for a timer that takes rotating samples only. `call` is the same call on the original operands. */
gemmlab_status timer_start_rotating(timer *timer, gemmlab_call call, gemmlab_copied_call copied,
                                    timing_method method);

void timer_stop(timer *timer);

/* Microseconds a call. */
gemmlab_status timer_sample(const timer *timer, cache_mode mode, double *us);

/* Makes the calls of a warm or rotating sample, or with `once` one direct call, and waits for the whole
 * device. */
gemmlab_status timer_replay(const timer *timer, bool once);

/* Whether a call takes so long that warming up for it would only waste time. */
bool timer_is_slow(const timer *timer);

/* Whether `call` waits for the device before it returns. */
gemmlab_status call_synchronises(gemmlab_call call, bool *synchronises);

/* The time of a kernel that does nothing, measured once in a process; 0 if that fails. */
double launch_floor_us(cache_mode mode);

/* Whether a launch costs more than it did earlier in this process. Once a few dozen operations have gone
 * through a second hardware queue, the driver adds a fraction of a microsecond to every launch, for good. */
bool launches_have_slowed(void);
