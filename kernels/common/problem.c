#include "common/problem.h"

#include "common/status.h"
#include "common/types.h"

#include <inttypes.h>
#include <math.h>

/* Far beyond any card's memory, and small enough that no index or byte count overflows. */
#define MOST_ELEMENTS (INT64_C(1) << 48)

const char *gemmlab_type_name(gemmlab_type type) { return type_info_of(type).name; }

size_t gemmlab_type_size(gemmlab_type type) { return (size_t)type_info_of(type).size; }

static gemmlab_status check_matrix(const char *ld_name, int64_t ld, int64_t rows, int64_t columns,
                                   bool transposed) {
  const int64_t stored_rows = transposed ? columns : rows, row_length = transposed ? rows : columns;
  if (ld < row_length)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "%s is %" PRId64 ", less than the %" PRId64 " elements of a stored row", ld_name, ld,
                        row_length);
  if (stored_rows > 0 && ld > MOST_ELEMENTS / stored_rows)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "%" PRId64 " rows with %s = %" PRId64 " are past the limit of 2^48 elements",
                        stored_rows, ld_name, ld);
  return GEMMLAB_OK;
}

static gemmlab_status check_whole(const char *name, double value) {
  if (fabs(value) <= 0x1p53 && value == (double)(int64_t)value)
    return GEMMLAB_OK;
  return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s is %g, but i32 needs a whole number within 2^53", name,
                      value);
}

static gemmlab_status check_reserved(const char *owner, const uint64_t reserved[static 8]) {
  for (int i = 0; i < 8; i++)
    if (reserved[i] != 0)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the reserved fields of the %s must be zero", owner);
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_check_problem(const gemmlab_problem *problem) {
  if (!problem)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the problem is NULL");
  if (!gemmlab_type_name(problem->type))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "type %d is no gemmlab_type", (int)problem->type);
  if (problem->m < 0 || problem->n < 0 || problem->k < 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "a size is negative: m = %" PRId64 ", n = %" PRId64 ", k = %" PRId64, problem->m,
                        problem->n, problem->k);
  GEMMLAB_TRY(check_matrix("lda", problem->lda, problem->m, problem->k, problem->trans_a));
  GEMMLAB_TRY(check_matrix("ldb", problem->ldb, problem->k, problem->n, problem->trans_b));
  GEMMLAB_TRY(check_matrix("ldc", problem->ldc, problem->m, problem->n, false));
  if (problem->type == GEMMLAB_I32) {
    GEMMLAB_TRY(check_whole("alpha", problem->alpha));
    GEMMLAB_TRY(check_whole("beta", problem->beta));
  }
  return check_reserved("problem", problem->reserved);
}

static gemmlab_status check_pointer(const char *name, const void *pointer, gemmlab_type type) {
  if (!pointer)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand %s is NULL", name);
  if ((uintptr_t)pointer % gemmlab_type_size(type) != 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand %s is not aligned to one %s element", name,
                        gemmlab_type_name(type));
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_check_operands(const gemmlab_problem *problem, const gemmlab_operands *operands) {
  if (!operands)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the operands are NULL");
  if (gemmlab_reads_inputs(problem)) {
    GEMMLAB_TRY(check_pointer("a", operands->a, problem->type));
    GEMMLAB_TRY(check_pointer("b", operands->b, problem->type));
  }
  if (gemmlab_writes_c(problem))
    GEMMLAB_TRY(check_pointer("c", operands->c, problem->type));
  return check_reserved("operands", operands->reserved);
}
