#include "common/status.h"

static __global__ void probe() {}

// The __CUDA_ARCH__ / 10 of the code that the driver picks for the current device. A build for sm_80 runs on
// Hopper too, but holds none of Hopper's instructions.
extern "C" gemmlab_status gemmlab_code_arch(int *code_arch) {
  cudaFuncAttributes attributes;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaFuncGetAttributes(&attributes, probe),
                                  "loading gemmlab's kernels (was it built for this card's ARCH?)"));
  *code_arch = attributes.ptxVersion;
  return GEMMLAB_OK;
}
