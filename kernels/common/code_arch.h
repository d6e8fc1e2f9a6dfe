#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The __CUDA_ARCH__ / 10 of the code that the driver picks for the current device. A build for sm_80 runs on
 * Hopper too, but holds none of Hopper's instructions. */
gemmlab_status gemmlab_code_arch(int *code_arch);

#ifdef __cplusplus
}
#endif
