/* The cost model of the mma.sync kernels. */
#pragma once

#include "mma/schedule.h"

/* One variant, applied to one problem on one card. */
typedef struct gemmlab_mma_grid {
  const gemmlab_mma_kernel *kernel; /* NULL if the variant does not suit them */
  gemmlab_mma_split split;
  int64_t blocks;
  size_t shared_bytes;
} gemmlab_mma_grid;

/* Microseconds for the kernel alone, without gemmlab_split_k_reduce. */
double gemmlab_mma_cost_us(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                           const gemmlab_problem *problem, const gemmlab_card *card);
