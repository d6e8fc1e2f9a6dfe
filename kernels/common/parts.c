#include "common/parts.h"

#include "common/problem.h"
#include "common/status.h"

/* An operand that is not read may be NULL, and stays so. */
static void *advanced(const void *pointer, int64_t elements, size_t size) {
  return pointer ? (char *)pointer + (size_t)elements * size : NULL;
}

static gemmlab_operands moved(const gemmlab_problem *problem, const gemmlab_operands *operands, int64_t a,
                              int64_t b, int64_t c) {
  gemmlab_operands part = *operands;
  part.a = advanced(operands->a, a, gemmlab_type_size(problem->type));
  part.b = advanced(operands->b, b, gemmlab_type_size(problem->type));
  part.c = advanced(operands->c, c, gemmlab_c_size(problem));
  part.group_ends = NULL;
  return part;
}

gemmlab_status gemmlab_for_each_part(const gemmlab_problem *problem, const gemmlab_operands *operands,
                                     const int32_t *host_ends, gemmlab_part_action *action, void *context) {
  gemmlab_problem part = *problem;
  part.batch = part.groups = part.stride_a = part.stride_b = part.stride_c = 0;
  int64_t end = 0;
  for (int64_t i = 0; i < gemmlab_b_count(problem) && gemmlab_writes_c(problem); i++) {
    int64_t a = i * problem->stride_a, c = i * problem->stride_c;
    if (problem->groups > 0) {
      const int64_t start = end;
      if (host_ends[i] <= start || start == problem->m)
        continue;
      end = host_ends[i] < problem->m ? host_ends[i] : problem->m;
      part.m = end - start;
      a = problem->trans_a ? start : start * problem->lda;
      c = start * problem->ldc;
    }
    const gemmlab_operands own = moved(problem, operands, a, i * problem->stride_b, c);
    GEMMLAB_TRY(action(&part, &own, context));
  }
  return GEMMLAB_OK;
}
