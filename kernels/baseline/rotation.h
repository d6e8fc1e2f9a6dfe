/* Calls back to back, each on another copy of the operands, so that none finds its operands in L2. The
 * harness times kernels this way, and cuBLASLt's candidates are compared in the same way. */
#pragma once

#include "baseline/stopwatch.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  GEMMLAB_TRAFFIC_OVER_L2 = 4, /* evicts a line for sure: L2 does not evict strictly the oldest */
  GEMMLAB_MOST_COPIES = 256,
};

/* A call that can be made on any of several copies of its operands. */
typedef struct gemmlab_copied_call {
  gemmlab_status (*enqueue)(const void *context, int copy);
  const void *context;
  int copies;
  double copy_bytes; /* that one call touches */
} gemmlab_copied_call;

/* One sample: call i is on copy i % copies. */
typedef struct gemmlab_rotation {
  int calls, copies;
  bool needs_flush; /* its copies do not evict each other, so each is called once, after a flush of L2 */
} gemmlab_rotation;

/* Whether a copy has left L2 by the time that all the others have been used. */
bool gemmlab_copies_evict(int copies, double copy_bytes, size_t l2_bytes);

/* The fewest copies that evict each other, up to GEMMLAB_MOST_COPIES. */
int gemmlab_copies_wanted(double copy_bytes, size_t l2_bytes);

/* A sample of `least_calls` or more, if the copies allow. A slow call uses only some of them. */
gemmlab_rotation gemmlab_rotation_of(const gemmlab_copied_call *call, size_t l2_bytes, double call_us,
                                     int least_calls);

/* As gemmlab_capture. */
gemmlab_status gemmlab_capture_rotation(const gemmlab_copied_call *call, gemmlab_rotation rotation,
                                        cudaStream_t stream, cudaGraphExec_t *graph);

/* Evicts all but persisting lines from L2, by reading GEMMLAB_TRAFFIC_OVER_L2 times its size of zeros. */
gemmlab_status gemmlab_sweep_l2(void *zeros, const gemmlab_card *card, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
