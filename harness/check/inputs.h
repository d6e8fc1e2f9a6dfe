/* The classes of values that A and B can hold. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum input_class {
  INPUTS_UNIFORM, /* first, so that it is what a zeroed struct means */
  INPUTS_INTEGERS,
  INPUTS_FEW_TERMS,
  INPUTS_NEAR_TF32,
  INPUTS_POSITIVE, /* the hard classes start here */
  INPUTS_WIDE,
  INPUTS_WIDE_A,
  INPUTS_WIDE_B,
  INPUTS_SCALED_LINES,
  INPUTS_SCALED_K,
  INPUTS_TILTED_K,
  INPUTS_SCALED_BLOCKS,
  INPUTS_HUGE_MEETS_ZERO,
  INPUTS_RARE_SPIKES,
  INPUTS_ONE_HOT,
  INPUTS_SWAMPED,
  INPUTS_LARGE_LAST,
  INPUTS_SPLIT_TIES,
  INPUTS_SUBNORMAL,
  INPUTS_UNDERFLOW,
  INPUTS_LARGEST,
  INPUTS_NOT_FINITE,
  INPUT_CLASS_COUNT,
} input_class;

/* The name that --inputs takes, and one line on what the class holds. */
const char *input_class_name(input_class inputs);
const char *input_class_idea(input_class inputs);

/* Whether the class exists for the type: most need f32's range. */
bool input_class_suits(input_class inputs, gemmlab_type type);

/* Hard classes make a right kernel's error grow with K, so they have a limit of their own. */
static inline bool input_class_is_hard(input_class inputs) { return inputs >= INPUTS_POSITIVE; }

#ifdef __cplusplus
}
#endif
