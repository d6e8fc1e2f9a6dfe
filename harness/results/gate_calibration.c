#include "harness/results/gate_calibration.h"

#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

enum { RUNS_FOR_POWER = 200 };
#define WANTED_POWER 0.9

typedef struct replay {
  const gate_sample *sample;
  unsigned short random[3];
  size_t planted_row;
  double planted_log, spent_s;
} replay;

static double draw_round(gate *gate, int part, int round) {
  replay *replay = gate->context;
  const struct gate *measured = replay->sample->measured;
  for (int side = 0; side < SIDE_COUNT; side++) {
    const long drawn = nrand48(replay->random) % (SIDE_COUNT * measured->rounds[part]);
    for (size_t i = 0; i < gate->row_count; i++)
      if (gate->rows[i].part == part)
        gate->rows[i].log_us[side][round] =
            measured->rows[i].log_us[drawn % SIDE_COUNT][drawn / SIDE_COUNT] +
            (side == SIDE_NEW && i == replay->planted_row ? replay->planted_log : 0);
  }
  replay->spent_s += replay->sample->round_s[part];
  return replay->sample->round_s[part];
}

static size_t draw_judged_row(replay *replay) {
  const gate *measured = replay->sample->measured;
  size_t drawn = 0;
  for (size_t i = 0, seen = 0; i < measured->row_count; i++)
    if (measured->rows[i].state == GATE_SUSPECT && nrand48(replay->random) % ++seen == 0)
      drawn = i;
  return drawn;
}

gate_rates gate_replay(const gate_sample *sample, double planted, int runs) {
  const gate *measured = sample->measured;
  replay replay = {
      .sample = sample, .random = {0x330e, sample->seed, sample->seed >> 16}, .planted_log = log1p(planted)};
  gate_row *rows = must_have(calloc(measured->row_count + 1, sizeof *rows));
  int regressed_runs = 0, inconclusive_runs = 0;
  for (int run = 0; run < runs; run++) {
    for (size_t i = 0; i < measured->row_count; i++)
      rows[i] = measured->rows[i];
    replay.planted_row = draw_judged_row(&replay);
    gate gate = {.settings = measured->settings,
                 .rows = rows,
                 .row_count = measured->row_count,
                 .part_count = measured->part_count,
                 .measure = draw_round,
                 .context = &replay};
    gate_run(&gate);
    const gate_state worst = gate_worst_state(&gate);
    regressed_runs += worst == GATE_REGRESSED;
    inconclusive_runs += worst == GATE_SUSPECT || worst == GATE_CONTROL_SLOWED;
  }
  free(rows);
  return (gate_rates){(double)regressed_runs / runs, (double)inconclusive_runs / runs, replay.spent_s / runs};
}

double gate_smallest_seen(const gate_sample *sample) {
  /* In tenths of a percent, in steps that grow with the slowdown. */
  for (long tenths = lround(1000 * sample->measured->settings.min_slowdown); tenths <= 1000;
       tenths += 1 + tenths / 16)
    if (gate_replay(sample, tenths / 1000.0, RUNS_FOR_POWER).regressed >= WANTED_POWER)
      return tenths / 1000.0;
  return NAN;
}
