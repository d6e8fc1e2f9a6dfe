#include "common/parts.h"
#include "common/problem.h"
#include "output/epilogue.h"
#include "output/pass.h"

#include <math.h>

static double activate(gemmlab_activation activation, double z) {
  switch (activation) {
  case GEMMLAB_LINEAR:
    break;
  case GEMMLAB_RELU:
    return z < 0 ? 0 : z;
  case GEMMLAB_SIGMOID:
    return 1 / (1 + exp(-z));
  case GEMMLAB_GELU:
    return z / (1 + exp(-z * (GEMMLAB_GELU_LINEAR + GEMMLAB_GELU_CUBIC * z * z)));
  case GEMMLAB_SILU:
    return z / (1 + exp(-z));
  }
  return z;
}

static gemmlab_status pass_over_part(const gemmlab_problem *p, const gemmlab_operands *operands,
                                     void *unused) {
  (void)unused;
  const bool doubles = gemmlab_c_type(p) == GEMMLAB_F64;
  for (int64_t row = 0; row < p->m; row++)
    for (int64_t column = 0; column < p->n; column++) {
      const int64_t at = row * p->ldc + column;
      double z = doubles ? ((double *)operands->c)[at] : ((float *)operands->c)[at];
      if (p->bias)
        z += doubles ? ((const double *)operands->bias)[column] : ((const float *)operands->bias)[column];
      z = activate(p->activation, z);
      if (doubles)
        ((double *)operands->c)[at] = z;
      else
        ((float *)operands->c)[at] = (float)z;
    }
  return GEMMLAB_OK;
}

void gemmlab_pass_on_host(const gemmlab_problem *problem, const gemmlab_operands *operands) {
  gemmlab_for_each_part(problem, operands, operands->group_ends, pass_over_part, NULL);
}
