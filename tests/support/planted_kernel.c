#include "tests/support/planted_kernel.h"

#include "harness/check/element.h"

enum { MOST_REMEMBERED = 64 * 64 };

static mistake planted;
static int calls;

static double input_as_read(gemmlab_type type, const void *matrix, int64_t index) {
  const double value = element_value(type, element_load(type, matrix, index));
  switch (planted) {
  case FLUSHES_SMALL_INPUTS:
    return fabs(value) < 0x1p-12 ? 0 : value;
  case ROUNDS_TO_TF32:
    return round_to_step(value, spacing_at(value, 11, -126));
  case FLUSHES_SUBNORMAL_INPUTS:
  case SPOILS_SUBNORMAL_INPUTS:
    return fpclassify((float)value) != FP_SUBNORMAL ? value : planted == SPOILS_SUBNORMAL_INPUTS;
  case ROUNDS_TO_F32:
    return (float)value;
  case TRUNCATES_TO_TF32:
    return float_of_bits(bits_of_float((float)value) & ~0x1fffU);
  default:
    return value;
  }
}

static double sum_at(const gemmlab_problem *problem, const gemmlab_operands *operands, int64_t i, int64_t j) {
  const gemmlab_type type = problem->type;
  const gemmlab_type sum_type = planted == SUMS_IN_F16    ? GEMMLAB_F16
                                : planted == SUMS_IN_BF16 ? GEMMLAB_BF16
                                : type == GEMMLAB_F64     ? GEMMLAB_F64
                                                          : GEMMLAB_F32;
  const int64_t depth =
      planted == DROPS_K_TAIL ? problem->k / TILE * TILE : problem->k + (planted == READS_PAST_K);
  const int64_t lda = planted == SWAPS_N_AND_K ? problem->n : problem->lda;
  const int64_t ldb = planted == SWAPS_M_AND_N ? problem->m : problem->ldb;
  const bool b_by_columns = planted == COLUMN_MAJOR || planted == READS_B_TRANSPOSED;
  const int64_t a_first = planted == COLUMN_MAJOR ? i : i * lda,
                a_step = planted == COLUMN_MAJOR ? problem->m : 1;
  const int64_t b_first = b_by_columns ? j * problem->k : j, b_step = b_by_columns ? 1 : ldb;
  if (type == GEMMLAB_F32 &&
      planted < FIRST_MISTAKE_OF_ARITHMETIC) { /* most cases, and several times as fast */
    const float *a = operands->a, *b = operands->b;
    float sum = 0;
    for (int64_t k = 0; k < depth; k++)
      sum += a[a_first + k * a_step] * b[b_first + k * b_step];
    return sum;
  }
  double sum = 0;
  for (int64_t k = 0; k < depth; k++) {
    const double a = input_as_read(type, operands->a, a_first + k * a_step),
                 b = input_as_read(type, operands->b, b_first + k * b_step);
    sum = type == GEMMLAB_I32 ? (int32_t)(wrapped(sum) + wrapped(a) * wrapped(b))
                              : element_rounded(sum_type, sum + a * b);
    if (planted == FLUSHES_SUBNORMAL_SUMS && fpclassify((float)sum) == FP_SUBNORMAL)
      sum = 0;
  }
  return sum;
}

static void store_sum(const gemmlab_problem *problem, const gemmlab_operands *operands, int64_t i,
                      int64_t j) {
  const int64_t ldc = planted == IGNORES_LDC ? problem->n : problem->ldc;
  const int64_t at = planted == TRANSPOSES_C || planted == COLUMN_MAJOR ? j * problem->m + i : i * ldc + j;
  const double beta = planted == ADDS_INTO_C ? 1 : planted == IGNORES_BETA ? 0 : problem->beta;
  double value = planted == WRITES_ZEROS ? 0 : problem->alpha * sum_at(problem, operands, i, j);
  const double old = element_value(problem->type, element_load(problem->type, operands->c, at));
  if (planted == NEEDS_NAN_IN_C && !isnan(old))
    return;
  if (beta != 0 || planted == WHOLE_TILES_AND_READS_C)
    value += beta * old;
  if (i == 37 && j == 5)
    value += planted == ONE_NAN ? NAN : planted == ONE_ELEMENT_OFF ? 1 : planted == RACES ? calls : 0;
  element_store(problem->type, operands->c, at, element_bits(problem->type, value));
}

static void write_astray(const gemmlab_problem *problem, const gemmlab_operands *operands) {
  const uint64_t bits = element_bits(problem->type, 99);
  if (planted == WRITES_PAST_C || planted == WRITES_BEFORE_C)
    element_store(problem->type, operands->c, planted == WRITES_PAST_C ? problem->m * problem->ldc : -1,
                  bits);
  if (planted == WRITES_INTO_A)
    element_store(problem->type, (void *)operands->a, 0, bits);
  if (planted == WRITES_INTO_B)
    element_store(problem->type, (void *)operands->b, problem->k * problem->ldb - 1, bits);
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream) {
  (void)stream;
  static float remembered[MOST_REMEMBERED];
  const gemmlab_problem *problem = &job->problem;
  const size_t bytes = (size_t)(problem->m * problem->n) * sizeof(float);
  calls++;
  if (planted == DOES_NOTHING || (planted == STOPS_AFTER_THREE_CALLS && calls > 3))
    return GEMMLAB_OK;
  const int64_t step = planted == GRID_ROUNDED_DOWN || planted == WHOLE_TILES_AND_READS_C ? TILE : 1;
  for (int64_t i = 0; i < problem->m / step * step; i++)
    for (int64_t j = 0; j < problem->n / step * step; j += 1 + (planted == SKIPS_ODD_COLUMNS))
      store_sum(problem, operands, i, j);
  if (planted == REPLAYS_ITS_ANSWER)
    memcpy(calls == 1 ? remembered : operands->c, calls == 1 ? operands->c : remembered, bytes);
  write_astray(problem, operands);
  return GEMMLAB_OK;
}

static const gemmlab_strategy strategy = {.version = GEMMLAB_STRATEGY_VERSION,
                                          .name = "mine",
                                          .types = GEMMLAB_ALL_TYPES,
                                          .flags = GEMMLAB_ON_HOST,
                                          .run = run};

kernel_under_test kernel_with(mistake chosen) {
  planted = chosen;
  calls = 0;
  return (kernel_under_test){.strategy = &strategy, .variant = GEMMLAB_ANY_VARIANT};
}

kernel_under_test users_kernel_with(mistake chosen) {
  static gemmlab_strategy copies[64]; /* each with a history of its own */
  kernel_under_test tested = kernel_with(chosen);
  copies[chosen] = strategy;
  tested.strategy = &copies[chosen];
  tested.selector = "--kernel-file mine.cu";
  return tested;
}
