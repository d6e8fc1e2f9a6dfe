#include "bench/gate/gate_processes.h"

#include "harness/base/clock.h"
#include "harness/base/interrupt.h"
#include "harness/base/process.h"
#include "harness/base/temporary_folder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- One process ---- */

static void show_log(FILE *log) {
  fseek(log, 0, SEEK_SET);
  for (int character; (character = fgetc(log)) != EOF;)
    fputc(character, stderr);
}

static int run_command(const char *program, const word_list *command, const char *csv_path, FILE *log) {
  const char **argv = must_have(calloc(command->count + 4, sizeof *argv));
  argv[0] = program;
  memcpy(argv + 1, command->items, command->count * sizeof *argv);
  argv[command->count + 1] = "--out";
  argv[command->count + 2] = csv_path;
  const int status = process_run(argv, fileno(log), fileno(log));
  if (status == PROCESS_NOT_STARTED)
    complain("cannot start %s: %s", program, strerror(errno));
  free(argv);
  return status;
}

/* What stops the base stops the gate. What stops only the new program, such as a crash or a kernel that is
 * gone, leaves its rows missing. */
static exit_status run_into(gate_processes *processes, int part, gate_side side, const char *csv_path,
                            FILE *log, saved_results *results) {
  const char *program = processes->programs[side];
  const int status = run_command(program, &processes->commands[part], csv_path, log);
  if (status == PROCESS_NOT_STARTED)
    return EXIT_USAGE;
  if (pending_interrupt())
    return EXIT_ENVIRONMENT;
  if (status > EXIT_FAULT || (status == EXIT_FAULT && side == SIDE_NEW && !processes->new_has_fault)) {
    show_log(log);
    complain("%s %s exited with status %d", program, processes->commands[part].items[0], status);
  }
  processes->new_has_fault |= side == SIDE_NEW && status == EXIT_FAULT;
  if (status == EXIT_ENVIRONMENT || (status > EXIT_FAULT && side == SIDE_BASE))
    return status == EXIT_USAGE ? EXIT_USAGE : EXIT_ENVIRONMENT;
  if (status > EXIT_FAULT || (saved_results_add(results, csv_path) && results->count > 0))
    return EXIT_FINE;
  saved_results_free(results);
  complain("%s %s wrote no results that can be read", program, processes->commands[part].items[0]);
  return side == SIDE_NEW ? EXIT_FINE : EXIT_USAGE;
}

static exit_status run_in_folder(gate_processes *processes, int part, gate_side side, const char *folder,
                                 saved_results *results) {
  char *csv_path = formatted("%s/results.csv", folder), *log_path = formatted("%s/log", folder);
  FILE *log = fopen(log_path, "w+e");
  exit_status status = EXIT_ENVIRONMENT;
  if (log) {
    status = run_into(processes, part, side, csv_path, log, results);
    fclose(log);
  } else {
    complain("cannot write %s: %s", log_path, strerror(errno));
  }
  free(log_path);
  free(csv_path);
  return status;
}

static exit_status run_side(gate_processes *processes, int part, gate_side side, saved_results *results) {
  interrupts_defer();
  char *folder = temporary_folder_create();
  const exit_status status =
      folder ? run_in_folder(processes, part, side, folder, results) : EXIT_ENVIRONMENT;
  temporary_folder_remove(folder);
  interrupts_resume();
  return status;
}

/* ---- One round ---- */

static void link_controls(gate *gate, size_t first, const saved_results *base) {
  gate_processes *processes = gate->context;
  for (size_t i = 0; i < base->count; i++) {
    const saved_row *control = saved_results_beside(base, &base->rows[i], GATE_CONTROL);
    if (!control || control == &base->rows[i])
      continue;
    const size_t row = first + i, index = first + (size_t)(control - base->rows);
    if (is_comparable(&processes->findings.items[row]) && is_comparable(&processes->findings.items[index])) {
      gate->rows[row].control = (int)index;
      gate->rows[index].state = GATE_UNJUDGED;
      processes->findings.items[index].outcome = OUTCOME_CONTROL;
    }
  }
}

static void add_rows(gate *gate, int part, const saved_results results[SIDE_COUNT]) {
  gate_processes *processes = gate->context;
  finding_list *all = &processes->findings;
  const finding_list found = compare_results(&results[SIDE_BASE], &results[SIDE_NEW], &processes->limits);
  const size_t first = all->count;
  for (size_t i = 0; i < found.count; i++) {
    all->items = with_room(all->items, all->count, sizeof *all->items);
    all->items[all->count++] = found.items[i];
    gate->rows = with_room(gate->rows, gate->row_count, sizeof *gate->rows);
    gate->rows[gate->row_count++] =
        (gate_row){.part = part,
                   .control = GATE_NO_CONTROL,
                   .state = is_comparable(&found.items[i]) ? GATE_SUSPECT : GATE_UNJUDGED};
  }
  free(found.items);
  link_controls(gate, first, &results[SIDE_BASE]);
}

/* A row that had times in earlier rounds, and now lacks one. */
static void drop_row(gate *gate, size_t index, const saved_row *new) {
  gate_processes *processes = gate->context;
  finding *finding = &processes->findings.items[index];
  const saved_row *first = finding->row;
  *finding = compare_rows(first, new, &processes->limits);
  finding->row = first;
  if (finding->outcome != OUTCOME_BROKEN) {
    finding->outcome = OUTCOME_INCONCLUSIVE;
    finding->change = finding->change_low = finding->change_high = finding->base_us = NAN;
    snprintf(finding->note, sizeof finding->note, "the base gave it no time in one process");
  }
  gate->rows[index].state = GATE_UNJUDGED;
  for (size_t i = 0; i < gate->row_count; i++)
    if (gate->rows[i].control == (int)index)
      gate->rows[i].control = GATE_NO_CONTROL;
}

static void record_round(gate *gate, int part, int round, const saved_results results[SIDE_COUNT]) {
  const gate_processes *processes = gate->context;
  for (size_t i = 0; i < gate->row_count; i++) {
    const finding *finding = &processes->findings.items[i];
    if (gate->rows[i].part != part || !is_comparable(finding))
      continue;
    const saved_row *base = saved_results_find(&results[SIDE_BASE], finding->row->name);
    const saved_row *new = saved_results_find(&results[SIDE_NEW], finding->row->name);
    if (base && base->status == ROW_OK && new && new->status == ROW_OK) {
      gate->rows[i].log_us[SIDE_BASE][round] = log(base->time_us);
      gate->rows[i].log_us[SIDE_NEW][round] = log(new->time_us);
    } else
      drop_row(gate, i, new);
  }
}

double measure_processes(gate *gate, int part, int round) {
  gate_processes *processes = gate->context;
  const double start_s = monotonic_s();
  saved_results later_results[SIDE_COUNT] = {0};
  saved_results *results = round == 0 ? processes->first_results[part] : later_results;
  /* The order flips as the Thue-Morse sequence does, so that neither drift nor a rhythm favours a side. */
  const gate_side first = __builtin_parity(round) ? SIDE_NEW : SIDE_BASE;
  for (int turn = 0; turn < SIDE_COUNT && !processes->failure; turn++)
    processes->failure = run_side(processes, part, first ^ turn, &results[first ^ turn]);
  if (!processes->failure && round == 0)
    add_rows(gate, part, results);
  if (!processes->failure)
    record_round(gate, part, round, results);
  for (int side = 0; side < SIDE_COUNT; side++)
    saved_results_free(&later_results[side]);
  if (processes->failure)
    return -1;
  const double spent_s = monotonic_s() - start_s;
  fprintf(stderr, "gate: %s, round %d, %.1f s\n", processes->commands[part].items[0], round + 1, spent_s);
  return spent_s;
}

/* ---- The end ---- */

static double mean_us(const double *log_us, int count, double *half_range_us) {
  double sum = 0, least = INFINITY, most = -INFINITY;
  for (int i = 0; i < count; i++) {
    sum += log_us[i];
    least = fmin(least, log_us[i]);
    most = fmax(most, log_us[i]);
  }
  *half_range_us = (exp(most) - exp(least)) / 2;
  return exp(sum / count);
}

static void conclude(const gate *gate, const gate_row *row, finding *finding) {
  static const struct {
    outcome outcome;
    const char *remark;
  } conclusions[] = {
      [GATE_UNJUDGED] = {OUTCOME_CONTROL, ""},
      [GATE_SUSPECT] = {OUTCOME_INCONCLUSIVE, "; not settled in the time given (see --budget)"},
      [GATE_CLEARED] = {OUTCOME_FINE, ""},
      [GATE_REGRESSED] = {OUTCOME_REGRESSED, "; slower again when measured anew"},
      [GATE_CONTROL_SLOWED] = {OUTCOME_INCONCLUSIVE,
                               "; cuBLAS slowed with it, so suspect the harness or the card"},
  };
  const int rounds = gate->rounds[row->part];
  double base_range_us;
  finding->base_us = mean_us(row->log_us[SIDE_BASE], rounds, &base_range_us);
  finding->new_us = mean_us(row->log_us[SIDE_NEW], rounds, &finding->new_range_us);
  finding->outcome = conclusions[row->state].outcome;
  snprintf(finding->note, sizeof finding->note, "%d processes a side%s", rounds,
           conclusions[row->state].remark);
  if (rounds < 2)
    return;
  const slowdown slowdown = gate_slowdown(gate, row, 0, rounds);
  finding->change = expm1(slowdown.mean);
  finding->change_low = expm1(slowdown.mean - slowdown_margin(&slowdown));
  finding->change_high = expm1(slowdown.mean + slowdown_margin(&slowdown));
}

void conclude_findings(const gate *gate, gate_processes *processes) {
  for (size_t i = 0; i < gate->row_count; i++)
    if (is_comparable(&processes->findings.items[i]))
      conclude(gate, &gate->rows[i], &processes->findings.items[i]);
}

void free_gate_processes(gate_processes *processes) {
  for (int part = 0; part < GATE_MAX_PARTS; part++) {
    for (int side = 0; side < SIDE_COUNT; side++)
      saved_results_free(&processes->first_results[part][side]);
    for (size_t i = 0; i < processes->commands[part].count; i++)
      free(processes->commands[part].items[i]);
    free(processes->commands[part].items);
  }
  free(processes->findings.items);
}
