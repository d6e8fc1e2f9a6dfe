#include "harness/check/inputs.h"

#define F32 GEMMLAB_TYPE_BIT(GEMMLAB_F32)
#define FLOATS (GEMMLAB_ALL_TYPES & ~GEMMLAB_TYPE_BIT(GEMMLAB_I32))

static const struct {
  const char *name;
  unsigned types;
  const char *idea;
} classes[INPUT_CLASS_COUNT] = {
    [INPUTS_UNIFORM] = {"uniform", GEMMLAB_ALL_TYPES, "uniform in [-1, 1), or the whole range of i32"},
    [INPUTS_INTEGERS] = {"integers", GEMMLAB_ALL_TYPES, "small integers, whose sums are exact"},
    [INPUTS_FEW_TERMS] = {"few_terms", FLOATS, "uniform, with about 64 products in a sum that are not zero"},
    [INPUTS_NEAR_TF32] = {"near_tf32", GEMMLAB_TYPE_BIT(GEMMLAB_TF32), "one f32 step below a tf32 value"},
    [INPUTS_POSITIVE] = {"positive", F32, "uniform in [0, 1), so that nothing cancels"},
    [INPUTS_WIDE] = {"wide", F32, "exponents from -60 to 45 in every line of A and B"},
    [INPUTS_WIDE_A] = {"wide_a", F32, "exponents over the whole f32 range in every row of A"},
    [INPUTS_WIDE_B] = {"wide_b", F32, "exponents over the whole f32 range in every column of B"},
    [INPUTS_SCALED_LINES] = {"scaled_lines", F32, "each row of A and column of B at a scale of its own"},
    [INPUTS_SCALED_K] = {"scaled_k", F32,
                         "at each K position A is scaled up by as much as 2^120, and B down"},
    [INPUTS_TILTED_K] = {"tilted_k", F32, "as scaled_k, up to 2^14: small values lose only their low bits"},
    [INPUTS_SCALED_BLOCKS] = {"scaled_blocks", F32, "a scale for each line and run of 64 K positions"},
    [INPUTS_HUGE_MEETS_ZERO] = {"huge_meets_zero", F32, "huge values, all along K, that meet zeros"},
    [INPUTS_RARE_SPIKES] = {"rare_spikes", F32, "a few lines hold values of 2^8 to 2^40 that meet zeros"},
    [INPUTS_ONE_HOT] = {"one_hot", F32, "each column of B picks one value out of widely spread rows of A"},
    [INPUTS_SWAMPED] = {"swamped", F32, "one large product in 64, and the others near its last bit"},
    [INPUTS_LARGE_LAST] = {"large_last", F32, "as huge_meets_zero, with a last product 2^16 times the rest"},
    [INPUTS_SPLIT_TIES] = {"split_ties", F32, "positive values that two f16 parts all miss on the same side"},
    [INPUTS_SUBNORMAL] = {"subnormal", F32, "subnormal values against huge ones"},
    [INPUTS_UNDERFLOW] = {"underflow", F32, "normal values whose products are subnormal"},
    [INPUTS_LARGEST] = {"largest", F32, "values at and near the largest f32 against tiny ones"},
    [INPUTS_NOT_FINITE] = {"not_finite", FLOATS, "Inf and NaN in a quarter of the lines, among zeros"},
};

const char *input_class_name(input_class inputs) { return classes[inputs].name; }

const char *input_class_idea(input_class inputs) { return classes[inputs].idea; }

bool input_class_suits(input_class inputs, gemmlab_type type) {
  return classes[inputs].types & GEMMLAB_TYPE_BIT(type);
}
