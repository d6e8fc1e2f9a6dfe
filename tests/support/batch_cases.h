/* Awkward batches and groups for the batch_ strategies, on a card or on the emulator. */
#pragma once

#include "tests/support/exact_product.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum item_layout {
  ITEMS_DENSE,
  ITEMS_SHARE_A,
  ITEMS_SHARE_B,
  ITEMS_INTERLEAVED, /* side by side in the rows of one matrix, as attention's heads are */
} item_layout;

typedef struct batch_case {
  int64_t batch, groups, m, n, k;
  const char *trans;
  item_layout layout;
  int padding, gap, offset; /* in elements: after each row, after each item, and before the first */
  bool beta, bias, f32_out;
  gemmlab_activation activation;
  gemmlab_scaling scaling; /* these two are for 8-bit inputs */
  gemmlab_out_type out_type;
  bool bad_ends; /* some run backwards, lie below 0, or lie past m */
} batch_case;

extern const batch_case batch_cases[];
extern const size_t batch_case_count;

/* Features that the type cannot have are left out. */
exact_product batch_case_create(const batch_case *the_case, gemmlab_type type);
void batch_case_destroy(const batch_case *the_case, exact_product *product);

#ifdef __cplusplus
}
#endif
