/* The sweeps of test_data.h over buffers on the GPU. Both only enqueue. */
#pragma once

#include "harness/check/test_data.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_DEVICE_TALLIES = 1024 };

gemmlab_status fill_on_device(const test_data *data, gemmlab_stream stream);

/* Writes *count tallies to device memory, for the host to merge. */
gemmlab_status judge_on_device(const test_data *data, tally *tallies, int *count, gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
