/* Which kernel to call the fastest in a case. A pure function. */
#pragma once

#include <stddef.h>

typedef struct timed_kernel {
  const char *name;
  const char *choice; /* the strategy and variant that did the work; may be "" */
  double us;          /* NAN if it has no time */
} timed_kernel;

/* The index of the fastest, or `count` if none has a time. `best` and `best_fma` run other strategies'
 * kernels, and noise alone orders rows with the same choice. Of those, `best` is named first and `best_fma`
 * last. */
size_t find_winner(const timed_kernel *kernels, size_t count);
