#include "harness/workload/type_names.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MOST_SPELLINGS = 12 };

static const char *const spellings[GEMMLAB_TYPE_END][MOST_SPELLINGS] = {
    [GEMMLAB_F32] = {"fp32", "float32", "float", "single", "R_32F"},
    [GEMMLAB_F64] = {"fp64", "float64", "double", "R_64F"},
    [GEMMLAB_I32] = {"int32", "int32_t", "int", "s32", "R_32I"},
    [GEMMLAB_TF32] = {"tfloat32", "tensorfloat32", "tensorfloat-32", "xf32"},
    [GEMMLAB_F16] = {"fp16", "float16", "half", "__half", "R_16F"},
    [GEMMLAB_BF16] = {"bfloat16", "__nv_bfloat16", "R_16BF"},
    [GEMMLAB_E4M3] = {"fp8", "f8", "float8", "e4m3fn", "float8_e4m3fn", "float8_e4m3", "fp8_e4m3", "f8e4m3fn",
                      "fe4m3", "float8e4nv", "__nv_fp8_e4m3", "R_8F_E4M3"},
    [GEMMLAB_I8] = {"int8", "int8_t", "s8", "signed char", "char", "R_8I"},
};

/* The first spelling is the one for messages, and also counts inside a longer name: float8_e5m2. */
static const char *const lacking[][MOST_SPELLINGS] = {
    {"complex", "c32", "c64", "c128", "cf16", "cf32", "cf64", "cfloat", "cdouble", "f32_c", "f64_c"},
    {"e4m3fnuz", "f8_fnuz"},
    {"e5m2", "bf8", "bf8_fnuz"},
    {"e2m1", "fp4", "f4", "nvfp4", "mxfp4"},
    {"uint8", "u8", "unsigned char", "R_8U"},
    {"int4", "i4", "s4", "u4", "R_4I"},
    {"int64", "i64", "long", "long int"},
};

typedef struct bare_name {
  char text[96];
} bare_name;

/* Without what libraries put around it: torch.float16, c10::Half, CUDA_R_16F, f16_r. */
static bare_name bare(const char *name) {
  for (const char *mark; (mark = strpbrk(name, ".:"));)
    name = mark + 1;
  name += strncasecmp(name, "CUDA_", 5) == 0 ? 5 : strncasecmp(name, "HIP_", 4) == 0 ? 4 : 0;
  bare_name bare;
  size_t length = strnlen(name, sizeof bare.text - 1);
  length -= length > 2 && strcasecmp(name + length - 2, "_r") == 0 ? 2 : 0;
  memcpy(bare.text, name, length);
  bare.text[length] = '\0';
  return bare;
}

static bool is_among(const char *const list[MOST_SPELLINGS], const char *name) {
  for (int i = 0; i < MOST_SPELLINGS && list[i]; i++)
    if (strcasecmp(name, list[i]) == 0)
      return true;
  return false;
}

bool type_from_name(const char *name, gemmlab_type *type) {
  const bare_name word = bare(name);
  for (gemmlab_type each = 0; each < GEMMLAB_TYPE_END; each++)
    if (is_among(spellings[each], word.text) || strcasecmp(word.text, gemmlab_type_name(each)) == 0) {
      *type = each;
      return true;
    }
  return false;
}

const char *lacking_type_name(const char *name) {
  const bare_name word = bare(name);
  if (strncmp(word.text, "C_", 2) == 0 && isdigit((unsigned char)word.text[2])) /* CUDA's C_32F */
    return lacking[0][0];
  for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
    if (strcasestr(name, lacking[i][0]) || is_among(lacking[i], word.text))
      return lacking[i][0];
  return NULL;
}
