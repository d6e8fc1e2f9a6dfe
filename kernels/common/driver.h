#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* A function of the driver as CUDA 12.0 has it, or NULL. It is found at run time, since the library must load
 * where there is no driver to link with. */
void *gemmlab_driver_function(const char *name);

#ifdef __cplusplus
}
#endif
