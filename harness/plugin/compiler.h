/* Compiles a user's .cu file into a shared library. */
#pragma once

#include "harness/base/complain.h"
#include "harness/plugin/request.h"

#include <stdio.h>

enum { KERNEL_NAME_BYTES = 256 };

typedef struct kernel_resources {
  char name[KERNEL_NAME_BYTES];
  bool may_multiply;                         /* it has three pointers or more */
  long registers, shared_bytes, spill_bytes; /* static shared memory only */
} kernel_resources;

typedef struct compilation {
  int library; /* an open file that no folder lists, so that nothing is left behind */
  kernel_resources *kernels;
  size_t kernel_count;
  bool only_entry_fails; /* the first error is in calling the file, not in the file */
} compilation;

/* nvcc's own messages go to standard error. */
exit_status compile_kernel_file(const plugin_request *request, compilation *compiled);

/* Template arguments are not compared; nor are namespaces, if `in_any_namespace`. */
bool kernel_is_named(const kernel_resources *kernel, const char *name, bool in_any_namespace);

/* A C++ name or type as people write it; other text stays as it is. The caller frees it. */
char *demangled(const char *name);

/* Takes from one line of nvcc's output what it says of a kernel's resources. Returns false for a line that is
 * about something else, and that the user should see. */
bool read_resource_line(const char *line, compilation *compiled);
