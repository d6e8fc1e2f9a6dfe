#include "dropin/product.h"

#include "dropin/settings.h"

#include <math.h>
#include <string.h>

/* No type here is less precise than the call allows. Sums that may be f16 are f32. */
static const struct {
  cudaDataType inputs, c;
  cublasComputeType_t compute;
  gemmlab_type type;
  gemmlab_out_type out_type;
} known_types[] = {
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F32, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, GEMMLAB_TF32, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, GEMMLAB_F64, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, GEMMLAB_F16, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, GEMMLAB_F16, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F16, GEMMLAB_OUT_F32},
    {CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, GEMMLAB_BF16, GEMMLAB_OUT_DEFAULT},
    {CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_BF16, GEMMLAB_OUT_F32},
    {CUDA_R_8F_E4M3, CUDA_R_16BF, CUBLAS_COMPUTE_32F, GEMMLAB_E4M3, GEMMLAB_OUT_BF16},
    {CUDA_R_8F_E4M3, CUDA_R_16F, CUBLAS_COMPUTE_32F, GEMMLAB_E4M3, GEMMLAB_OUT_F16},
    {CUDA_R_8F_E4M3, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_E4M3, GEMMLAB_OUT_F32},
    {CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, GEMMLAB_I8, GEMMLAB_OUT_I32},
};

cudaDataType scalar_type_of(cublasComputeType_t compute) {
  return compute == CUBLAS_COMPUTE_64F   ? CUDA_R_64F
         : compute == CUBLAS_COMPUTE_16F ? CUDA_R_16F
         : compute == CUBLAS_COMPUTE_32I ? CUDA_R_32I
                                         : CUDA_R_32F;
}

static call_fate read_types(gemmlab_problem *problem, call_types types) {
  if (types.compute == CUBLAS_COMPUTE_16F_PEDANTIC || types.compute == CUBLAS_COMPUTE_32F_PEDANTIC ||
      types.compute == CUBLAS_COMPUTE_64F_PEDANTIC || types.compute == CUBLAS_COMPUTE_32I_PEDANTIC)
    return PASSED_MODE;
  if (types.compute == CUBLAS_COMPUTE_32F_FAST_TF32 && settings()->tf32_is_barred)
    types.compute = CUBLAS_COMPUTE_32F;
  for (size_t i = 0; i < sizeof known_types / sizeof *known_types; i++)
    if (types.a == known_types[i].inputs && types.b == types.a && types.c == known_types[i].c &&
        types.compute == known_types[i].compute) {
      problem->type = known_types[i].type;
      problem->out_type = known_types[i].out_type;
      return TAKEN;
    }
  return PASSED_TYPES;
}

call_fate read_types_and_scalars(gemmlab_problem *problem, call_types types, const void *alpha,
                                 const void *beta) {
  const call_fate fate = read_types(problem, types);
  if (fate != TAKEN)
    return fate;
  if (!alpha || !beta)
    return PASSED_INVALID;
  const cudaDataType scalar = scalar_type_of(types.compute);
  const gemmlab_type type = scalar == CUDA_R_64F   ? GEMMLAB_F64
                            : scalar == CUDA_R_16F ? GEMMLAB_F16
                            : scalar == CUDA_R_32I ? GEMMLAB_I32
                                                   : GEMMLAB_F32;
  problem->alpha = value_at(type, alpha);
  problem->beta = value_at(type, beta);
  return TAKEN;
}

void transpose_product(product *product) {
  const struct product before = *product;
  gemmlab_problem *problem = &product->problem;
  problem->m = before.problem.n;
  problem->n = before.problem.m;
  problem->trans_a = before.problem.trans_b;
  problem->trans_b = before.problem.trans_a;
  problem->lda = before.problem.ldb;
  problem->ldb = before.problem.lda;
  problem->stride_a = before.problem.stride_b;
  problem->stride_b = before.problem.stride_a;
  product->operands.a = before.operands.b;
  product->operands.b = before.operands.a;
}

gemmlab_type type_of_c(const gemmlab_problem *problem) {
  const gemmlab_type types[] = {[GEMMLAB_OUT_DEFAULT] = problem->type,
                                [GEMMLAB_OUT_F32] = GEMMLAB_F32,
                                [GEMMLAB_OUT_F16] = GEMMLAB_F16,
                                [GEMMLAB_OUT_BF16] = GEMMLAB_BF16,
                                [GEMMLAB_OUT_I32] = GEMMLAB_I32};
  return types[problem->out_type];
}

static double value_of_16_bits(const void *element, int fraction_bits) {
  uint16_t bits;
  memcpy(&bits, element, sizeof bits);
  const int top_exponent = 0x7fff >> fraction_bits, exponent = (bits & 0x7fff) >> fraction_bits;
  const int one = 1 << fraction_bits, fraction = bits % one, bias = top_exponent / 2 + fraction_bits;
  const double size = exponent == top_exponent ? (fraction ? NAN : INFINITY)
                      : exponent == 0          ? ldexp(fraction, 1 - bias)
                                               : ldexp(one + fraction, exponent - bias);
  return bits >> 15 ? -size : size;
}

double value_at(gemmlab_type type, const void *element) {
  switch (type) {
  case GEMMLAB_F32:
  case GEMMLAB_TF32:
    return *(const float *)element;
  case GEMMLAB_F64:
    return *(const double *)element;
  case GEMMLAB_F16:
    return value_of_16_bits(element, 10);
  case GEMMLAB_BF16:
    return value_of_16_bits(element, 7);
  case GEMMLAB_I32:
    return *(const int32_t *)element;
  case GEMMLAB_E4M3:
  case GEMMLAB_I8:
    break;
  }
  return NAN;
}
