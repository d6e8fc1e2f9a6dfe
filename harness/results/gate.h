/* The gate's rule: which rows to measure again, and when one has regressed. It starts no process and reads no
 * clock, so it runs on simulated and resampled times as it does on real ones. docs/gate.md explains it.
 *
 * A part is a command, such as run or step. A round of a part is one process of each program. */
#pragma once

#include "harness/results/slowdown.h"

#include <stdbool.h>
#include <stddef.h>

enum { GATE_MAX_PARTS = 2, GATE_MAX_ROUNDS = 40, GATE_NO_CONTROL = -1 };

typedef enum gate_side { SIDE_BASE, SIDE_NEW, SIDE_COUNT } gate_side;

typedef enum gate_state {
  GATE_UNJUDGED,
  GATE_CLEARED,
  GATE_SUSPECT,        /* at the end: too noisy to tell */
  GATE_CONTROL_SLOWED, /* surely slower, but so is its control */
  GATE_REGRESSED,
} gate_state;

typedef struct gate_row {
  int part;
  int control; /* the index of the row that shows the card's drift, or GATE_NO_CONTROL */
  gate_state state;
  int recheck_from; /* the first round of its second measurement; 0 during the first */
  double log_us[SIDE_COUNT][GATE_MAX_ROUNDS];
} gate_row;

typedef struct gate_settings {
  double min_slowdown;
  double budget_s;
  int least_rounds; /* for every row; at least 2 */
} gate_settings;

extern const gate_settings DEFAULT_GATE_SETTINGS;

typedef struct gate {
  gate_settings settings;
  gate_row *rows; /* those to be judged start as GATE_SUSPECT */
  size_t row_count;
  int part_count;
  int rounds[GATE_MAX_PARTS];

  /* Fills log_us[...][round] of the part's rows. It may add rows in round 0, and make any GATE_UNJUDGED.
   * Returns the seconds that it took, or a negative number to stop the gate. */
  double (*measure)(struct gate *gate, int part, int round);
  void *context;
} gate;

/* False if `measure` stopped it. */
bool gate_run(gate *gate);

/* The last in the order of gate_state that any row has. */
gate_state gate_worst_state(const gate *gate);

/* The row's slowdown over rounds `from` to `to` - 1, less the card's drift where that steadies it. */
slowdown gate_slowdown(const gate *gate, const gate_row *row, int from, int to);
