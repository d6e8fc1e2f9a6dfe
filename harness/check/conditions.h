/* The conditions that a call can be checked under. A kernel is timed cold, back to back and with old answers
 * in C, so it is checked in all of those ways too. With none, the caches are warm, the stream is idle, and C
 * and shared memory hold NaN. */
#pragma once

#include "harness/check/test_data.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum condition {
  RUBBISH_IN_C = 1 << 0, /* finite values, where beta is 0 */
  COLD_CACHES = 1 << 1,
  /* Behind a kernel that lets its dependents start at once, and writes A, B and C much later. */
  BEHIND_WRITER = 1 << 2,
  /* Straight after another call, which writes to a spare C so that it cannot do this one's work. */
  BACK_TO_BACK = 1 << 3,

  /* For diagnoses. */
  ZEROS_IN_C = 1 << 4,
  ZEROS_IN_SHARED_MEMORY = 1 << 5,
  WRITER_RELEASES_LATE = 1 << 6, /* with BEHIND_WRITER: it is an ordinary kernel */
} condition;

/* False on the emulator, where a call that only changes the timing would show nothing new. */
extern const bool calls_can_overlap;

/* Enqueues what must run just before the call, on operands that are already filled. It may hold the stream,
 * so that the call follows with no gap: conditions_end comes next, even if this or the call fails. */
gemmlab_status conditions_begin(const test_data *data, unsigned conditions, gemmlab_stream stream);
void conditions_end(void);

#ifdef __cplusplus
}
#endif
