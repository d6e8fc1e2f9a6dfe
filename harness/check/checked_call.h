/* One call of a strategy on fresh inputs, and the judgement of what it left. Internal to the checker. */
#pragma once

#include "common/arithmetic.h"
#include "harness/check/checker.h"
#include "harness/check/conditions.h"
#include "harness/check/operands.h"

/* What the judge lets a kernel do with values below f32's normal range. */
typedef enum subnormals {
  SUBNORMALS_KEPT,
  SUBNORMAL_RESULTS_FLUSHED,
  SUBNORMAL_INPUTS_FLUSHED_TOO
} subnormals;

typedef struct call_spec {
  input_class inputs;
  bool rescaled; /* the same values times a factor: other inputs, with no other reference; and other runs.
                    8-bit values have no room for a factor, and are drawn anew */
  unsigned conditions;
  subnormals subnormals;
  double limit;           /* 0 for the class's own */
  replay_function replay; /* NULL for a direct call */
  void *context;
} call_spec;

/* An element that is not what it should be. */
typedef struct witness {
  matrix_name matrix;
  int64_t index; /* into its buffer; NOWHERE if no element is wrong any more */
  uint64_t bits;
  double expected;
} witness;

typedef struct outcome {
  gemmlab_status status; /* of the call and the sweeps; the rest holds only for GEMMLAB_OK */
  test_data data;        /* its tables and reference are on the host, and last as long as the checker */
  tally found;
  witness first_stray, example; /* the example is a wrong element of C, if there is one */
  bool late; /* C was right only once the other streams had finished too; `found` is from before that */
} outcome;

outcome checked_call(checker *checks, const kernel_under_test *tested, const call_spec *call);

/* Judges what the last call left once more, by the terms of `call`. If it is right by those, so is *seen now.
 */
bool checker_accepts(checker *checks, const kernel_under_test *tested, const call_spec *call, outcome *seen);

/* How many bits the sums of an e4m3 kernel keep from one block of K to the next: 24 if they are in f32. 0
 * where the case is too small to tell, or the call fails. It overwrites the operands. */
int measure_sum_bits(checker *checks, const kernel_under_test *tested);

/* With a new plan and new operands, so the outcome's tables and reference are gone. */
outcome checked_call_afresh(const check_case *the_case, const kernel_under_test *tested,
                            const call_spec *call);

/* By more than the last bits of real sums, which atomic additions change from call to call. */
bool outcomes_differ(const outcome *one, const outcome *other);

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

static inline bool outcome_is_wrong(const outcome *seen) {
  return seen->status == GEMMLAB_OK && !tally_is_clean(&seen->found);
}

/* A call that could not be made is neither right nor wrong. */
static inline bool outcome_is_right(const outcome *seen) {
  return seen->status == GEMMLAB_OK && tally_is_clean(&seen->found);
}

/* What an element of C should have been, rounded to its type. */
static inline double outcome_expected(const outcome *seen, position at) {
  return element_rounded(c_type_of(&seen->data), expected_at(&seen->data, at).value);
}

static inline double relative_error(const tally *found) {
  return found->error_squares == 0 ? 0 : sqrt(found->error_squares / found->reference_squares);
}

static inline bool runs_on_host(const kernel_under_test *tested) {
  return tested->strategy->flags & GEMMLAB_ON_HOST;
}

/* Such a function starts from finite values in C, since tutorials compute 0 * C where BLAS would not read it.
 */
static inline bool takes_beta(const kernel_under_test *tested, gemmlab_type type) {
  return tested->beta_types & GEMMLAB_TYPE_BIT(type);
}

/* `size` rounded up to what the kernel needs of M, N or K, which are sides 0, 1 and 2. */
static inline int64_t side_for_kernel(const kernel_under_test *tested, int side, int64_t size) {
  return round_up(size, larger(1, tested->multiples[side]));
}
