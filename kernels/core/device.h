/* What plans ask of the CUDA runtime, done so that the caller's captures and pending errors are left alone.
 */
#pragma once

#include "gemmlab.h"

/* Between these two, this thread may allocate and free while a stream is being captured. With `needed` false,
 * neither starts CUDA. */
int gemmlab_relax_capture(bool needed);
void gemmlab_restore_capture(int mode);

/* The memory is zero when this returns. On failure *memory is NULL. */
gemmlab_status gemmlab_allocate_zeroed(void **memory, size_t bytes);

/* Waits for the device first. NULL is allowed. */
void gemmlab_free_on_device(void *memory);

/* The runtime gives a new thread its context at the first call that needs one, but the driver and cuBLAS do
 * not. */
void gemmlab_bind_context(gemmlab_stream stream);
