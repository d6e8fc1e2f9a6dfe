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

static gemmlab_status check_spare(const char *owner, const void *spare, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    if (((const uint8_t *)spare)[i] != 0)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the reserved fields of the %s must be zero", owner);
  return GEMMLAB_OK;
}

static gemmlab_status check_stride(const char *name, int64_t stride, int64_t count) {
  if (stride < 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s is %" PRId64 ", and may not be negative", name, stride);
  if (count > 1 && stride > MOST_ELEMENTS / count)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "%" PRId64 " matrices with %s = %" PRId64 " are past the limit of 2^48 elements",
                        count, name, stride);
  return GEMMLAB_OK;
}

/* Whether i * u and j * v come closer than `width`, for 0 < i < u_count and 0 <= j < v_count. */
static bool multiples_meet(int64_t u, int64_t u_count, int64_t v, int64_t v_count, int64_t width) {
  for (int64_t i = 1; i < u_count && i * u < (v_count - 1) * v + width; i++) {
    const int64_t past = i * u % v;
    if (past < width || v - past < width)
      return true;
  }
  return false;
}

/* The rows of C start at item * stride_c + row * ldc. The two steps play the same part, and walking by the
 * longer one takes at most as many turns as the smaller of m and the batch. */
static bool outputs_overlap(const gemmlab_problem *problem) {
  const int64_t items = gemmlab_item_count(problem), stride = problem->stride_c, ld = problem->ldc;
  if (items == 1 || !gemmlab_writes_c(problem))
    return false;
  if (stride < problem->n)
    return true;
  return stride > ld ? multiples_meet(stride, items, ld, problem->m, problem->n)
                     : multiples_meet(ld, problem->m, stride, items, problem->n);
}

static gemmlab_status check_batch_and_groups(const gemmlab_problem *problem) {
  if (problem->batch < 0 || problem->batch > INT32_MAX || problem->groups < 0 || problem->groups > INT32_MAX)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "batch = %" PRId64 " and groups = %" PRId64 " must lie between 0 and 2^31 - 1",
                        problem->batch, problem->groups);
  if (problem->groups > 0 && problem->batch > 1)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a problem has a batch or groups, not both");
  if (problem->groups > 0 && problem->m > INT32_MAX)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "m is %" PRId64 ", past what the groups' 32-bit ends reach",
                        problem->m);
  GEMMLAB_TRY(check_stride("stride_a", problem->stride_a, gemmlab_item_count(problem)));
  GEMMLAB_TRY(check_stride("stride_b", problem->stride_b, gemmlab_b_count(problem)));
  GEMMLAB_TRY(check_stride("stride_c", problem->stride_c, gemmlab_item_count(problem)));
  if (outputs_overlap(problem))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "the items of C overlap: stride_c is %" PRId64 ", for %" PRId64 " rows of %" PRId64
                        " elements with ldc = %" PRId64,
                        problem->stride_c, problem->m, problem->n, problem->ldc);
  return GEMMLAB_OK;
}

/* Why these inputs cannot give this C, or NULL. */
static const char *output_rule(const gemmlab_problem *problem) {
  const gemmlab_type c_type = gemmlab_c_type(problem);
  if (problem->type == GEMMLAB_E4M3)
    return c_type == GEMMLAB_I32 ? "they give bf16, f16 or f32" : NULL;
  if (problem->type == GEMMLAB_I8)
    return (c_type == GEMMLAB_I32) == (problem->scaling == GEMMLAB_SCALING_DEFAULT)
               ? NULL
               : "without scales they give i32, and with scales the out_type must be bf16, f16 or f32";
  if (c_type == problem->type || (c_type == GEMMLAB_F32 && gemmlab_type_size(problem->type) == 2))
    return NULL;
  return "of the wider types only f16 and bf16 have another, which is f32";
}

static gemmlab_status check_scaling(const gemmlab_problem *problem) {
  if ((unsigned)problem->scaling > GEMMLAB_SCALING_BLOCK)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "scaling %d is no gemmlab_scaling", (int)problem->scaling);
  if (problem->scaling != GEMMLAB_SCALING_DEFAULT && !gemmlab_is_8_bit(problem->type))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "scaling is for 8-bit inputs, not for %s",
                        gemmlab_type_name(problem->type));
  if (problem->scaling == GEMMLAB_SCALING_BLOCK && problem->type == GEMMLAB_I8)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "block scales are for e4m3; i8 takes tensor or row scales");
  return GEMMLAB_OK;
}

static gemmlab_status check_output(const gemmlab_problem *problem) {
  if ((unsigned)problem->out_type > GEMMLAB_OUT_I32)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "out_type %d is no gemmlab_out_type",
                        (int)problem->out_type);
  const gemmlab_type c_type = gemmlab_c_type(problem);
  const char *rule = output_rule(problem);
  if (rule)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s inputs cannot give %s output; %s",
                        gemmlab_type_name(problem->type), gemmlab_type_name(c_type), rule);
  if ((unsigned)problem->activation > GEMMLAB_SILU)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "activation %d is no gemmlab_activation",
                        (int)problem->activation);
  if (c_type == GEMMLAB_I32 && gemmlab_has_epilogue(problem))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a bias or an activation needs a floating type, not i32");
  return GEMMLAB_OK;
}

static gemmlab_status check_scalars(gemmlab_type c_type, double alpha, double beta) {
  if (c_type != GEMMLAB_I32)
    return GEMMLAB_OK;
  GEMMLAB_TRY(check_whole("alpha", alpha));
  return check_whole("beta", beta);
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
  GEMMLAB_TRY(check_scalars(gemmlab_c_type(problem), problem->alpha, problem->beta));
  GEMMLAB_TRY(check_batch_and_groups(problem));
  GEMMLAB_TRY(check_scaling(problem));
  GEMMLAB_TRY(check_output(problem));
  return check_spare("problem", problem->spare, sizeof problem->spare);
}

gemmlab_problem gemmlab_canonical(const gemmlab_problem *problem) {
  gemmlab_problem canonical = *problem;
  if (gemmlab_item_count(problem) == 1)
    canonical.batch = canonical.stride_a = canonical.stride_c = 0;
  if (gemmlab_b_count(problem) == 1)
    canonical.stride_b = 0;
  if (gemmlab_c_type(problem) == gemmlab_default_c_type(problem->type))
    canonical.out_type = GEMMLAB_OUT_DEFAULT;
  canonical.scaling = gemmlab_scaling_of(problem);
  return canonical;
}

static gemmlab_status check_pointer(const char *name, const void *pointer, gemmlab_type type) {
  if (!pointer)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand %s is NULL", name);
  if ((uintptr_t)pointer % gemmlab_type_size(type) != 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand %s is not aligned to one %s element", name,
                        gemmlab_type_name(type));
  return GEMMLAB_OK;
}

static gemmlab_status check_scales(const char *name, const float *scales, gemmlab_scaling scaling) {
  const bool optional = scaling == GEMMLAB_SCALING_DEFAULT || scaling == GEMMLAB_SCALING_TENSOR;
  return optional && !scales ? GEMMLAB_OK : check_pointer(name, scales, GEMMLAB_F32);
}

/* An operand that would be ignored is more likely a field forgotten in the problem. */
static gemmlab_status check_unused(const char *name, const void *pointer, bool asked_for) {
  if (pointer && !asked_for)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand %s is set, but the problem does not ask for it",
                        name);
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_check_operands(const gemmlab_problem *problem, const gemmlab_operands *operands) {
  if (!operands)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the operands are NULL");
  gemmlab_problem run = gemmlab_canonical(problem);
  if (operands->scalars) {
    run.alpha = operands->scalars->alpha;
    GEMMLAB_TRY(check_scalars(gemmlab_c_type(&run), run.alpha, operands->scalars->beta));
  }
  if (gemmlab_reads_inputs(&run)) {
    GEMMLAB_TRY(check_pointer("a", operands->a, run.type));
    GEMMLAB_TRY(check_pointer("b", operands->b, run.type));
    GEMMLAB_TRY(check_scales("scale_a", operands->scale_a, run.scaling));
    GEMMLAB_TRY(check_scales("scale_b", operands->scale_b, run.scaling));
  }
  if (gemmlab_writes_c(&run)) {
    GEMMLAB_TRY(check_pointer("c", operands->c, gemmlab_c_type(&run)));
    if (run.bias)
      GEMMLAB_TRY(check_pointer("bias", operands->bias, gemmlab_c_type(&run)));
    if (run.groups > 0)
      GEMMLAB_TRY(check_pointer("group_ends", operands->group_ends, GEMMLAB_I32));
  }
  GEMMLAB_TRY(check_unused("bias", operands->bias, run.bias));
  GEMMLAB_TRY(check_unused("group_ends", operands->group_ends, run.groups > 0));
  GEMMLAB_TRY(check_unused("scale_a", operands->scale_a, run.scaling != GEMMLAB_SCALING_DEFAULT));
  GEMMLAB_TRY(check_unused("scale_b", operands->scale_b, run.scaling != GEMMLAB_SCALING_DEFAULT));
  return check_spare("operands", &operands->spare, sizeof operands->spare);
}
