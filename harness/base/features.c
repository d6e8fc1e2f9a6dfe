#include "harness/base/features.h"

#include "common/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const gemmlab_type OUT_TYPES[] = {[GEMMLAB_OUT_F32] = GEMMLAB_F32,
                                         [GEMMLAB_OUT_F16] = GEMMLAB_F16,
                                         [GEMMLAB_OUT_BF16] = GEMMLAB_BF16,
                                         [GEMMLAB_OUT_I32] = GEMMLAB_I32};

static const char *const EPILOGUES[][2] = {[GEMMLAB_LINEAR] = {"", "bias"},
                                           [GEMMLAB_RELU] = {"relu", "bias+relu"},
                                           [GEMMLAB_SIGMOID] = {"sigmoid", "bias+sigmoid"},
                                           [GEMMLAB_GELU] = {"gelu", "bias+gelu"},
                                           [GEMMLAB_SILU] = {"silu", "bias+silu"}};

static const char *const SCALINGS[] = {[GEMMLAB_SCALING_DEFAULT] = "",
                                       [GEMMLAB_SCALING_TENSOR] = "tensor",
                                       [GEMMLAB_SCALING_ROW] = "row",
                                       [GEMMLAB_SCALING_BLOCK] = "block"};

features features_for_type(features wanted, gemmlab_type type) {
  if (gemmlab_c_type(&(gemmlab_problem){.type = type, .out_type = wanted.out_type}) ==
      gemmlab_default_c_type(type))
    wanted.out_type = GEMMLAB_OUT_DEFAULT;
  if (!gemmlab_is_8_bit(type) || (type == GEMMLAB_E4M3 && wanted.scaling == GEMMLAB_SCALING_TENSOR))
    wanted.scaling = GEMMLAB_SCALING_DEFAULT;
  return wanted;
}

features features_of(const gemmlab_problem *problem) {
  return features_for_type((features){.batch = problem->batch > 1 ? problem->batch : 0,
                                      .groups = problem->groups,
                                      .out_type = problem->out_type,
                                      .bias = problem->bias,
                                      .activation = problem->activation,
                                      .scaling = problem->scaling},
                           problem->type);
}

/* A matrix too large to count gets a stride that the library refuses. */
static int64_t stride_of(int64_t rows, int64_t ld) {
  int64_t stride;
  return __builtin_mul_overflow(rows, ld, &stride) ? INT64_MAX : stride;
}

gemmlab_problem with_features(gemmlab_problem problem, features wanted) {
  problem.batch = wanted.batch;
  problem.groups = wanted.groups;
  problem.out_type = wanted.out_type;
  problem.bias = wanted.bias;
  problem.activation = wanted.activation;
  problem.scaling = features_for_type(wanted, problem.type).scaling;
  problem.stride_a = stride_of(problem.trans_a ? problem.k : problem.m, problem.lda);
  problem.stride_b = stride_of(problem.trans_b ? problem.n : problem.k, problem.ldb);
  problem.stride_c = stride_of(problem.m, problem.ldc);
  return gemmlab_canonical(&problem);
}

int compare_features(features left, features right) {
  const int64_t differences[] = {left.batch - right.batch,
                                 left.groups - right.groups,
                                 (int)left.out_type - (int)right.out_type,
                                 (int)left.activation - (int)right.activation,
                                 left.bias - right.bias,
                                 (int)left.scaling - (int)right.scaling};
  for (size_t i = 0; i < COUNT_OF(differences); i++)
    if (differences[i] != 0)
      return differences[i] < 0 ? -1 : 1;
  return 0;
}

const char *out_type_name(features these) {
  return these.out_type == GEMMLAB_OUT_DEFAULT ? "" : gemmlab_type_name(OUT_TYPES[these.out_type]);
}

bool out_type_from_type(gemmlab_type type, gemmlab_out_type *out_type) {
  for (gemmlab_out_type each = GEMMLAB_OUT_F32; each < COUNT_OF(OUT_TYPES); each++)
    if (OUT_TYPES[each] == type) {
      *out_type = each;
      return true;
    }
  return false;
}

const char *epilogue_name(features these) { return EPILOGUES[these.activation][these.bias]; }

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static gemmlab_activation activation_named(const char *text, size_t length) {
  static const gemmlab_activation choices[] = {GEMMLAB_RELU, GEMMLAB_GELU, GEMMLAB_SILU};
  for (size_t i = 0; i < COUNT_OF(choices); i++)
    if (is_word(text, length, EPILOGUES[choices[i]][false]))
      return choices[i];
  return GEMMLAB_LINEAR;
}

bool epilogue_from_name(const char *name, features *these) {
  static const char between[] = "+_ ";
  these->bias = false;
  these->activation = GEMMLAB_LINEAR;
  for (size_t length; *(name += strspn(name, between)); name += length) {
    length = strcspn(name, between);
    if (is_word(name, length, "bias"))
      these->bias = true;
    else if (these->activation == GEMMLAB_LINEAR && activation_named(name, length) != GEMMLAB_LINEAR)
      these->activation = activation_named(name, length);
    else if (!is_word(name, length, "none"))
      return false;
  }
  return true;
}

const char *scaling_name(gemmlab_scaling scaling) { return SCALINGS[scaling]; }

bool scaling_from_name(const char *name, gemmlab_scaling *scaling) {
  static const char between[] = "-_ ";
  if (strncasecmp(name, "per", 3) == 0)
    name += 3 + strspn(name + 3, between);
  for (*scaling = GEMMLAB_SCALING_TENSOR; *scaling < COUNT_OF(SCALINGS); ++*scaling) {
    const size_t length = strlen(SCALINGS[*scaling]);
    if (strncasecmp(name, SCALINGS[*scaling], length) == 0)
      return !name[length] || strcasecmp(name + length + strspn(name + length, between), "wise") == 0;
  }
  *scaling = GEMMLAB_SCALING_DEFAULT;
  return !*name || strcasecmp(name, "none") == 0;
}

/* `frames` holds what stands before and after the batch, the groups, the scaling, the output and the
 * epilogue. */
static features_words describe(features these, const char *const frames[5][2], const char *between) {
  char batch[24], groups[24];
  snprintf(batch, sizeof batch, "%.0" PRId64, these.batch); /* zero has no digits */
  snprintf(groups, sizeof groups, "%.0" PRId64, these.groups);
  const char *const values[] = {batch, groups, scaling_name(these.scaling), out_type_name(these),
                                epilogue_name(these)};
  features_words words = {""};
  for (size_t i = 0, used = 0; i < COUNT_OF(values); i++)
    if (*values[i])
      used += (size_t)snprintf(words.text + used, sizeof words.text - used, "%s%s%s%s", used ? between : "",
                               frames[i][0], values[i], frames[i][1]);
  return words;
}

features_words features_text(features these) {
  static const char *const frames[5][2] = {
      {"batch ", ""}, {"", " groups"}, {"", " scales"}, {"", " out"}, {"", ""}};
  return describe(these, frames, ", ");
}

features_words features_options(features these) {
  static const char *const frames[5][2] = {{" --batched ", ""},
                                           {" --groups ", ""},
                                           {" --scaling ", ""},
                                           {" --out-type ", ""},
                                           {" --epilogue ", ""}};
  return describe(these, frames, "");
}
