/* A case while it is being measured, and the one way to run a kernel's code in it. For this folder's own
 * files. */
#pragma once

#include "harness/measure/measurement.h"
#include "harness/measure/timer.h"

typedef struct run_state {
  const measurement *measurement;
  int number;
  kernel_run run;
  terms *terms;
  gemmlab_copied_call copied; /* if it rotates */
  timer timer;
  bool prepared, timed;
  cache_mode mode; /* being sampled, or the last that was */
  double samples[MOST_SAMPLES], spent_s;
} run_state;

typedef struct case_state {
  const measurement *measurement;
  run_state *states;
  size_t count;
  measurement_end end;
} case_state;

static inline bool is_running(const run_state *state) { return state->run.result->status == ROW_OK; }

/* Whether a step of the timing succeeded; if not, the kernel has crashed. */
bool succeeded(run_state *state, gemmlab_status status);

/* Every step that runs a kernel's code goes through here, so that a crash or a hang is blamed on it. Does
 * nothing once the kernel has failed or the case must start again. */
void guard(case_state *all, run_state *state, void (*step)(run_state *));
