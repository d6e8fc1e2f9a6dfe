/* The shapes, layouts and inputs that `gemmlab check` tries. */
#pragma once

#include "harness/check/layouts.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Start from {0}, and free `items`. The cases have seed 0. */
typedef struct case_list {
  check_case *items;
  size_t count;
} case_list;

/* Shapes that break kernels, in a spread of layouts; and products with nothing to multiply. */
void add_hard_shapes(case_list *list, gemmlab_type type);

/* A very long sum, and shapes past the limits of a grid and of 32-bit indices. They take up to 17 GB. */
void add_huge_shapes(case_list *list, gemmlab_type type);

/* One class of inputs on shapes that reach small, skinny, split-K and tensor-core kernels. */
void add_hard_inputs(case_list *list, gemmlab_type type, input_class inputs);

/* One class on sums of 4096 and 65536 terms. With `huge`, also the longer one on so many tiles that no kernel
 * shortens it by split-K. */
void add_long_sums(case_list *list, gemmlab_type type, input_class inputs, bool huge);

/* A few batches, groups, epilogues and outputs, as far as the type has them. */
void add_hard_features(case_list *list, gemmlab_type type);

/* Fits the list's 8-bit cases to what fast kernels take: B is transposed, and a plain layout gets aligned
 * rows. With `every_scaling`, the cases also take the scalings and outputs in turn, and the plain ones every
 * scaling. */
void adapt_8_bit_cases(case_list *list, bool every_scaling);

void add_every_layout(case_list *list, gemmlab_type type, int64_t m, int64_t n, int64_t k, features extras);

void add_case(case_list *list, check_case the_case);

#ifdef __cplusplus
}
#endif
