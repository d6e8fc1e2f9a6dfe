/* What a benchmark tells the harness. A benchmark is a list of cases and a list of kernels; the harness
 * checks every kernel in every case, times the ones that pass, and checks them again.
 *
 * The functions from `admit` on run in a worker, a forked copy of the program that may crash or be killed at
 * any time. The parent must not have used CUDA or OpenMP, and sees nothing of the worker but the results. */
#pragma once

#include "baseline/rotation.h"
#include "harness/csv/csv_writer.h"
#include "harness/measure/machine.h"
#include "harness/measure/result.h"

#include "gemmlab.h"

#include <stdio.h>

typedef struct kernel {
  const char *name;
  bool on_host;           /* timed by the clock; the others are skipped where there is no GPU */
  bool baseline;          /* the fastest baseline of a case gives the ratio column */
  bool foreign;           /* the user's code, which may synchronise, allocate or use other streams */
  bool may_return_result; /* in memory of its own; only a check pays for the copy to the output */

  /* For kernels that are GEMM strategies. The harness does not read these. */
  const gemmlab_strategy *strategy;
  int variant;
  const struct plugin *plugin; /* in place of `strategy`, for a file of the user's */
} kernel;

typedef struct case_info {
  char group[32];   /* "f32"; winners are listed by group */
  char label[192];  /* "1000" */
  double work;      /* operations or bytes in a call, for the rate column */
  const char *name; /* the user's, or NULL */
  int64_t calls;    /* its weight in a total; 0 where the cases have none */
  bool probe;       /* checked only, with no rows; a fault fails its kernel in the group's later cases */
} case_info;

/* One kernel in one case. */
typedef struct kernel_run {
  const kernel *kernel;
  void *shared;          /* what `open` returned */
  void *own;             /* the benchmark's, from `prepare` to `release` */
  gemmlab_stream stream; /* every call goes here; NULL for a kernel on the host */
  result *result;
  bool rotating;   /* it is planned for the rotating mode, and timed in no other */
  bool rechecking; /* the timing is over, and a returned result must reach the output */
  bool graphed;    /* from `recheck` on: its calls were timed as a graph, so they can be captured */
} kernel_run;

/* Calls made just as the timed ones were. */
typedef struct replay {
  int calls;
  bool (*run)(const struct replay *replay); /* returns when they are done; false if they failed */
  void *context;
  int copies; /* that the calls go through; 0 if they are on the original operands */
} replay;

/* A function that returns false or NULL says why through result_fail. */
typedef struct benchmark {
  const void *context;
  const kernel *kernels;
  size_t kernel_count, case_count;
  case_info (*describe)(const void *context, size_t index);

  /* Columns: kernel, the keys, cache, status, times, the rate, the ratio, error, note, the extras, and then
   * the provenance. put_cells fills the keys and the extras. */
  const char *key_columns, *extra_columns; /* names joined by commas; the extras may be NULL */
  const char *rate_column, *rate_heading;  /* work a nanosecond: "gflops", "GFLOP/s"; may be NULL */
  const char *ratio_column, *baseline_name;
  void (*put_cells)(const void *context, size_t index, const result *result, cache_mode mode,
                    const machine *machine, csv_writer *csv);
  /* Optional: a few words to end a line of the table. */
  void (*annotate)(const void *context, size_t index, const result *result, const machine *machine,
                   char *text, size_t size);

  /* Optional: the least possible time over the measured one; NAN where it is unknown. */
  double (*limit_share)(const void *context, size_t index, const result *result, cache_mode mode,
                        const machine *machine);

  /* Optional: the command that shows again how a kernel crashed or hung its worker. */
  void (*put_rerun)(const void *context, size_t index, const kernel *kernel, FILE *to);

  /* Optional: turns a kernel away before the case is opened, which it is not if none remains. */
  bool (*admit)(const void *context, size_t index, const kernel *kernel, result *result);

  /* Makes the case's inputs and reference. On NULL, every kernel gets `failure`. */
  void *(*open)(const void *context, size_t index, const machine *machine, result *failure);
  void (*close)(void *shared);

  /* Plans the kernel. `release` follows only if it succeeds. */
  bool (*prepare)(kernel_run *run);
  void (*release)(kernel_run *run);

  /* Judges the kernel and sets the result's error. It waits for the whole device, not the stream. */
  bool (*verify)(kernel_run *run);

  /* Optional: puts the inputs to be timed in place, after the last `verify` of the case. */
  bool (*stage)(void *shared, result *failure);

  /* Enqueues one call, or on the host makes it. On failure, gemmlab_last_error says why. */
  gemmlab_status (*call)(const kernel_run *run);

  /* Optional, for the rotating mode. `make_copies` follows `stage`, and sets the call's `copies` and
   * `copy_bytes`; a single copy stands for the original operands. */
  bool (*make_copies)(void *shared, gemmlab_copied_call *call, result *failure);
  gemmlab_status (*call_on_copy)(const kernel_run *run, int copy);
  void (*free_copies)(void *shared);

  /* After all timing: spoils the output, runs `replay`, and judges what it left. */
  bool (*recheck)(kernel_run *run, const replay *replay);
  bool calls_change_state; /* a call's outcome depends on the calls before it, so replays make one call */

  /* Optional: further measurements of a kernel that has passed, for the result's metrics. */
  void (*examine)(kernel_run *run);
} benchmark;

/* The fastest baseline's time among one case's results; NULL if none was timed. */
const summary *baseline_time(const benchmark *benchmark, const result *results, cache_mode mode);

/* Ends the result's note with the command that shows its failure again, if the benchmark has one. */
void add_rerun(const benchmark *benchmark, size_t index, const kernel *kernel, result *result);
