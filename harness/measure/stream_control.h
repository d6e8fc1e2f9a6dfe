/* Kernels that prepare the stream and the caches for a timed call. */
#pragma once

#include "common/status.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Leaves nothing of any earlier work in L2, unless it was marked as persisting and is not reset. After a few
 * resets, every launch in the process is slower. */
gemmlab_status flush_l2(bool reset_persisting, cudaStream_t stream);

/* Holds the stream back until release_stream, so that the host can enqueue at leisure. Since the host may be
 * waiting for the stream, the hold gives up after a few milliseconds. */
gemmlab_status hold_stream(cudaStream_t stream);

/* Returns false if the hold had given up already. */
bool release_stream(void);

gemmlab_status launch_nothing(bool dependent, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
