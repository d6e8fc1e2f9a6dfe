/* A captured copy from ordinary host memory keeps the address, not the bytes, and is slow to replay. This
 * gives such a copy a source of its own in pinned memory. */
#pragma once

#include "common/status.h"

/* A list of sources, which starts as NULL. */
typedef struct gemmlab_pinned gemmlab_pinned;

/* For the copy that was captured last on `stream`, or just before its last kernel. Its source must still be
 * there. Does nothing if there is no such copy, or no capture. */
gemmlab_status gemmlab_pin_last_copy(gemmlab_pinned **list, cudaStream_t stream);

/* No graph may use them afterwards. */
void gemmlab_free_pinned(gemmlab_pinned *list);
