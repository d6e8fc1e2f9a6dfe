#include "harness/check/inputs.h"

#include "harness/base/complain.h"
#include "harness/base/features.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define F32 GEMMLAB_TYPE_BIT(GEMMLAB_F32)
#define E4M3 GEMMLAB_TYPE_BIT(GEMMLAB_E4M3)
#define FLOATS (GEMMLAB_ALL_TYPES & ~GEMMLAB_TYPE_BIT(GEMMLAB_I32))
#define WIDE_FLOATS (FLOATS & ~GEMMLAB_TYPE_BIT(GEMMLAB_F16))

_Static_assert(INPUT_CLASS_COUNT < 64, "an input_set has a bit for each class");

static const struct {
  const char *name;
  unsigned types;
  const char *idea;
} classes[INPUT_CLASS_COUNT] = {
    [INPUTS_UNIFORM] = {"uniform", EVERY_TYPE,
                        "uniform in [-1, 1), or over the whole range of i32, e4m3 and i8"},
    [INPUTS_INTEGERS] = {"integers", EVERY_TYPE, "small integers, whose sums are exact"},
    [INPUTS_FEW_TERMS] = {"few_terms", FLOATS | E4M3,
                          "uniform, with about 64 products in a sum that are not zero"},
    [INPUTS_NEAR_TF32] = {"near_tf32", GEMMLAB_TYPE_BIT(GEMMLAB_TF32), "one f32 step below a tf32 value"},
    [INPUTS_POSITIVE] = {"positive", F32 | EIGHT_BIT_TYPES, "uniform in [0, 1), so that nothing cancels"},
    [INPUTS_WIDE] = {"wide", F32 | E4M3,
                     "exponents from -60 to 45, or all of e4m3's, in every line of A and B"},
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
    [INPUTS_SWAMPED] = {"swamped", F32 | E4M3,
                        "one large product in 64 (e4m3: 128), and the others near its last bit"},
    [INPUTS_LARGE_LAST] = {"large_last", F32, "as huge_meets_zero, with a last product 2^16 times the rest"},
    [INPUTS_SPLIT_TIES] = {"split_ties", F32, "positive values that two f16 parts all miss on the same side"},
    [INPUTS_SUBNORMAL] = {"subnormal", F32, "subnormal values against huge ones"},
    [INPUTS_UNDERFLOW] = {"underflow", F32, "normal values whose products are subnormal"},
    [INPUTS_LARGEST] = {"largest", F32, "values at and near the largest f32 against tiny ones"},
    [INPUTS_NOT_FINITE] = {"not_finite", FLOATS | E4M3, "Inf and NaN in a quarter of the lines, among zeros"},
    [INPUTS_GAUSSIAN] = {"gaussian", FLOATS | EIGHT_BIT_TYPES, "G by G, where G is Gaussian"},
    [INPUTS_RELU] = {"relu", FLOATS | EIGHT_BIT_TYPES, "ReLU(G) by G"},
    [INPUTS_GELU] = {"gelu", FLOATS | EIGHT_BIT_TYPES, "GELU(3G) by G"},
    [INPUTS_SOFTMAX_4] = {"softmax_4", FLOATS | EIGHT_BIT_TYPES, "the softmax of the rows of 4G, by G"},
    [INPUTS_SOFTMAX_10] = {"softmax_10", FLOATS | EIGHT_BIT_TYPES, "the softmax of the rows of 10G, by G"},
    [INPUTS_SOFTMAX_CAUSAL] = {"softmax_causal", FLOATS | EIGHT_BIT_TYPES,
                               "the softmax of the rows of 3G under a causal mask, by G"},
    [INPUTS_CROSS_ENTROPY] = {"cross_entropy", FLOATS | EIGHT_BIT_TYPES,
                              "the softmax of the rows of G minus one-hot rows, by G"},
    [INPUTS_LOGNORMAL] = {"lognormal", WIDE_FLOATS, "exp(3G) by exp(3G)"},
    [INPUTS_SIGNED_LOGNORMAL] = {"signed_lognormal", WIDE_FLOATS, "exp(2G) with random signs, in both"},
    [INPUTS_SPARSE] = {"sparse", FLOATS | EIGHT_BIT_TYPES, "G with 99% zeros, in both"},
    [INPUTS_ONE_HOT_ROWS] = {"one_hot_rows", FLOATS | EIGHT_BIT_TYPES, "rows with a single 1, by G"},
    [INPUTS_TRIANGULAR] = {"triangular", FLOATS | EIGHT_BIT_TYPES, "lower triangular by lower triangular"},
    [INPUTS_ORTHOGONAL] = {"orthogonal", FLOATS | EIGHT_BIT_TYPES, "Q^T by Q, for a random orthogonal Q"},
    [INPUTS_INVERSE] = {"inverse", WIDE_FLOATS, "a matrix of condition 1e6 by its inverse"},
    [INPUTS_RBF] = {"rbf", FLOATS | EIGHT_BIT_TYPES, "the RBF kernel matrix of random points, by G"},
    [INPUTS_RBF_SQUARED] = {"rbf_squared", FLOATS | EIGHT_BIT_TYPES, "that kernel matrix by itself"},
    [INPUTS_MIXED_UNITS] = {"mixed_units", WIDE_FLOATS,
                            "columns whose units span 1e7, by weights that undo them"},
    [INPUTS_WEIGHT_GRADIENT] = {"weight_gradient", FLOATS | EIGHT_BIT_TYPES,
                                "activations by deltas that span 40 binades, with dead units"},
};

const char *input_class_name(input_class inputs) { return classes[inputs].name; }

const char *input_class_idea(input_class inputs) { return classes[inputs].idea; }

bool input_class_suits(input_class inputs, gemmlab_type type) {
  return classes[inputs].types & GEMMLAB_TYPE_BIT(type);
}

static input_set set_named(const char *name) {
  if (strcasecmp(name, "hard") == 0)
    return HARD_INPUTS;
  if (strcasecmp(name, "ordinary") == 0)
    return ORDINARY_INPUTS;
  char choices[1024] = "hard, ordinary";
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++) {
    if (strcasecmp(name, classes[inputs].name) == 0)
      return INPUT_BIT(inputs);
    const size_t used = strlen(choices);
    snprintf(choices + used, sizeof choices - used, ", %s", classes[inputs].name);
  }
  usage_error("input class '%.200s' is unknown; the choices are %s", name, choices);
}

input_set parse_input_set(const char *text) {
  char *copy = formatted("%s", text), *rest = copy;
  input_set set = 0;
  for (const char *name; (name = strsep(&rest, ",; \t"));)
    set |= *name ? set_named(name) : 0;
  free(copy);
  return set ? set : set_named(text);
}
