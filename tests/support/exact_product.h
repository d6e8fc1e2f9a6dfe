/* A product of small whole numbers with any of the features, whose sums are exact in every arithmetic, also
 * with its scales. It shares no code with the library's loops and passes, and works on the host, the emulator
 * and the GPU. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { MOST_EXACT_GROUPS = 64 };

typedef struct exact_product {
  gemmlab_problem problem;
  int32_t ends[MOST_EXACT_GROUPS];
  bool on_host;
  gemmlab_operands operands;
  /* On the host. */
  void *old_c, *bias;
  double *sums; /* laid out like C; NAN where no run may write */
} exact_product;

/* Rows and items lie `padding` elements further apart than they need. alpha is 1/8, or 1 for a C of i32. */
gemmlab_problem padded_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a, bool trans_b,
                               int64_t padding);

/* `ends` is NULL without groups. */
exact_product exact_create(const gemmlab_problem *problem, const int32_t *ends, bool on_host);
void exact_destroy(exact_product *product);

/* Puts C back, runs the plan on `operands`, and judges all of C and its gaps. NULL if it is right; else why
 * not, until the next call. A baseline may round twice and approximate the activation. */
const char *exact_mistake(const exact_product *product, gemmlab_plan *plan, bool is_baseline,
                          gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
