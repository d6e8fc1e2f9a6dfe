/* What makes a problem and its operands valid, and what follows from a valid problem's fields. */
#pragma once

#include "common/types.h"
#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

gemmlab_status gemmlab_check_problem(const gemmlab_problem *problem);
gemmlab_status gemmlab_check_operands(const gemmlab_problem *problem, const gemmlab_operands *operands);

/* The same problem with zero in each field that says nothing, such as a batch of 1 and its strides, but
 * with e4m3's scaling spelled out. Strategies see this form. */
gemmlab_problem gemmlab_canonical(const gemmlab_problem *problem);

static inline bool gemmlab_writes_c(const gemmlab_problem *problem) {
  return problem->m > 0 && problem->n > 0;
}

static inline bool gemmlab_reads_inputs(const gemmlab_problem *problem) {
  return gemmlab_writes_c(problem) && problem->k > 0 && problem->alpha != 0;
}

static inline int64_t gemmlab_item_count(const gemmlab_problem *problem) {
  return problem->batch > 1 ? problem->batch : 1;
}

/* How many matrices lie stride_b apart: one for each item or group. */
static inline int64_t gemmlab_b_count(const gemmlab_problem *problem) {
  return problem->groups > 0 ? problem->groups : gemmlab_item_count(problem);
}

static inline gemmlab_type gemmlab_default_c_type(gemmlab_type type) {
  return type == GEMMLAB_E4M3 ? GEMMLAB_BF16 : type == GEMMLAB_I8 ? GEMMLAB_I32 : type;
}

/* With e4m3's default spelled out, so GEMMLAB_SCALING_DEFAULT means no scales. */
static inline gemmlab_scaling gemmlab_scaling_of(const gemmlab_problem *problem) {
  const bool implied = problem->type == GEMMLAB_E4M3 && problem->scaling == GEMMLAB_SCALING_DEFAULT;
  return implied ? GEMMLAB_SCALING_TENSOR : problem->scaling;
}

/* The type of C and of the bias. tf32 is stored as f32, so it stays tf32 when f32 is asked for. */
static inline gemmlab_type gemmlab_c_type(const gemmlab_problem *problem) {
  switch (problem->out_type) {
  case GEMMLAB_OUT_DEFAULT:
    break;
  case GEMMLAB_OUT_F32:
    return problem->type == GEMMLAB_TF32 ? GEMMLAB_TF32 : GEMMLAB_F32;
  case GEMMLAB_OUT_F16:
    return GEMMLAB_F16;
  case GEMMLAB_OUT_BF16:
    return GEMMLAB_BF16;
  case GEMMLAB_OUT_I32:
    return GEMMLAB_I32;
  }
  return gemmlab_default_c_type(problem->type);
}

static inline size_t gemmlab_c_size(const gemmlab_problem *problem) {
  return gemmlab_type_size(gemmlab_c_type(problem));
}

static inline bool gemmlab_has_epilogue(const gemmlab_problem *problem) {
  return problem->bias || problem->activation != GEMMLAB_LINEAR;
}

/* The GEMMLAB_TAKES_ flags that a strategy needs to be handed this problem; 0 for a plain product. */
static inline unsigned gemmlab_features(const gemmlab_problem *problem) {
  return (problem->batch > 1 ? GEMMLAB_TAKES_BATCH : 0) | (problem->groups > 0 ? GEMMLAB_TAKES_GROUPS : 0) |
         (gemmlab_c_type(problem) != problem->type ? GEMMLAB_TAKES_OUT_TYPE : 0) |
         (gemmlab_has_epilogue(problem) ? GEMMLAB_TAKES_EPILOGUE : 0) |
         (gemmlab_scaling_of(problem) != GEMMLAB_SCALING_DEFAULT ? GEMMLAB_TAKES_SCALING : 0);
}

/* The elements from the first of `count` matrices to the end of the last; 0 if they are empty. */
static inline int64_t gemmlab_extent(int64_t rows, int64_t columns, bool transposed, int64_t ld,
                                     int64_t count, int64_t stride) {
  if (rows == 0 || columns == 0)
    return 0;
  return (count - 1) * stride + (transposed ? (columns - 1) * ld + rows : (rows - 1) * ld + columns);
}

static inline int64_t gemmlab_a_extent(const gemmlab_problem *p) {
  return gemmlab_extent(p->m, p->k, p->trans_a, p->lda, gemmlab_item_count(p), p->stride_a);
}

static inline int64_t gemmlab_b_extent(const gemmlab_problem *p) {
  return gemmlab_extent(p->k, p->n, p->trans_b, p->ldb, gemmlab_b_count(p), p->stride_b);
}

static inline int64_t gemmlab_c_extent(const gemmlab_problem *p) {
  return gemmlab_extent(p->m, p->n, false, p->ldc, gemmlab_item_count(p), p->stride_c);
}

#ifdef __cplusplus
}
#endif
