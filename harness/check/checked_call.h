/* One call of a strategy on fresh inputs, and the judgement of what it left. Internal to the checker. */
#pragma once

#include "common/arithmetic.h"
#include "harness/check/checker.h"
#include "harness/check/operands.h"

typedef struct call_spec {
  input_class inputs;
  bool rescaled; /* the same values times a factor: other inputs, with no other reference */
  bool zeroed_c;
  double limit;           /* 0 for the class's own */
  replay_function replay; /* NULL for a direct call */
  void *context;
} call_spec;

typedef struct outcome {
  gemmlab_status status; /* of the call and the sweeps; the rest holds only for GEMMLAB_OK */
  test_data data;        /* its tables and reference are on the host, and last as long as the checker */
  tally found;
  bool late; /* C was right only once the other streams had finished too; `found` is from before that */
} outcome;

outcome checked_call(checker *checks, const kernel_under_test *tested, const call_spec *call);

/* What stands at `index` of one of the kernel's buffers now. */
uint64_t checker_peek(const checker *checks, const kernel_under_test *tested, matrix_name matrix,
                      int64_t index);

/* A checker and a plan for one case. */
typedef struct planned_case {
  checker *checks;
  kernel_under_test tested;
} planned_case;

gemmlab_status planned_case_open(planned_case *opened, const check_case *the_case,
                                 const kernel_under_test *tested);
void planned_case_close(planned_case *opened);

static inline bool outcome_is_right(const outcome *seen) {
  return seen->status == GEMMLAB_OK && tally_is_clean(&seen->found);
}

/* What C[row][column] should have been, rounded to its type. */
static inline double outcome_expected(const outcome *seen, int64_t row, int64_t column) {
  return element_rounded(seen->data.problem.type, expected_at(&seen->data, row, column).product);
}

static inline double relative_error(const tally *found) {
  return found->error_squares == 0 ? 0 : sqrt(found->error_squares / found->reference_squares);
}

static inline bool runs_on_host(const kernel_under_test *tested) {
  return tested->strategy->flags & GEMMLAB_ON_HOST;
}

/* `size` rounded up to what the kernel needs of M, N or K, which are sides 0, 1 and 2. */
static inline int64_t side_for_kernel(const kernel_under_test *tested, int side, int64_t size) {
  return round_up(size, larger(1, tested->multiples[side]));
}
