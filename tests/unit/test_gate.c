/* The gate's rule, on seeded simulated noise. */
#include "harness/results/gate.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

enum { RUNS = 1000, MOST_ROWS = 400 };

/* Rows come in pairs, a kernel and then its control. Row 0 is the one made slower. Sizes are fractions. */
typedef struct world {
  int pairs;          /* 14 unless given; the last two are a second part */
  double round_s;     /* 2.4 unless given */
  double round_swing; /* a round takes up to this much longer, as on a busy host */
  double noise;       /* normal, for each row of each process */
  double peak_gap;    /* how much slower the slow peak is */
  double slow_chance; /* of landing on it; 1/2 unless given */
  bool shares_peak;   /* all rows of a process land on the same peak */
  double outlier_chance;
  double drift; /* the card's random walk, from one process to the next */
  double control_noise;
  double planted, planted_on_control;

  unsigned short random[3], host_random[3];
  double card, spent_s;
} world;

static double normal(world *world) {
  return sqrt(-2 * log(1 - erand48(world->random))) * cos(2 * M_PI * erand48(world->random));
}

static void simulate_process(world *world, gate *gate, int part, int side, int round) {
  world->card += world->drift * normal(world);
  const bool process_is_slow = erand48(world->random) < world->slow_chance;
  for (size_t i = 0; i < gate->row_count; i++) {
    if (gate->rows[i].part != part)
      continue;
    const bool is_slow = world->shares_peak ? process_is_slow : erand48(world->random) < world->slow_chance;
    const double planted = side == SIDE_BASE ? 0
                           : i == 0          ? world->planted
                           : i == 1          ? world->planted_on_control
                                             : 0;
    gate->rows[i].log_us[side][round] =
        world->card + log1p(planted) + is_slow * log1p(world->peak_gap) +
        (world->noise + (double)(i % 2) * world->control_noise) * normal(world) +
        (erand48(world->random) < world->outlier_chance ? erand48(world->random) : 0);
  }
}

static double simulate_round(gate *gate, int part, int round) {
  world *world = gate->context;
  for (int turn = 0; turn < SIDE_COUNT; turn++)
    simulate_process(world, gate, part, turn ^ __builtin_parity(round), round);
  const double round_s = world->round_s * (1 + world->round_swing * erand48(world->host_random));
  world->spent_s += round_s;
  return round_s;
}

typedef struct tally {
  int ended[GATE_REGRESSED + 1];
  double mean_s, longest_s;
} tally;

static tally simulate(world world) {
  static gate_row rows[MOST_ROWS];
  world.pairs = world.pairs ? world.pairs : 14;
  world.round_s = world.round_s ? world.round_s : 2.4;
  world.slow_chance = world.slow_chance ? world.slow_chance : 0.5;
  world.random[0] = 1;
  tally tally = {0};
  for (int run = 0; run < RUNS; run++) {
    const int parts = world.pairs > 2 ? 2 : 1;
    for (int i = 0; i < 2 * world.pairs; i++)
      rows[i] = (gate_row){.part = parts == 2 && i / 2 >= world.pairs - 2,
                           .control = i % 2 ? GATE_NO_CONTROL : i + 1,
                           .state = i % 2 ? GATE_UNJUDGED : GATE_SUSPECT};
    gate gate = {DEFAULT_GATE_SETTINGS, rows, 2 * (size_t)world.pairs, parts, {0}, simulate_round, &world};
    world.spent_s = 0;
    assert_true(gate_run(&gate));
    tally.ended[gate_worst_state(&gate)]++;
    tally.mean_s += world.spent_s / RUNS;
    tally.longest_s = fmax(tally.longest_s, world.spent_s);
  }
  return tally;
}

static void students_tail_matches_the_tables(void **state) {
  (void)state;
  assert_float_equal(student_tail(4.303, 2), 0.025, 1e-5);
  assert_float_equal(student_tail(3.143, 6), 0.01, 1e-5);
  assert_float_equal(student_tail(3.385, 30), 0.001, 1e-5);
  assert_float_equal(student_tail(-2.228, 10), 0.975, 1e-4);
}

static void a_slowdown_has_its_textbook_interval(void **state) {
  (void)state;
  const slowdown found = slowdown_between((double[]){1, 2, 3}, (double[]){2, 5, 5}, 3);
  assert_float_equal(found.mean, 2, 1e-6);
  assert_float_equal(found.least, 1, 1e-6);
  assert_float_equal(found.spread, sqrt(2), 1e-6);
  assert_float_equal(slowdown_margin(&found), 2.776 * sqrt(4.0 / 3), 1e-3);
}

static void false_alarms_stay_under_one_percent(void **state) {
  (void)state;
  const world worlds[] = {
      {.noise = 0.01},
      {.noise = 0.05},
      {.noise = 0.005, .outlier_chance = 0.1},
      {.noise = 0.005, .drift = 0.03},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .shares_peak = true},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .slow_chance = 0.2},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .slow_chance = 0.8},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .pairs = 1},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .pairs = 200},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .round_s = 0.01},
      {.noise = 0.002, .peak_gap = 0.05},
  };
  for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++)
    assert_in_range(simulate(worlds[i]).ended[GATE_REGRESSED], 0, RUNS / 100 - 1);
}

static void a_steady_card_passes_quickly(void **state) {
  (void)state;
  const tally tally = simulate((world){.noise = 0.005});
  assert_int_equal(tally.ended[GATE_CLEARED], RUNS);
  assert_true(tally.mean_s < 10);
}

static void five_percent_is_caught_within_the_budget(void **state) {
  (void)state;
  const world worlds[] = {
      {.planted = 0.05, .noise = 0.005},
      {.planted = 0.05, .noise = 0.003, .drift = 0.03},
      {.planted = 0.05, .noise = 0.005, .control_noise = 0.03},
  };
  for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++) {
    const tally tally = simulate(worlds[i]);
    assert_in_range(tally.ended[GATE_REGRESSED], RUNS * 9 / 10, RUNS);
    assert_true(tally.longest_s <= DEFAULT_GATE_SETTINGS.budget_s);
  }
}

static void twenty_percent_shows_through_two_peaks(void **state) {
  (void)state;
  const world slower = {.planted = 0.2, .noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .round_s = 0.01};
  assert_in_range(simulate(slower).ended[GATE_REGRESSED], RUNS * 99 / 100, RUNS);
}

static void a_slowdown_under_the_minimum_passes(void **state) {
  (void)state;
  assert_int_equal(simulate((world){.planted = 0.025, .noise = 0.001}).ended[GATE_CLEARED], RUNS);
  assert_int_equal(simulate((world){.planted = -0.2, .noise = 0.005}).ended[GATE_CLEARED], RUNS);
}

static void a_control_that_follows_the_program_neither_hides_nor_makes_a_regression(void **state) {
  (void)state;
  const world both_slower = {.planted = 0.2, .planted_on_control = 0.2, .noise = 0.003};
  assert_int_equal(simulate(both_slower).ended[GATE_CONTROL_SLOWED], RUNS);
  assert_int_equal(simulate((world){.planted_on_control = -0.2, .noise = 0.003}).ended[GATE_CLEARED], RUNS);
}

static void slow_or_uneven_processes_still_reach_a_verdict(void **state) {
  (void)state;
  const world worlds[] = {
      {.planted = 0.2, .noise = 0.005, .round_s = 60},
      {.planted = 0.2, .noise = 0.005, .round_s = 60, .round_swing = 0.3},
      {.planted = 0.2, .noise = 0.005, .round_s = 60, .round_swing = 10, .pairs = 1},
      {.planted = 0.2, .noise = 0.005, .round_s = 0.5, .round_swing = 10},
  };
  for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++)
    assert_int_equal(simulate(worlds[i]).ended[GATE_REGRESSED], RUNS);
}

static void a_noisy_card_is_given_up_on_within_the_budget(void **state) {
  (void)state;
  const tally tally = simulate((world){.planted = 0.05, .noise = 0.1});
  assert_in_range(tally.ended[GATE_SUSPECT], 1, RUNS);
  assert_true(tally.longest_s <= DEFAULT_GATE_SETTINGS.budget_s);
}

static void a_noisy_card_seldom_passes_a_slowdown(void **state) {
  (void)state;
  const world worlds[] = {
      {.planted = 0.08, .noise = 0.08},
      {.planted = 0.08, .noise = 0.08, .pairs = 1},
      {.planted = 0.08, .noise = 0.08, .pairs = 1, .round_s = 0.01},
      {.planted = 0.08, .noise = 0.08, .pairs = 1, .round_s = 10},
      {.planted = 0.08, .noise = 0.04, .pairs = 1},
  };
  for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++)
    assert_in_range(simulate(worlds[i]).ended[GATE_CLEARED], 0, RUNS / 10);
}

static void a_quiet_card_passes_no_change(void **state) {
  (void)state;
  const world worlds[] = {
      {.noise = 0.01},
      {.noise = 0.01, .pairs = 1},
      {.noise = 0.005, .drift = 0.03},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .pairs = 1},
      {.noise = 0.005, .pairs = 60, .round_s = 20},
      {.noise = 0.002, .peak_gap = 25.5 / 22.5 - 1, .shares_peak = true},
  };
  for (size_t i = 0; i < sizeof worlds / sizeof *worlds; i++)
    assert_in_range(simulate(worlds[i]).ended[GATE_CLEARED], RUNS * 99 / 100, RUNS);
}

/* The new side is 4% slower in the mean, give or take 9%, and has the one fastest process. */
static double scattered_round(gate *gate, int part, int round) {
  (void)part;
  static const double times[SIDE_COUNT][4] = {{100, 104, 108, 112}, {99, 116, 111, 115}};
  for (int side = 0; side < SIDE_COUNT; side++)
    gate->rows[0].log_us[side][round] = log(times[side][round % 4] + 0.9 * (round >= 4));
  return round < 3 ? 1 : DEFAULT_GATE_SETTINGS.budget_s;
}

static void a_wide_interval_is_inconclusive(void **state) {
  (void)state;
  gate_row row = {.control = GATE_NO_CONTROL, .state = GATE_SUSPECT};
  gate gate = {DEFAULT_GATE_SETTINGS, &row, 1, 1, {0}, scattered_round, NULL};
  assert_true(gate_run(&gate));
  assert_int_equal(row.state, GATE_SUSPECT);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(students_tail_matches_the_tables),
      cmocka_unit_test(a_slowdown_has_its_textbook_interval),
      cmocka_unit_test(false_alarms_stay_under_one_percent),
      cmocka_unit_test(a_steady_card_passes_quickly),
      cmocka_unit_test(five_percent_is_caught_within_the_budget),
      cmocka_unit_test(twenty_percent_shows_through_two_peaks),
      cmocka_unit_test(a_slowdown_under_the_minimum_passes),
      cmocka_unit_test(a_control_that_follows_the_program_neither_hides_nor_makes_a_regression),
      cmocka_unit_test(slow_or_uneven_processes_still_reach_a_verdict),
      cmocka_unit_test(a_noisy_card_seldom_passes_a_slowdown),
      cmocka_unit_test(a_quiet_card_passes_no_change),
      cmocka_unit_test(a_wide_interval_is_inconclusive),
      cmocka_unit_test(a_noisy_card_is_given_up_on_within_the_budget),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
