#include "harness/workload/type_names.h"

#include <string.h>
#include <strings.h>

enum { MOST_SPELLINGS = 6 };

static const char *const spellings[GEMMLAB_TYPE_COUNT][MOST_SPELLINGS] = {
    [GEMMLAB_F32] = {"fp32", "float32", "float", "single", "CUDA_R_32F"},
    [GEMMLAB_F64] = {"fp64", "float64", "double", "CUDA_R_64F"},
    [GEMMLAB_I32] = {"int32", "int32_t", "int", "s32", "CUDA_R_32I"},
    [GEMMLAB_TF32] = {"tfloat32", "tensorfloat32", "tensorfloat-32"},
    [GEMMLAB_F16] = {"fp16", "float16", "half", "__half", "CUDA_R_16F"},
    [GEMMLAB_BF16] = {"bfloat16", "__nv_bfloat16", "CUDA_R_16BF"},
};

static bool is_spelling_of(gemmlab_type type, const char *name) {
  for (int i = 0; i < MOST_SPELLINGS && spellings[type][i]; i++)
    if (strcasecmp(name, spellings[type][i]) == 0)
      return true;
  return strcasecmp(name, gemmlab_type_name(type)) == 0;
}

bool type_from_name(const char *name, gemmlab_type *type) {
  const char *after_module = strrchr(name, '.'); /* torch.float16, np.float32 */
  for (gemmlab_type each = 0; each < GEMMLAB_TYPE_COUNT; each++)
    if (is_spelling_of(each, after_module ? after_module + 1 : name)) {
      *type = each;
      return true;
    }
  return false;
}
