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
  INPUTS_GAUSSIAN, /* the ordinary classes start here */
  INPUTS_RELU,
  INPUTS_GELU,
  INPUTS_SOFTMAX_4,
  INPUTS_SOFTMAX_10,
  INPUTS_SOFTMAX_CAUSAL,
  INPUTS_CROSS_ENTROPY,
  INPUTS_LOGNORMAL,
  INPUTS_SIGNED_LOGNORMAL,
  INPUTS_SPARSE,
  INPUTS_ONE_HOT_ROWS,
  INPUTS_TRIANGULAR,
  INPUTS_ORTHOGONAL,
  INPUTS_INVERSE,
  INPUTS_RBF,
  INPUTS_RBF_SQUARED,
  INPUTS_MIXED_UNITS,
  INPUTS_WEIGHT_GRADIENT,
  INPUT_CLASS_COUNT,
} input_class;

typedef uint64_t input_set;
#define INPUT_BIT(inputs) (UINT64_C(1) << (inputs))
/* Built to break kernels that split f32 into narrower parts. */
#define HARD_INPUTS (INPUT_BIT(INPUTS_GAUSSIAN) - INPUT_BIT(INPUTS_POSITIVE))
/* The data that programs really have. */
#define ORDINARY_INPUTS (INPUT_BIT(INPUT_CLASS_COUNT) - INPUT_BIT(INPUTS_GAUSSIAN))

/* The classes in a list of names, which may include "hard" and "ordinary"; else a usage error. */
input_set parse_input_set(const char *text);

/* The name that --inputs takes, and one line on what the class holds. */
const char *input_class_name(input_class inputs);
const char *input_class_idea(input_class inputs);

/* Whether the class exists for the type: most need f32's range. */
bool input_class_suits(input_class inputs, gemmlab_type type);

static inline bool input_class_is_hard(input_class inputs) { return HARD_INPUTS & INPUT_BIT(inputs); }

static inline bool input_class_is_ordinary(input_class inputs) { return ORDINARY_INPUTS & INPUT_BIT(inputs); }

/* The hard and the ordinary classes. On them a right kernel's error grows with K, so they have a wider limit.
 */
static inline bool input_class_is_uneven(input_class inputs) { return inputs >= INPUTS_POSITIVE; }

#ifdef __cplusplus
}
#endif
