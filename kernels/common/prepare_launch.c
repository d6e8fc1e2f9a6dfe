#include "common/prepare_launch.h"

#include "common/driver.h"
#include "common/status.h"

#include <cudaTypedefs.h>
#include <pthread.h>

enum { SHARED_WITHOUT_ASKING = 48 << 10, CLUSTER_THAT_ALWAYS_FITS = 2 };

static PFN_cuKernelSetAttribute_v12000 set_attribute;

static void find_setter(void) {
  set_attribute = (PFN_cuKernelSetAttribute_v12000)gemmlab_driver_function("cuKernelSetAttribute");
}

/* Through the driver, since cudaFuncSetAttribute clears an error that the caller has pending. The limit is
 * global, and one thread must not lower it under another, so it is always all that there is. A kernel that
 * asks for this much can have no static shared memory. */
static gemmlab_status allow_shared_memory(const void *function, const gemmlab_card *card) {
  static pthread_once_t searched = PTHREAD_ONCE_INIT;
  pthread_once(&searched, find_setter);
  cudaKernel_t kernel;
  int device;
  GEMMLAB_TRY_CUDA(cudaGetKernel(&kernel, function));
  GEMMLAB_TRY_CUDA(cudaGetDevice(&device));
  const CUresult result = set_attribute ? set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                        (int)card->shared_per_block, kernel, device)
                                        : CUDA_ERROR_NOT_FOUND;
  return result == CUDA_SUCCESS
             ? GEMMLAB_OK
             : gemmlab_fail(GEMMLAB_CUDA_ERROR, "cuKernelSetAttribute: error %d", (int)result);
}

static unsigned cluster_size(const cudaLaunchConfig_t *config) {
  for (const cudaLaunchAttribute *at = config->attrs; at < config->attrs + config->numAttrs; at++)
    if (at->id == cudaLaunchAttributeClusterDimension)
      return at->val.clusterDim.x * at->val.clusterDim.y * at->val.clusterDim.z;
  return 1;
}

gemmlab_status gemmlab_prepare_launch(const void *kernel, const cudaLaunchConfig_t *config,
                                      const gemmlab_card *card) {
  if (config->dynamicSmemBytes >= SHARED_WITHOUT_ASKING)
    GEMMLAB_TRY(allow_shared_memory(kernel, card));
  /* A stream of a green context may have just a few SMs. A launch that failed would leave an error behind. */
  int clusters = 1;
  if (cluster_size(config) > CLUSTER_THAT_ALWAYS_FITS)
    GEMMLAB_TRY_CUDA(cudaOccupancyMaxActiveClusters(&clusters, kernel, config));
  return clusters > 0
             ? GEMMLAB_OK
             : gemmlab_fail(GEMMLAB_UNSUPPORTED, "this stream has no room for a cluster of %u blocks",
                            cluster_size(config));
}
