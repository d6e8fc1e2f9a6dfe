/* The C++ that is compiled around a user's file, so that C can learn its functions' types and call them. */
#pragma once

#include "harness/plugin/request.h"

/* The file name under which the compiler reports the adapter's lines. */
#define ADAPTER_NAME "gemmlab's call"

typedef struct adapted_function {
  const char *type; /* mangled */
  void *address;    /* NULL if the file has no such function */
  void (*call)(void *address, void **arguments);
} adapted_function;

/* Exported as gemmlab_adapt. Describes the requested entry, or else gemm_f32 and the others, by type. */
typedef void adapt_function(adapted_function *functions);

typedef struct launch_sizes {
  long long grid[3], block[3], shared_bytes;
} launch_sizes;

/* Exported as gemmlab_launch_sizes. */
typedef void sizes_function(long long m, long long n, long long k, launch_sizes *sizes);

/* What goes before the user's text, out of reach of its macros. */
extern const char adapter_prologue[];

/* What goes after it, and so sees its templates, constants and macros. The caller frees it. */
char *adapter_epilogue(const entry_request *entry);
