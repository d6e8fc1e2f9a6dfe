/* One call of a strategy on fresh inputs, and the judgement of what it left. For the checker's own files. */
#pragma once

#include "common/arithmetic.h"
#include "harness/check/layouts.h"
#include "harness/check/operands.h"
#include "harness/check/verify.h"

typedef struct attempt {
  input_class inputs;
  bool rescaled; /* the same values times a factor: other inputs, with no other reference */
  bool zeroed_c;
  double limit;           /* 0 for the class's own */
  replay_function replay; /* NULL for a direct call */
  void *context;
} attempt;

typedef struct outcome {
  gemmlab_status status; /* of the call and the sweeps; the rest holds only for GEMMLAB_OK */
  scene set;
  tally found;
  bool late; /* C was right only once the other streams had finished too; `found` is from before that */
} outcome;

outcome attempt_run(checker *checks, const check_subject *subject, const attempt *tried);

/* Puts the case's own inputs in place. */
gemmlab_status checker_stage(checker *checks, const check_subject *subject);

const check_case *checker_case(const checker *checks);

/* What stands at `index` of one of the subject's buffers now. */
uint64_t checker_peek(const checker *checks, const check_subject *subject, matrix_name matrix, int64_t index);

/* What C[row][column] should have been, rounded to its type. */
double checker_expected(const checker *checks, const outcome *seen, int64_t row, int64_t column);

/* A checker and a plan for one case. */
typedef struct rig {
  checker *checks;
  check_subject subject;
} rig;

gemmlab_status rig_open(rig *opened, const check_case *the_case, const check_subject *subject);
void rig_close(rig *opened);

static inline bool outcome_is_right(const outcome *seen) {
  return seen->status == GEMMLAB_OK && tally_is_clean(&seen->found);
}

static inline double relative_error(const tally *found) {
  return found->error_squares == 0 ? 0 : sqrt(found->error_squares / found->reference_squares);
}

static inline bool subject_on_host(const check_subject *subject) {
  return subject->strategy->flags & GEMMLAB_ON_HOST;
}

/* `size` rounded up to what the subject needs of M, N or K, which are sides 0, 1 and 2. */
static inline int64_t side_for_subject(const check_subject *subject, int side, int64_t size) {
  return round_up(size, later(1, subject->multiples[side]));
}
