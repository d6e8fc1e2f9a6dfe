#include "common/parts.h"

#include "common/problem.h"
#include "common/scales.h"
#include "common/status.h"

/* An operand that is not read may be NULL, and stays so. */
static void *advanced(const void *pointer, int64_t elements, size_t size) {
  return pointer ? (char *)pointer + (size_t)elements * size : NULL;
}

static gemmlab_operands operands_from(const gemmlab_problem *p, const gemmlab_operands *operands,
                                      int64_t item, int64_t row, int64_t b_matrix) {
  const size_t size = gemmlab_type_size(p->type);
  gemmlab_operands part = *operands;
  part.a = advanced(operands->a, item * p->stride_a + row * (p->trans_a ? 1 : p->lda), size);
  part.b = advanced(operands->b, b_matrix * p->stride_b, size);
  part.c = advanced(operands->c, item * p->stride_c + row * p->ldc, gemmlab_c_size(p));
  part.scale_a =
      advanced(operands->scale_a, gemmlab_scale_index(gemmlab_scales_of_a(p), item, row, 0), sizeof(float));
  part.scale_b =
      advanced(operands->scale_b, gemmlab_scale_index(gemmlab_scales_of_b(p), b_matrix, 0, 0), sizeof(float));
  part.group_ends = NULL;
  return part;
}

gemmlab_status gemmlab_for_each_part(const gemmlab_problem *problem, const gemmlab_operands *operands,
                                     const int32_t *host_ends, gemmlab_part_action *action, void *context) {
  gemmlab_problem part = *problem;
  part.batch = part.groups = part.stride_a = part.stride_b = part.stride_c = 0;
  int64_t end = 0;
  for (int64_t i = 0; i < gemmlab_b_count(problem) && gemmlab_writes_c(problem); i++) {
    const int64_t start = end;
    if (problem->groups > 0) {
      if (host_ends[i] <= start || start == problem->m)
        continue;
      end = host_ends[i] < problem->m ? host_ends[i] : problem->m;
      part.m = end - start;
    }
    const gemmlab_operands own = operands_from(problem, operands, problem->groups > 0 ? 0 : i, start, i);
    GEMMLAB_TRY(action(&part, &own, context));
  }
  return GEMMLAB_OK;
}
