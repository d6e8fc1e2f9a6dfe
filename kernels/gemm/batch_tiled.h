#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* batch_tiled's tensor-core kernel for any alignment, for another strategy's job whose pointers do not suit
 * it. It needs sm_80, a K of at most 2^30, and fewer than 2^31 tiles of 64 x 64. */
gemmlab_status gemmlab_run_on_small_tensor_tiles(const gemmlab_job *job, const gemmlab_operands *operands,
                                                 gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
