/* The parent's side of measuring: has a worker run each case, and turns its crashes and hangs into results.
 */
#pragma once

#include "harness/measure/benchmark.h"
#include "harness/measure/worker.h"

typedef struct supervisor supervisor;

typedef struct supervisor_settings {
  int device;
  unsigned caches;
  sampling sampling;
  double timeout_s;
} supervisor_settings;

/* Starts a worker and learns the machine from it. NULL, after a complaint or an interrupt, on failure. */
supervisor *supervisor_create(const benchmark *benchmark, supervisor_settings settings);
void supervisor_destroy(supervisor *supervisor);

const machine *supervisor_machine(const supervisor *supervisor);

/* One result for each kernel, valid until the next call. NULL, after a complaint or an interrupt, if the
 * run cannot go on. */
const result *supervisor_measure(supervisor *supervisor, size_t index);

/* Describes the machine without starting CUDA in this process. Complains on failure. */
bool machine_inspect(machine *machine, int device);

/* For a task before the first case, whose effects the cases can then use. */
worker *supervisor_worker(supervisor *supervisor);
