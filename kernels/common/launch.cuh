// The one place where kernels are launched.
#pragma once

#include "common/arithmetic.h"
#include "common/prepare_launch.h"
#include "common/status.h"

#include <algorithm>
#include <cuda_runtime.h>

struct Launch {
  dim3 grid, block;
  size_t shared_bytes = 0;
  // Start before the previous kernel has ended. The kernel must call ptx::wait_for_previous_kernel() before
  // it touches global memory. Ignored where the card or the build lacks dependent launch.
  bool dependent = false;
  dim3 cluster = {1, 1, 1};
  // Fail unless all blocks can be resident at once: for blocks that wait for each other.
  bool cooperative = false;
  // A dependent launch hands out blocks while some SMs are still busy, and they would pile up on the others.
  // With this, a block asks for so much shared memory that no SM has room for more than its share.
  bool spread = false;
};

// The block's dynamic shared memory, aligned to 16 bytes.
template <class T> __device__ T *dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return reinterpret_cast<T *>(dynamic_shared_memory);
}

inline size_t shared_bytes_to_ask(const Launch &shape, const gemmlab_card &card) {
  if (!shape.spread || card.code_arch < 90)
    return shape.shared_bytes;
  const int64_t share = ceil_div(int64_t{shape.grid.x} * shape.grid.y * shape.grid.z, card.sm_count);
  return std::max(shape.shared_bytes, std::min(card.shared_per_sm / (share + 1), card.shared_per_block));
}

// GEMMLAB_UNSUPPORTED means that the stream has too few SMs for the cluster. Nothing was launched or
// disturbed, so the caller may try a smaller one. A cluster of two always fits.
template <class... Parameters, class... Arguments>
gemmlab_status launch(void (*kernel)(Parameters...), const Launch &shape, const gemmlab_card &card,
                      cudaStream_t stream, const Arguments &...arguments) {
  cudaLaunchAttribute attributes[3] = {};
  unsigned count = 0;
  if (shape.dependent && card.code_arch >= 90) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.cluster.x * shape.cluster.y * shape.cluster.z > 1) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
  }
  if (shape.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  const cudaLaunchConfig_t config = {shape.grid, shape.block, shared_bytes_to_ask(shape, card),
                                     stream,     attributes,  count};
  GEMMLAB_TRY(gemmlab_prepare_launch(reinterpret_cast<const void *>(kernel), &config, &card));
  return gemmlab_cuda_status(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}
