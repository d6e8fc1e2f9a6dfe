/* Feeds the gate's rule with real times: starts the two programs in turn, and reads what they write. */
#pragma once

#include "bench/cli/options.h"
#include "harness/results/compare.h"
#include "harness/results/gate.h"

/* The kernel that shows the card's drift. */
#define GATE_CONTROL "cublas"

typedef struct gate_processes {
  const char *programs[SIDE_COUNT];
  const char *kernel_files[SIDE_COUNT]; /* NULL, or the one that each side runs */
  word_list commands[GATE_MAX_PARTS];   /* what follows the program's name, less --out */
  comparison_limits limits;

  comparison_list comparisons; /* one for each of the gate's rows, in their order */
  saved_results first_results[GATE_MAX_PARTS][SIDE_COUNT];
  exit_status failure; /* why measuring stopped */
  bool new_has_fault;  /* it exited 1, which it may do with every row ok */
} gate_processes;

/* A gate's `measure`, whose context is a gate_processes. */
double measure_processes(gate *gate, int part, int round);

/* Puts what the gate decided into the comparisons. */
void conclude_comparisons(const gate *gate, gate_processes *processes);

void free_gate_processes(gate_processes *processes);
