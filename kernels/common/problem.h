/* What makes a problem and its operands valid. */
#pragma once

#include "gemmlab.h"

gemmlab_status gemmlab_check_problem(const gemmlab_problem *problem);
gemmlab_status gemmlab_check_operands(const gemmlab_problem *problem, const gemmlab_operands *operands);

static inline bool gemmlab_writes_c(const gemmlab_problem *problem) {
  return problem->m > 0 && problem->n > 0;
}

static inline bool gemmlab_reads_inputs(const gemmlab_problem *problem) {
  return gemmlab_writes_c(problem) && problem->k > 0 && problem->alpha != 0;
}
