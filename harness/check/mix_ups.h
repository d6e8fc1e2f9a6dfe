/* The mistakes of batches, groups and epilogues that show in the values of C. */
#pragma once

#include "harness/check/checked_call.h"

typedef enum mix_up_kind {
  MIX_UP_NONE,
  MIX_UP_STRIDE, /* it steps from one item of `matrix` to the next by `used` elements */
  MIX_UP_ITEM,   /* the first wrong row comes from item `used` of `matrix`, or of both inputs for MATRIX_C */
  MIX_UP_NO_BIAS,
  MIX_UP_NO_ACTIVATION,
  MIX_UP_LATE_BIAS, /* it is added after the activation */
} mix_up_kind;

typedef struct mix_up {
  mix_up_kind kind;
  matrix_name matrix;
  int64_t used;
} mix_up;

/* `seen` has wrong elements, and is still in the operands. */
mix_up find_mix_up(const checker *checks, const kernel_under_test *tested, const outcome *seen);
