/* What became of a program's calls. `gemmlab exec` makes a file of this form, and every process of the
 * program maps it, so the counts survive a crash. */
#pragma once

#include "gemmlab.h"

#include <stdatomic.h>

#define REPORT_VARIABLE "GEMMLAB_EXEC_REPORT"

typedef enum call_fate {
  TAKEN,
  PASSED_NO_GAIN,
  PASSED_TYPES,
  PASSED_MODE,
  PASSED_DEVICE_SCALARS,
  PASSED_EPILOGUE,
  PASSED_ATTRIBUTE,
  PASSED_SEPARATE_C,
  PASSED_EMPTY,
  PASSED_INVALID,
  PASSED_NO_CARD,
  PASSED_NO_ROOM,
  PASSED_FAILURE,
  FATE_COUNT
} call_fate;

/* One call that ran both ways. */
typedef struct call_comparison {
  gemmlab_problem problem;
  double difference; /* the largest, as a share of the largest value in cuBLAS's result */
  float own_ms, cublas_ms;
  atomic_bool is_whole;
} call_comparison;

enum { MOST_COMPARISONS = 4096 };

typedef struct exec_report {
  _Atomic uint64_t calls[FATE_COUNT];
  _Atomic double multiplications[FATE_COUNT];
  _Atomic uint64_t comparison_count; /* may pass MOST_COMPARISONS */
  call_comparison comparisons[MOST_COMPARISONS];
} exec_report;

/* These do nothing in a process that has no report. */
void report_call(call_fate fate, const gemmlab_problem *problem);
call_comparison *report_next_comparison(void); /* NULL when there is no room */
