#include "baseline/rotation.h"

#include "common/arithmetic.h"

#include <math.h>

/* One call on each copy should take no longer, or a slow kernel would need seconds for its samples. */
#define LONGEST_LAP_US 4000.0

bool gemmlab_copies_evict(int copies, double copy_bytes, size_t l2_bytes) {
  return (copies - 1) * copy_bytes >= GEMMLAB_TRAFFIC_OVER_L2 * (double)l2_bytes;
}

int gemmlab_copies_wanted(double copy_bytes, size_t l2_bytes) {
  return (int)fmin(1 + ceil(GEMMLAB_TRAFFIC_OVER_L2 * (double)l2_bytes / copy_bytes), GEMMLAB_MOST_COPIES);
}

gemmlab_rotation gemmlab_rotation_of(const gemmlab_copied_call *call, size_t l2_bytes, double call_us,
                                     int least_calls) {
  const int copies = (int)fmin(call->copies, fmax(2, LONGEST_LAP_US / call_us));
  if (!gemmlab_copies_evict(copies, call->copy_bytes, l2_bytes))
    return (gemmlab_rotation){.calls = copies, .copies = copies, .needs_flush = true};
  /* Whole laps, so that one replay follows another without a copy coming round early. */
  return (gemmlab_rotation){.calls = (int)round_up(least_calls, copies), .copies = copies};
}

typedef struct cursor {
  const gemmlab_copied_call *call;
  int copies, *calls_made;
} cursor;

static gemmlab_status enqueue_next(const void *context) {
  const cursor *at = context;
  return at->call->enqueue(at->call->context, (*at->calls_made)++ % at->copies);
}

gemmlab_status gemmlab_capture_rotation(const gemmlab_copied_call *call, gemmlab_rotation rotation,
                                        cudaStream_t stream, cudaGraphExec_t *graph) {
  int calls_made = 0;
  const cursor at = {call, rotation.copies, &calls_made};
  return gemmlab_capture((gemmlab_call){enqueue_next, &at}, rotation.calls, stream, graph);
}
