#include "harness/check/tolerance.h"

#include "common/problem.h"
#include "common/scales.h"
#include "common/types.h"

#include <math.h>

/* Tensor cores round their sums toward zero, so their errors add up where an FMA loop's cancel. */
#define TENSOR_DRIFT_PER_ROOT_K 0.5

/* Two inputs rounded to nearest tf32 move their product by up to 2^-10, which is this many units. */
#define TF32_INPUT_ROUNDING 8194.0

/* The gate s(u) is at most 1. A relative error in its argument or in exp moves it by at most a quarter of
 * that, and the sum, the division and the last product each add their own: two units a step covers them all.
 */
#define GATE_ERROR_UNITS 8.0

/* PTX bounds the relative error of tanh.approx.f32 by 2^-11, and the gate is (1 + tanh) / 2. */
#define HARDWARE_TANH_GATE_ERROR 0x1p-12

/* The tensor cores of Ada and Hopper cut each term of an fp8 sum off 13 bits below the largest. */
#define E4M3_SUM_UNIT 0x1p-13

static double score_limit(gemmlab_type type, double k, input_class inputs) {
  double limit = BLAS_SCORE_LIMIT;
  if (type == GEMMLAB_I8)
    return limit;
  if (type ==
      GEMMLAB_E4M3) /* until it joins the f32 total, each term may lose a unit, all on the same side */
    return limit + (input_class_is_uneven(inputs) ? fmin(k, GEMMLAB_SCALE_BLOCK) : 0);
  if (type_info_of(type).truncated_sums)
    limit += TENSOR_DRIFT_PER_ROOT_K * sqrt(inputs == INPUTS_FEW_TERMS ? fmin(k, 64) : k);
  if (type == GEMMLAB_TF32 && inputs != INPUTS_NEAR_TF32)
    limit += TF32_INPUT_ROUNDING;
  if (input_class_is_uneven(inputs))
    limit += k / 2; /* each addition of an FMA loop may round the same way */
  return limit;
}

tolerance tolerance_of(const gemmlab_problem *problem, input_class inputs) {
  const bool scales_integers = problem->type == GEMMLAB_I8 && gemmlab_c_type(problem) != GEMMLAB_I32;
  const type_info type = type_info_of(scales_integers ? GEMMLAB_F32 : problem->type);
  const double k = fmax(1, (double)problem->k);
  return (tolerance){
      .exact = inputs == INPUTS_INTEGERS || type.unit == 0,
      .unit = problem->type == GEMMLAB_E4M3 ? E4M3_SUM_UNIT : type.unit,
      .underflow = k * fmax(1, fabs(problem->alpha)) * type.underflow,
      .limit = score_limit(problem->type, k, inputs),
      .gate_error =
          GATE_ERROR_UNITS * type.unit + (gemmlab_c_size(problem) == 2 ? HARDWARE_TANH_GATE_ERROR : 0),
  };
}

void allow_library_epilogue(tolerance *allowed, const gemmlab_problem *problem) {
  allowed->rounds_twice = gemmlab_has_epilogue(problem) && gemmlab_c_size(problem) == 2;
  if (gemmlab_c_size(problem) == 4)
    allowed->gate_error += HARDWARE_TANH_GATE_ERROR;
}

/* `underflow` holds K steps of the subnormals, and the least normal value is 2^23 such steps. */
void allow_flushed_results(tolerance *allowed) { allowed->underflow *= 1 + 2 * 0x1p23 / allowed->limit; }

double bits_delivered(gemmlab_type type, double relative_error) {
  return fmin(type_info_of(type).precision, fmax(0, -log2(2 * relative_error)));
}
