/* Small problems that between them use every feature, alone and together. */
#pragma once

#include "tests/support/exact_product.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct feature_case {
  const char *name; /* NULL past the last */
  gemmlab_problem problem;
  const int32_t *ends;
} feature_case;

/* Some are not valid in every type. */
feature_case feature_case_at(gemmlab_type type, int index);

#ifdef __cplusplus
}
#endif
