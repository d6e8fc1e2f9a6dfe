/* Times calls back to back, as a graph, so that the host's cost of launching them is left out. */
#pragma once

#include "common/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Enqueues one call on the stream that is being timed. */
typedef struct gemmlab_call {
  gemmlab_status (*enqueue)(const void *context);
  const void *context;
} gemmlab_call;

/* Captures `calls` calls. Fails if a call synchronises, allocates, copies from pageable memory or leaves
 * nothing on `stream`. */
gemmlab_status gemmlab_capture(gemmlab_call call, int calls, cudaStream_t stream, cudaGraphExec_t *graph);

/* Waits for `stop`. */
gemmlab_status gemmlab_elapsed_us(cudaEvent_t start, cudaEvent_t stop, double *us);

/* Microseconds for one replay. With `lead_in`, an untimed replay just before it warms the caches and keeps
 * the card busy while the host enqueues. */
gemmlab_status gemmlab_replay_us(cudaGraphExec_t graph, bool lead_in, cudaStream_t stream, double *us);

/* How many calls of this length make a short sample. */
int gemmlab_quick_calls(double call_us);

/* Microseconds a warm call, to a few percent, from about a millisecond of calls. */
gemmlab_status gemmlab_quick_us(gemmlab_call call, cudaStream_t stream, double *us);

#ifdef __cplusplus
}
#endif
