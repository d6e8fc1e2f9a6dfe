#include "harness/results/gate.h"

#include <math.h>

const gate_settings DEFAULT_GATE_SETTINGS = {.min_slowdown = 0.03, .budget_s = 27, .least_rounds = 2};

enum { MOST_SCREENING_ROUNDS = 6, FIRST_ROUNDS = 4 };
#define SCREENING_SHARE_OF_BUDGET (1.0 / 3)
#define SIGNIFICANCE_OF_ALL_ROWS 0.05
#define SIGNIFICANCE_OF_ONE_ROW 0.01
#define COIN_FLIP_ALARMS 0.001
#define EARLY_SHARE_OF_LIMIT (2.0 / 3)
#define WIDEST_SHARE_OF_LIMIT (5.0 / 3)
#define SAME_SHARE_OF_LIMIT (1.0 / 5)

/* ---- One row ---- */

static double limit_of(const gate *gate) { return log1p(gate->settings.min_slowdown); }

/* A few rounds clear a row only if it is well inside the limit. */
static double early_limit_of(const gate *gate) { return EARLY_SHARE_OF_LIMIT * limit_of(gate); }

static slowdown plain_slowdown(const gate_row *row, int from, int to) {
  return slowdown_between(row->log_us[SIDE_BASE] + from, row->log_us[SIDE_NEW] + from, to - from);
}

static slowdown slowdown_beside(const gate_row *row, const gate_row *control, int from, int to) {
  double ratios[SIDE_COUNT][GATE_MAX_ROUNDS];
  for (int side = 0; side < SIDE_COUNT; side++)
    for (int round = from; round < to; round++)
      ratios[side][round] = row->log_us[side][round] - control->log_us[side][round];
  return slowdown_between(ratios[SIDE_BASE] + from, ratios[SIDE_NEW] + from, to - from);
}

/* Whether the control took clearly longer in every process of the `slow` side than in any of the other. */
static bool control_is_slower_on(const gate *gate, const gate_row *row, gate_side slow, int from, int to) {
  const gate_row *control = &gate->rows[row->control];
  double fastest = INFINITY, slowest_other = -INFINITY;
  for (int round = from; round < to; round++) {
    fastest = fmin(fastest, control->log_us[slow][round]);
    slowest_other = fmax(slowest_other, control->log_us[!slow][round]);
  }
  return fastest - slowest_other > early_limit_of(gate);
}

/* Dividing by the control's time takes out the card's drift. That is left undone where it adds noise, or
 * where the control is itself slower in the new program, which would hide the row's slowdown. */
slowdown gate_slowdown(const gate *gate, const gate_row *row, int from, int to) {
  const slowdown plain = plain_slowdown(row, from, to);
  if (row->control == GATE_NO_CONTROL)
    return plain;
  const slowdown beside = slowdown_beside(row, &gate->rows[row->control], from, to);
  const bool is_hidden = beside.least < limit_of(gate) && control_is_slower_on(gate, row, SIDE_NEW, from, to);
  return beside.spread < plain.spread && !is_hidden ? beside : plain;
}

/* For a row that was slower both times. */
static gate_state final_state(const gate *gate, const gate_row *row, int rounds) {
  if (row->control == GATE_NO_CONTROL)
    return GATE_REGRESSED;
  if (control_is_slower_on(gate, row, SIDE_NEW, 0, rounds) &&
      slowdown_beside(row, &gate->rows[row->control], 0, rounds).mean < limit_of(gate))
    return GATE_CONTROL_SLOWED;
  const bool only_control_changed = control_is_slower_on(gate, row, SIDE_BASE, 0, rounds) &&
                                    plain_slowdown(row, 0, rounds).mean < limit_of(gate);
  return only_control_changed ? GATE_CLEARED : GATE_REGRESSED;
}

/* Processes may land on one of two speeds. By luck, the base can then be fast and the new program slow in
 * round after round, with a chance of at most 1 in 4 each time. So the more rows, the more rounds a recheck
 * needs. */
static int recheck_rounds_for(size_t judged_rows, int first_rounds) {
  const double in_all = ceil(log((double)judged_rows / COIN_FLIP_ALARMS) / log(4));
  return (int)fmax(in_all - FIRST_ROUNDS, fmin(first_rounds - 1, MOST_SCREENING_ROUNDS));
}

/* Where processes land on one of two speeds, the faster speed is what can be compared. A best time counts as
 * a speed, and not as luck, if a quarter of the processes reach it: at least four, or three if both sides'
 * agree. */
static bool fastest_agree(const gate *gate, const gate_row *row, int from, int to) {
  const double same = SAME_SHARE_OF_LIMIT * limit_of(gate);
  double fastest[SIDE_COUNT] = {INFINITY, INFINITY};
  int reached = 0;
  for (int side = 0; side < SIDE_COUNT; side++) {
    for (int round = from; round < to; round++)
      fastest[side] = fmin(fastest[side], row->log_us[side][round]);
    for (int round = from; round < to; round++)
      reached += row->log_us[side][round] < fastest[side] + same;
  }
  const double slower = fastest[SIDE_NEW] - fastest[SIDE_BASE];
  return slower < early_limit_of(gate) && reached >= (fabs(slower) < same ? 3 : 4) &&
         4 * reached >= SIDE_COUNT * (to - from);
}

/* A small slowdown means little where the times scatter, so its interval must also rule out a large one. And
 * a few rounds count only if they hardly scatter at all. */
static bool is_surely_small(const gate *gate, const slowdown *slowdown, bool has_enough) {
  const double limit = limit_of(gate);
  const bool looks_small = slowdown->least < early_limit_of(gate) || (has_enough && slowdown->mean < limit);
  const bool is_narrow = slowdown->mean + slowdown_margin(slowdown) < WIDEST_SHARE_OF_LIMIT * limit;
  return looks_small && is_narrow && (has_enough || slowdown->spread < limit / 2);
}

static void judge(const gate *gate, gate_row *row, size_t judged_rows) {
  const int rounds = gate->rounds[row->part], count = rounds - row->recheck_from;
  const bool is_recheck = row->recheck_from > 0;
  if (count < 2)
    return;
  const slowdown slowdown = gate_slowdown(gate, row, row->recheck_from, rounds);
  const bool has_enough =
      count >= (is_recheck ? recheck_rounds_for(judged_rows, row->recheck_from) : FIRST_ROUNDS);
  const double significance = fmin(SIGNIFICANCE_OF_ONE_ROW, SIGNIFICANCE_OF_ALL_ROWS / (double)judged_rows);
  const bool is_slower = has_enough && slowdown.mean >= limit_of(gate) &&
                         slowdown.least >= early_limit_of(gate) && slowdown.p < significance;
  if (is_surely_small(gate, &slowdown, has_enough) || fastest_agree(gate, row, row->recheck_from, rounds))
    row->state = GATE_CLEARED;
  else if (is_slower && is_recheck)
    row->state = final_state(gate, row, rounds);
  else if (is_slower)
    row->recheck_from = rounds;
}

/* ---- The rounds ---- */

typedef struct time_spent {
  double total_s, round_s[GATE_MAX_PARTS];
} time_spent;

static bool take_round(gate *gate, int part, time_spent *spent) {
  spent->round_s[part] = gate->measure(gate, part, gate->rounds[part]);
  spent->total_s += spent->round_s[part];
  gate->rounds[part] += spent->round_s[part] >= 0;
  return spent->round_s[part] >= 0;
}

static size_t suspects_in(const gate *gate, int part) {
  size_t count = 0;
  for (size_t i = 0; i < gate->row_count; i++)
    count += gate->rows[i].part == part && gate->rows[i].state == GATE_SUSPECT;
  return count;
}

/* Every row is measured a few times: more often where processes are cheap. */
static bool screen(gate *gate, time_spent *spent) {
  for (int round = 0;; round++) {
    const bool is_cheap =
        round < MOST_SCREENING_ROUNDS &&
        spent->total_s * (round + 1) <= round * SCREENING_SHARE_OF_BUDGET * gate->settings.budget_s;
    if (round >= gate->settings.least_rounds && !is_cheap)
      return true;
    for (int part = 0; part < gate->part_count; part++)
      if ((round == 0 || suspects_in(gate, part) > 0) && !take_round(gate, part, spent))
        return false;
  }
}

/* The rounds that let one part reach a verdict, which are taken even past the budget. They are counted, not
 * timed, since one round says little of how long the next will take. */
static int rounds_for_a_verdict(const gate *gate, size_t judged_rows) {
  int most = 0;
  for (int part = 0; part < gate->part_count; part++) {
    const int first_rounds = (int)fmax(FIRST_ROUNDS, gate->rounds[part]);
    if (suspects_in(gate, part) > 0)
      most =
          (int)fmax(most, first_rounds - gate->rounds[part] + recheck_rounds_for(judged_rows, first_rounds));
  }
  return most;
}

/* The part with the strongest suspect, among those that there is time for; -1 if there is none. */
static int next_part(const gate *gate, const time_spent *spent, double deadline_s) {
  int part = -1;
  double smallest_p = INFINITY;
  for (const gate_row *row = gate->rows; row < gate->rows + gate->row_count; row++) {
    if (row->state != GATE_SUSPECT || gate->rounds[row->part] == GATE_MAX_ROUNDS ||
        spent->total_s + spent->round_s[row->part] > deadline_s)
      continue;
    const double p = row->recheck_from ? 0 : gate_slowdown(gate, row, 0, gate->rounds[row->part]).p;
    if (p < smallest_p) {
      smallest_p = p;
      part = row->part;
    }
  }
  return part;
}

static void judge_part(const gate *gate, int part, size_t judged_rows) {
  for (gate_row *row = gate->rows; row < gate->rows + gate->row_count; row++)
    if (row->part == part && row->state == GATE_SUSPECT)
      judge(gate, row, judged_rows);
}

bool gate_run(gate *gate) {
  time_spent spent = {0};
  if (!screen(gate, &spent))
    return false;
  size_t judged_rows = 0;
  for (int part = 0; part < gate->part_count; part++)
    judged_rows += suspects_in(gate, part);
  if (judged_rows == 0)
    return true;
  for (int part = 0; part < gate->part_count; part++)
    judge_part(gate, part, judged_rows);
  for (int owed = rounds_for_a_verdict(gate, judged_rows);; owed--) {
    const int part = next_part(gate, &spent, owed > 0 ? INFINITY : gate->settings.budget_s);
    if (part < 0)
      return true;
    if (!take_round(gate, part, &spent))
      return false;
    judge_part(gate, part, judged_rows);
  }
}

gate_state gate_worst_state(const gate *gate) {
  gate_state worst = GATE_UNJUDGED;
  for (size_t i = 0; i < gate->row_count; i++)
    if (gate->rows[i].state > worst)
      worst = gate->rows[i].state;
  return worst;
}
