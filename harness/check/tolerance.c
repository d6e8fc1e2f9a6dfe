#include "harness/check/tolerance.h"

#include <math.h>

/* Tensor cores round their sums toward zero, so their errors add up where an FMA loop's cancel. */
#define TENSOR_DRIFT_PER_ROOT_K 0.5

/* Two inputs rounded to nearest tf32 move their product by up to 2^-10, which is this many units. */
#define TF32_INPUT_ROUNDING 8194.0

static double score_limit(gemmlab_type type, double k, input_class inputs) {
  double limit = BLAS_SCORE_LIMIT;
  if (type == GEMMLAB_TF32 || type == GEMMLAB_F16 || type == GEMMLAB_BF16)
    limit += TENSOR_DRIFT_PER_ROOT_K * sqrt(inputs == INPUTS_FEW_TERMS ? fmin(k, 64) : k);
  if (type == GEMMLAB_TF32 && inputs != INPUTS_NEAR_TF32)
    limit += TF32_INPUT_ROUNDING;
  if (input_class_is_hard(inputs))
    limit += k / 2; /* each addition of an FMA loop may round the same way */
  return limit;
}

tolerance tolerance_of(const gemmlab_problem *problem, input_class inputs) {
  const bool f64 = problem->type == GEMMLAB_F64;
  const double k = fmax(1, (double)problem->k);
  return (tolerance){
      .exact = inputs == INPUTS_INTEGERS || problem->type == GEMMLAB_I32,
      .unit = f64 ? 0x1p-52 : 0x1p-23,
      .underflow = k * fmax(1, fabs(problem->alpha)) * (f64 ? 0x1p-1022 : 0x1p-149),
      .limit = score_limit(problem->type, k, inputs),
  };
}

int type_precision(gemmlab_type type) {
  static const int bits[GEMMLAB_TYPE_COUNT] = {[GEMMLAB_F32] = 24,  [GEMMLAB_F64] = 53, [GEMMLAB_I32] = 32,
                                               [GEMMLAB_TF32] = 11, [GEMMLAB_F16] = 11, [GEMMLAB_BF16] = 8};
  return bits[type];
}

double bits_delivered(gemmlab_type type, double relative_error) {
  return fmin(type_precision(type), fmax(0, -log2(2 * relative_error)));
}
