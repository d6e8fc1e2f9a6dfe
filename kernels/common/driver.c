#include "common/driver.h"

#include <cuda_runtime_api.h>
#include <stddef.h>

void *gemmlab_driver_function(const char *name) {
  void *function = NULL;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, NULL);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault, NULL);
#endif
  return function;
}
