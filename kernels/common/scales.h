/* Where the scales of 8-bit inputs lie: one formula for every gemmlab_scaling. */
#pragma once

#include "common/arithmetic.h"
#include "common/problem.h"

/* The side of a block that shares a scale. It is also the most of K that a tensor core may sum in e4m3. */
#define GEMMLAB_SCALE_BLOCK 128

/* A step is 0 where the scales do not change that way. */
typedef struct gemmlab_scale_layout {
  int64_t matrix_step, line_step, k_step;
  int line_shift; /* 2^line_shift rows of op(A), or columns of op(B), share a scale */
  int64_t count;  /* of floats in all, padding included */
} gemmlab_scale_layout;

/* `matrix` is the item or, for B, the group. `k_block` counts in GEMMLAB_SCALE_BLOCK. */
GEMMLAB_CONSTEXPR int64_t gemmlab_scale_index(gemmlab_scale_layout layout, int64_t matrix, int64_t line,
                                              int64_t k_block) {
  return matrix * layout.matrix_step + (line >> layout.line_shift) * layout.line_step +
         k_block * layout.k_step;
}

static inline gemmlab_scale_layout gemmlab_scales_of(const gemmlab_problem *problem, bool of_b) {
  const int64_t k_blocks = ceil_div(problem->k, GEMMLAB_SCALE_BLOCK);
  gemmlab_scale_layout layout = {0, 0, 0, 0, 0};
  switch (gemmlab_scaling_of(problem)) {
  case GEMMLAB_SCALING_DEFAULT:
    return layout;
  case GEMMLAB_SCALING_TENSOR:
    layout.count = 1;
    return layout;
  case GEMMLAB_SCALING_ROW:
    layout.line_step = 1;
    layout.count = of_b ? problem->n : problem->m;
    break;
  case GEMMLAB_SCALING_BLOCK:
    layout.line_shift = of_b ? __builtin_ctz(GEMMLAB_SCALE_BLOCK) : 0;
    layout.line_step = of_b ? round_up(k_blocks, 4) : 1;
    layout.k_step = of_b ? 1 : round_up(problem->m, 4);
    layout.count =
        of_b ? ceil_div(problem->n, GEMMLAB_SCALE_BLOCK) * layout.line_step : k_blocks * layout.k_step;
    break;
  }
  const int64_t matrices = of_b ? gemmlab_b_count(problem) : gemmlab_item_count(problem);
  if (matrices > 1 && (of_b ? problem->stride_b : problem->stride_a) != 0) {
    layout.matrix_step = layout.count;
    layout.count *= matrices;
  }
  return layout;
}

static inline gemmlab_scale_layout gemmlab_scales_of_a(const gemmlab_problem *problem) {
  return gemmlab_scales_of(problem, false);
}

static inline gemmlab_scale_layout gemmlab_scales_of_b(const gemmlab_problem *problem) {
  return gemmlab_scales_of(problem, true);
}
