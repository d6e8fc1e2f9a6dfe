/* Awkward batches and groups for the batch_ strategies, on a card or on the emulator. The values are small
 * whole numbers, so sums are exact. Each operand has an allocation of just its size, with NaN in its gaps. */
#pragma once

#include "gemmlab.h"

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
  bool bad_ends; /* some run backwards, lie below 0, or lie past m */
} batch_case;

extern const batch_case batch_cases[];
extern const size_t batch_case_count;

typedef struct batch_check batch_check;

/* Features that the type cannot have are left out. */
batch_check *batch_check_create(const batch_case *the_case, gemmlab_type type);
void batch_check_destroy(batch_check *check);
const gemmlab_problem *batch_check_problem(const batch_check *check);

/* Runs the plan and judges all of C's memory. NULL if it is right, and else a sentence. */
const char *batch_check_run(batch_check *check, gemmlab_plan *plan);

#ifdef __cplusplus
}
#endif
