#include "common/scales.h"

void gemmlab_scale_counts(const gemmlab_problem *problem, size_t *of_a, size_t *of_b) {
  *of_a = (size_t)gemmlab_scales_of_a(problem).count;
  *of_b = (size_t)gemmlab_scales_of_b(problem).count;
}
