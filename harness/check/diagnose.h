/* Finds out what kind of mistake made an answer wrong, by trying one explanation after another. */
#pragma once

#include "harness/check/mix_ups.h"
#include "harness/check/scale_mix_ups.h"

typedef enum fault_kind {
  FAULT_OTHER_STREAM,
  FAULT_STALE,
  FAULT_STOPPED,
  FAULT_EARLY_START,
  FAULT_COLD,
  FAULT_BACK_TO_BACK,
  FAULT_RACE, /* up to here, faults depend on timing or on earlier calls */
  FAULT_ONLY_SQUARES,
  FAULT_ONLY_CUBES,
  FAULT_MIX_UP,
  FAULT_SCALES,
  FAULT_TRANSPOSED,
  FAULT_COLUMN_MAJOR,
  FAULT_READS_TRANSPOSED,
  FAULT_SHARED_MEMORY,
  FAULT_STRAY_WRITE,
  FAULT_NO_OUTPUT,
  FAULT_LAST_ITEMS,
  FAULT_EDGE,
  FAULT_GAPS,
  FAULT_READS_C,
  FAULT_NEEDS_NAN_IN_C,
  FAULT_NOT_FINITE,
  FAULT_ZEROS,
  FAULT_K_TAIL,
  FAULT_ACTIVATION,
  FAULT_ONLY_SINGLE,
  FAULT_PRECISION,
  FAULT_VALUES,
} fault_kind;

typedef struct diagnosis {
  fault_kind kind;
  call_spec call;
  outcome seen;
  witness example;
  mix_up mixed_up;      /* for FAULT_MIX_UP */
  scale_mix_up scales;  /* for FAULT_SCALES */
  int64_t depth_summed; /* for FAULT_K_TAIL */
  unsigned by_columns;  /* for FAULT_READS_TRANSPOSED: a bit for each matrix that it takes as column-major */
} diagnosis;

/* `seen` is the wrong outcome of `call`, and is still in the operands. `before` is the right outcome of the
 * call before it, or NULL. The diagnosis calls the kernel again, on this shape and on others. */
diagnosis diagnose(checker *checks, const kernel_under_test *tested, const call_spec *call,
                   const outcome *seen, const outcome *before);
