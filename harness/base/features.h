/* What a product may have beyond its type, sizes and transposes, and the words for it in options and files.
 */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FEATURES_MAX_COUNT INT32_MAX /* of a batch's items, or of groups */

#define EIGHT_BIT_TYPES (GEMMLAB_TYPE_BIT(GEMMLAB_E4M3) | GEMMLAB_TYPE_BIT(GEMMLAB_I8))
#define EVERY_TYPE (GEMMLAB_ALL_TYPES | EIGHT_BIT_TYPES)

/* All zero is a plain product. */
typedef struct features {
  int64_t batch; /* 0, never 1, for a single product */
  int64_t groups;
  gemmlab_out_type out_type;
  bool bias;
  gemmlab_activation activation;
  gemmlab_scaling scaling;
} features;

/* An output type or a scaling that is the type's own becomes the default, and a type wider than 8 bits loses
 * its scaling, here and in the next two. */
features features_for_type(features wanted, gemmlab_type type);

features features_of(const gemmlab_problem *problem);

/* The items of a batch, and the groups' matrices B, lie one after another. */
gemmlab_problem with_features(gemmlab_problem problem, features wanted);

/* As strcmp; a plain product comes first. */
int compare_features(features left, features right);

static inline bool is_plain(features these) { return compare_features(these, (features){0}) == 0; }

/* "f32", or "" for the default. */
const char *out_type_name(features these);

/* "bias+gelu", or "" for none. */
const char *epilogue_name(features these);

/* Takes those names in any letter case and order, and "none". */
bool epilogue_from_name(const char *name, features *these);
#define EPILOGUE_CHOICES "none, bias, relu, gelu, silu, or bias+ one of those three"

/* False for a type that C cannot be asked to have. */
bool out_type_from_type(gemmlab_type type, gemmlab_out_type *out_type);
#define OUT_TYPE_CHOICES "f32, f16, bf16 or i32"

/* "row", or "" for the default. */
const char *scaling_name(gemmlab_scaling scaling);

/* Takes those names and their usual spellings (rowwise, per-tensor, ...) in any letter case, and "none". */
bool scaling_from_name(const char *name, gemmlab_scaling *scaling);
#define SCALING_CHOICES "tensor, row, block or none"

typedef struct features_words {
  char text[128];
} features_words;

/* "batch 12, f32 out, bias+gelu"; "" for a plain product. */
features_words features_text(features these);

/* " --batched 12 --out-type f32 --epilogue bias+gelu"; "" for a plain product. */
features_words features_options(features these);

#ifdef __cplusplus
}
#endif
