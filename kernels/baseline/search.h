/* Finds the fastest of several ways to compute one product, by timing them on operands made for the purpose.
 */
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
  /* Optional: before a candidate is timed, where false passes it over; and after it has been. */
  bool (*prepare)(const void *context, int candidate);
  void (*timed)(const void *context, int candidate, double us);
} gemmlab_search;

/* Passes over a candidate that fails. With no room for the operands, the first counts as the fastest. */
gemmlab_status gemmlab_find_fastest(const gemmlab_search *search, int *fastest);
