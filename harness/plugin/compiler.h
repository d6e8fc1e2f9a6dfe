/* Compiles a user's .cu file into a shared library. */
#pragma once

#include "harness/base/complain.h"

#include <stdio.h>

typedef struct kernel_resources {
  char name[96];
  long registers, shared_bytes, spill_bytes; /* static shared memory only */
} kernel_resources;

typedef struct compilation {
  int library; /* an open file that no folder lists, so that nothing is left behind */
  kernel_resources *kernels;
  size_t kernel_count;
} compilation;

/* `arch` is the compute capability times ten. nvcc's own messages go to standard error. */
exit_status compile_kernel_file(const char *path, int arch, char *const *flags, size_t flag_count,
                                compilation *compiled);

/* Takes from one line of nvcc's output what it says of a kernel's resources. Returns false for a line that is
 * about something else, and that the user should see. */
bool read_resource_line(const char *line, compilation *compiled);
