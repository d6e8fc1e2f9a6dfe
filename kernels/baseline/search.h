/* Finds the fastest of several ways to compute one product, by timing them on operands made for the purpose.
 * Each is timed as it comes, and then the fastest few, the finalists, again in turns. */
#pragma once

#include "common/status.h"

typedef struct gemmlab_search {
  const gemmlab_problem *problem;
  size_t workspace_bytes;
  bool rotating; /* compare them on operands that come from memory (see rotation.h), not from L2 */
  int candidates;
  gemmlab_status (*enqueue)(const void *context, int candidate, const gemmlab_operands *operands,
                            void *workspace, cudaStream_t stream);
  const void *context;
  /* The rest are optional. Before a candidate is timed; false passes it over. */
  bool (*prepare)(const void *context, int candidate);
  /* After its first timing, and again if it is a finalist. */
  void (*timed)(const void *context, int candidate, double us, bool is_final);
  /* Once a prepared candidate will not run again. */
  void (*release)(const void *context, int candidate);
} gemmlab_search;

/* Passes over a candidate that fails. With no room for the operands, the first counts as the fastest. */
gemmlab_status gemmlab_find_fastest(const gemmlab_search *search, int *fastest);
