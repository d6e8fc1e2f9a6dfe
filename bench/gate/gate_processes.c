#include "bench/gate/gate_processes.h"

#include "harness/base/clock.h"
#include "harness/base/interrupt.h"
#include "harness/base/process.h"
#include "harness/base/temporary_folder.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* ---- One process ---- */

static void show_log(FILE *log) {
  fseek(log, 0, SEEK_SET);
  for (int character; (character = fgetc(log)) != EOF;)
    fputc(character, stderr);
}

static int run_command(const char *program, const word_list *command, const char *kernel_file,
                       const char *csv_path, FILE *log) {
  const char **argv = must_have(calloc(command->count + 6, sizeof *argv));
  argv[0] = program;
  memcpy(argv + 1, command->items, command->count * sizeof *argv);
  argv[command->count + 1] = "--out";
  argv[command->count + 2] = csv_path;
  argv[command->count + 3] = kernel_file ? "--kernel-file" : NULL;
  argv[command->count + 4] = kernel_file;
  const int status = process_run(argv, fileno(log), fileno(log));
  if (status == PROCESS_NOT_STARTED)
    complain("cannot start %s: %s", program, strerror(errno));
  free(argv);
  return status;
}

/* Release 0.1.0 times the last class that it is given, and its rows do not say which. */
static const char *last_inputs_of(const word_list *command) {
  for (size_t i = command->count - 1; i > 0; i--)
    if (strcmp(command->items[i - 1], "--inputs") == 0)
      return command->items[i];
  return NULL;
}

/* What stops the base stops the gate. What stops only the new program, such as a crash or a kernel that is
 * gone, leaves its rows missing. */
static exit_status run_into(gate_processes *processes, int part, gate_side side, const char *csv_path,
                            FILE *log, saved_results *results) {
  const char *kernel_file = processes->kernel_files[side];
  const char *program = kernel_file ? kernel_file : processes->programs[side];
  const int status =
      run_command(processes->programs[side], &processes->commands[part], kernel_file, csv_path, log);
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
  results->assumed_inputs = last_inputs_of(&processes->commands[part]);
  if (status > EXIT_FAULT || (saved_results_add(results, csv_path) && results->count > 0))
    return EXIT_FINE;
  saved_results_free(results);
  complain("%s %s wrote no results that can be read", program, processes->commands[part].items[0]);
  return side == SIDE_NEW ? EXIT_FINE : EXIT_USAGE;
}

static exit_status run_side(gate_processes *processes, int part, gate_side side, saved_results *results) {
  interrupts_defer();
  char *folder = temporary_folder_create();
  FILE *log = folder ? must_have(fdopen(memfd_create("log", MFD_CLOEXEC), "w+")) : NULL;
  exit_status status = EXIT_ENVIRONMENT;
  if (log) {
    char *csv_path = formatted("%s/results.csv", folder);
    status = run_into(processes, part, side, csv_path, log, results);
    free(csv_path);
    fclose(log);
  }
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
    if (is_comparable(&processes->comparisons.items[row]) &&
        is_comparable(&processes->comparisons.items[index])) {
      gate->rows[row].control = (int)index;
      gate->rows[index].state = GATE_UNJUDGED;
      processes->comparisons.items[index].judgement = JUDGED_CONTROL;
    }
  }
}

static void add_rows(gate *gate, int part, const saved_results results[SIDE_COUNT]) {
  gate_processes *processes = gate->context;
  comparison_list *all = &processes->comparisons;
  const comparison_list found = compare_results(&results[SIDE_BASE], &results[SIDE_NEW], &processes->limits);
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
  comparison *comparison = &processes->comparisons.items[index];
  const saved_row *first = comparison->row;
  *comparison = compare_rows(first, new, &processes->limits);
  comparison->row = first;
  if (comparison->judgement != JUDGED_BROKEN) {
    comparison->judgement = JUDGED_INCONCLUSIVE;
    comparison->change = comparison->change_low = comparison->change_high = comparison->base_us = NAN;
    snprintf(comparison->note, sizeof comparison->note, "the base gave it no time in one process");
  }
  gate->rows[index].state = GATE_UNJUDGED;
  for (size_t i = 0; i < gate->row_count; i++)
    if (gate->rows[i].control == (int)index)
      gate->rows[i].control = GATE_NO_CONTROL;
}

static void record_round(gate *gate, int part, int round, const saved_results results[SIDE_COUNT]) {
  const gate_processes *processes = gate->context;
  for (size_t i = 0; i < gate->row_count; i++) {
    const comparison *comparison = &processes->comparisons.items[i];
    if (gate->rows[i].part != part || !is_comparable(comparison))
      continue;
    const saved_row *base = saved_results_find(&results[SIDE_BASE], comparison->row->name);
    const saved_row *new = saved_results_find(&results[SIDE_NEW], comparison->row->name);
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
  /* The first side goes base, new, new, base, ... (Thue-Morse), so that no drift or period favours one. */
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

static void conclude(const gate *gate, const gate_row *row, comparison *comparison) {
  static const struct {
    judgement judgement;
    const char *remark;
  } conclusions[] = {
      [GATE_UNJUDGED] = {JUDGED_CONTROL, ""},
      [GATE_SUSPECT] = {JUDGED_INCONCLUSIVE, "; not settled in the time given (see --budget)"},
      [GATE_CLEARED] = {JUDGED_FINE, ""},
      [GATE_REGRESSED] = {JUDGED_REGRESSED, "; slower again when measured anew"},
      [GATE_CONTROL_SLOWED] = {JUDGED_INCONCLUSIVE,
                               "; cuBLAS slowed with it, so suspect the harness or the card"},
  };
  const int rounds = gate->rounds[row->part];
  double base_range_us;
  comparison->base_us = mean_us(row->log_us[SIDE_BASE], rounds, &base_range_us);
  comparison->new_us = mean_us(row->log_us[SIDE_NEW], rounds, &comparison->new_range_us);
  comparison->judgement = conclusions[row->state].judgement;
  snprintf(comparison->note, sizeof comparison->note, "%d processes a side%s", rounds,
           conclusions[row->state].remark);
  if (rounds < 2)
    return;
  const slowdown slowdown = gate_slowdown(gate, row, 0, rounds);
  comparison->change = expm1(slowdown.mean);
  comparison->change_low = expm1(slowdown.mean - slowdown_margin(&slowdown));
  comparison->change_high = expm1(slowdown.mean + slowdown_margin(&slowdown));
  if (row->state == GATE_CLEARED && comparison->change_high > 2 * gate->settings.min_slowdown)
    snprintf(comparison->note, sizeof comparison->note,
             "%d processes a side; they scatter, but the fastest agree", rounds);
}

void conclude_comparisons(const gate *gate, gate_processes *processes) {
  for (size_t i = 0; i < gate->row_count; i++)
    if (is_comparable(&processes->comparisons.items[i]))
      conclude(gate, &gate->rows[i], &processes->comparisons.items[i]);
}

void free_gate_processes(gate_processes *processes) {
  for (int part = 0; part < GATE_MAX_PARTS; part++) {
    for (int side = 0; side < SIDE_COUNT; side++)
      saved_results_free(&processes->first_results[part][side]);
    for (size_t i = 0; i < processes->commands[part].count; i++)
      free(processes->commands[part].items[i]);
    free(processes->commands[part].items);
  }
  free(processes->comparisons.items);
}
