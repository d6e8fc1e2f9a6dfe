#include "common/code_arch.h"

#include "common/status.h"

static __global__ void probe() {}

gemmlab_status gemmlab_code_arch(int *code_arch) {
  cudaFuncAttributes attributes;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaFuncGetAttributes(&attributes, probe),
                                  "loading gemmlab's kernels (was it built for this card's ARCH?)"));
  *code_arch = attributes.ptxVersion;
  return GEMMLAB_OK;
}
