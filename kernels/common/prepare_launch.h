#pragma once

#include "gemmlab.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Allows the kernel its shared memory, and checks that its cluster fits the stream. */
gemmlab_status gemmlab_prepare_launch(const void *kernel, const cudaLaunchConfig_t *config,
                                      const gemmlab_card *card);

#ifdef __cplusplus
}
#endif
