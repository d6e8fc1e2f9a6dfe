/* Finds out what kind of mistake made an answer wrong, by trying one explanation after another. */
#pragma once

#include "harness/check/checked_call.h"

typedef enum fault_kind {
  FAULT_OTHER_STREAM,
  FAULT_STALE,
  FAULT_STOPPED,
  FAULT_RACE, /* up to here, faults depend on timing or on earlier calls */
  FAULT_ONLY_SQUARES,
  FAULT_ONLY_CUBES,
  FAULT_TRANSPOSED,
  FAULT_STRAY_WRITE,
  FAULT_NO_OUTPUT,
  FAULT_EDGE,
  FAULT_GAPS,
  FAULT_READS_C,
  FAULT_NOT_FINITE,
  FAULT_ZEROS,
  FAULT_K_TAIL,
  FAULT_PRECISION,
  FAULT_VALUES,
} fault_kind;

/* An element that is not what it should be. */
typedef struct witness {
  matrix_name matrix;
  int64_t index; /* into its buffer; NOWHERE if no element is wrong any more */
  uint64_t bits;
  double expected;
} witness;

typedef struct diagnosis {
  fault_kind kind;
  call_spec call;
  outcome seen;
  witness example;
  int64_t depth_summed; /* for FAULT_K_TAIL */
} diagnosis;

/* `seen` is the wrong outcome of `call`, and is still in the operands. `before` is the right outcome of the
 * call before it, or NULL. The diagnosis calls the kernel again, on this shape and on others. */
diagnosis diagnose(checker *checks, const kernel_under_test *tested, const call_spec *call,
                   const outcome *seen, const outcome *before);

/* The same kind of fault on the smallest shape that a short search finds, which may be the given one. */
diagnosis smallest_failure(const check_case *the_case, const kernel_under_test *tested,
                           const diagnosis *found);
