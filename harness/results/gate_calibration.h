/* What the gate would do on a kernel: its rule, replayed on processes drawn at random from some that were
 * measured there. Whole processes are drawn, so rows that move together still do. */
#pragma once

#include "harness/results/gate.h"

#include <stdint.h>

typedef struct gate_sample {
  const gate *measured; /* one program on both sides, with its rows not yet judged */
  double round_s[GATE_MAX_PARTS];
  uint64_t seed;
} gate_sample;

typedef struct gate_rates {
  double regressed, inconclusive; /* shares of the runs */
  double mean_s;
} gate_rates;

/* Replays the gate, each time with one judged row, drawn at random, made slower by `planted`, which may be 0.
 */
gate_rates gate_replay(const gate_sample *sample, double planted, int runs);

/* The smallest slowdown of one row that is called a regression nine times in ten; NAN if none up to 100% is.
 */
double gate_smallest_seen(const gate_sample *sample);
