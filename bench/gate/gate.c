/* gemmlab gate: judges a new program against a base program, by running them in turn. */
#include "bench/cli/commands.h"
#include "bench/cli/named_files.h"
#include "bench/cli/selection.h"
#include "bench/gate/comparison_report.h"
#include "bench/gate/gate_processes.h"
#include "harness/base/numbers.h"
#include "harness/base/text.h"
#include "harness/plugin/plugin.h"
#include "harness/results/gate_calibration.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The suite that a plain `gate` runs. Each process checks every case before it times it, so the suite is
 * kept to a few sizes, far enough apart for `best` to choose differently. */
#define SUITE_KERNELS "best,best_fma"
#define SUITE_SIZES "64,256,500,2000"
#define SUITE_STEP_KERNELS "best"
#define SUITE_LAYERS "784,100,10"
#define SUITE_BATCHES "64,1024"

enum { CALIBRATION_ROUNDS = 5, CALIBRATION_RUNS = 1000, MOST_LEAST_ROUNDS = 20 };

static const char USAGE[] =
    "usage: gemmlab gate BASE_PROGRAM NEW_PROGRAM [OPTIONS]\n"
    "       gemmlab gate BASE_KERNEL_FILE NEW_KERNEL_FILE [OPTIONS]\n"
    "       gemmlab gate --calibrate [PROGRAM] [OPTIONS]\n"
    "Runs two gemmlab programs in turn. Exits 1 if a row is broken, or is significantly slower both at first and\n"
    "when measured anew. With no selection it runs a short suite of products and the training step.\n"
    "Two versions of a .cu or .py file are run by this program, in the same way.\n"
    "  --layers LIST            judge the training step of this network\n"
    "  --batch LIST             and at these batch sizes\n"
    "  --processes N            at least so many a side for every row (2; to calibrate, 5)\n"
    "  --budget S               seconds after which noisy rows are left inconclusive (27)\n"
    "  --calibrate              find this machine's false-alarm rate, and the smallest slowdown it can see\n" JUDGING_USAGE;

typedef struct gate_request {
  options options;
  comparison_report report;
  gate_settings settings;
  word_list layers, batches;
  bool calibrates;
  bool judges_files; /* two versions of a kernel file, not two programs */
} gate_request;

/* ---- The commands that both programs run ---- */

/* Takes `value` over. */
static void add_option(word_list *command, const char *name, char *value) {
  add_word(command, name);
  add_word(command, value);
  free(value);
}

static void add_each(word_list *command, const char *name, const word_list *values, const char *fallback) {
  for (size_t i = 0; i < values->count; i++)
    add_option(command, name, formatted("%s", values->items[i]));
  if (values->count == 0 && fallback)
    add_option(command, name, formatted("%s", fallback));
}

static char *joined(const word_list *words, const char *fallback) {
  char *text = formatted("%s", words->count ? words->items[0] : fallback);
  for (size_t i = 1; i < words->count; i++) {
    char *longer = formatted("%s,%s", text, words->items[i]);
    free(text);
    text = longer;
  }
  return text;
}

static void add_kernels_and_control(word_list *command, const word_list *kernels, const char *fallback) {
  bool has_control = false;
  for (size_t i = 0; i < kernels->count; i++)
    has_control |=
        strcasecmp(kernels->items[i], GATE_CONTROL) == 0 || strcasecmp(kernels->items[i], "all") == 0;
  char *names = joined(kernels, fallback);
  add_option(command, "--kernels",
             formatted("%s%s%s", names, *names && !has_control ? "," : "", has_control ? "" : GATE_CONTROL));
  free(names);
}

static void add_file_option(void *command, const char *name, const char *value) {
  add_option(command, name, formatted("%s", value));
}

static void add_shared_options(word_list *command, const options *options, unsigned caches) {
  const struct options defaults = default_options();
  add_option(command, "--cache", cache_modes_text(caches));
  if (options->sampling.min_time_s > 0)
    add_option(command, "--min-time", formatted("%g", options->sampling.min_time_s));
  if (options->sampling.sustain_s > 0)
    add_option(command, "--sustain", formatted("%g", options->sampling.sustain_s));
  /* Naming the device asks for a GPU, so that a kernel without one fails. */
  add_option(command, "--device", formatted("%d", options->device == defaults.device ? 0 : options->device));
  add_option(command, "--seed", formatted("%" PRIu64, options->seed));
  if (options->timeout_is_named)
    add_option(command, "--timeout", formatted("%g", options->timeout_s));
  if (options->cpu_budget_s != defaults.cpu_budget_s)
    add_option(command, "--cpu-budget", formatted("%g", options->cpu_budget_s));
  add_each(command, "--kernel-file", &options->kernel_files, NULL);
  const plugin_request request = select_request(options);
  list_request_options(&request, add_file_option, command);
  if (options->row_name)
    add_file_option(command, "--name", options->row_name);
}

/* A single type is named even if the shapes have it, for a program too old to read their column. */
static void add_types(word_list *command, const options *options) {
  unsigned types = GEMMLAB_TYPE_BIT(options->scalings ? GEMMLAB_E4M3 : GEMMLAB_F32);
  if (options->types.count == 0 && options->shape_files.count > 0) {
    shape_list shapes = select_shapes(options, NULL);
    types = shapes.count > 0 ? shapes_types(&shapes, types) : types;
    shapes_free(&shapes);
  }
  if (__builtin_popcount(types) == 1)
    add_option(command, "--types",
               joined(&options->types, gemmlab_type_name((gemmlab_type)__builtin_ctz(types))));
}

static word_list run_command(const gate_request *request) {
  const options *options = &request->options;
  word_list command = {0};
  add_word(&command, "run");
  add_kernels_and_control(&command, &options->kernels, request->judges_files ? "" : SUITE_KERNELS);
  if (!request->judges_files || options->types.count > 0) /* a file has types of its own */
    add_types(&command, options);
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    if (options->inputs & INPUT_BIT(inputs))
      add_option(&command, "--inputs", formatted("%s", input_class_name(inputs)));
  add_each(&command, "--sizes", &options->sizes, options->shape_files.count ? NULL : SUITE_SIZES);
  add_each(&command, "--shapes", &options->shape_files, NULL);
  const unsigned types = select_types(options, options->scalings ? EIGHT_BIT_TYPES : EVERY_TYPE);
  const bool has_own_layout = options->sizes.count || options->shape_files.count ||
                              options->kernel_files.count || request->judges_files;
  add_each(&command, "--trans", &options->transposes,
           has_own_layout || types & ~EIGHT_BIT_TYPES ? NULL : "NT");
  for (size_t i = 0; i < options->shape_options.count; i++)
    add_word(&command, options->shape_options.items[i]);
  if (options->column_major)
    add_word(&command, "--column-major");
  if (options->shard)
    add_option(&command, "--shard", formatted("%s", options->shard));
  add_shared_options(&command, options, options->caches);
  return command;
}

static unsigned step_caches(const options *options) { return options->caches & ~CACHE_BIT(CACHE_ROTATING); }

static word_list step_command(const gate_request *request) {
  word_list command = {0};
  add_word(&command, "step");
  add_kernels_and_control(&command, &request->options.kernels,
                          request->judges_files ? "" : SUITE_STEP_KERNELS);
  add_each(&command, "--layers", &request->layers, SUITE_LAYERS);
  add_each(&command, "--batch", &request->batches, SUITE_BATCHES);
  add_shared_options(&command, &request->options, step_caches(&request->options));
  return command;
}

/* Returns how many there are. */
static int choose_commands(const gate_request *request, word_list commands[GATE_MAX_PARTS]) {
  const options *options = &request->options;
  const bool names_step = request->layers.count || request->batches.count;
  const bool names_products = options->types.count || options->sizes.count || options->shape_files.count ||
                              options->transposes.count || options->shape_options.count || options->inputs;
  const bool is_suite = !names_step && !names_products && !options->kernels.count &&
                        !options->kernel_files.count && !request->judges_files;
  if (names_step && !step_caches(options))
    usage_error("--cache rotating is for matrix products; the training step is timed warm or cold");
  int count = 0;
  if (names_products || !names_step)
    commands[count++] = run_command(request);
  if ((names_step || is_suite) && step_caches(options))
    commands[count++] = step_command(request);
  return count;
}

/* ---- Judging ---- */

/* Rows of kernel files cannot be selected by name, so with those the whole command is given again. */
static char *rerun_command(gate_request *request, const gate_processes *processes, int argc, char **argv) {
  char *text;
  size_t length;
  FILE *stream = must_have(open_memstream(&text, &length));
  request->report.rerun_is_whole = request->options.kernel_files.count > 0 || request->judges_files;
  const char *const *words =
      request->report.rerun_is_whole ? (const char *const *)argv + 1 : processes->programs;
  fputs("gemmlab gate", stream);
  for (int i = 0; i < (request->report.rerun_is_whole ? argc - 1 : SIDE_COUNT); i++) {
    fputc(' ', stream);
    write_text(stream, TEXT_SHELL, words[i]);
  }
  if (!request->report.rerun_is_whole && request->options.device > 0)
    fprintf(stream, " --device %d", request->options.device);
  if (!request->report.rerun_is_whole && request->settings.min_slowdown != DEFAULT_GATE_SETTINGS.min_slowdown)
    fprintf(stream, " --min-slowdown %g", 100 * request->settings.min_slowdown);
  fclose(stream);
  return text;
}

static exit_status judge(gate_request *request, gate *gate, gate_processes *processes) {
  if (!open_comparison_report(&request->report, request->options.out))
    return EXIT_ENVIRONMENT;
  if (!gate_run(gate))
    return processes->failure;
  conclude_comparisons(gate, processes);
  const exit_status status = finish_comparison_report(&request->report, &processes->comparisons);
  if (processes->comparisons.items[0].judgement ==
      JUDGED_SKIPPED) { /* the worst, since the report sorted them */
    complain("both programs skipped every row (%s)", processes->comparisons.items[0].note);
    return EXIT_ENVIRONMENT;
  }
  if (!processes->new_has_fault || status == EXIT_FAULT)
    return status;
  complain("the gate fails all the same: the new program reported a fault, which is shown above");
  return EXIT_FAULT;
}

/* ---- Calibrating ---- */

static void print_spreads(const gate *gate, const comparison_list *comparisons) {
  printf("%-40s %s\n", "row", "spread between processes");
  for (size_t i = 0; i < gate->row_count; i++)
    if (gate->rows[i].state == GATE_SUSPECT)
      printf("%-40s %.2f%%\n", comparisons->items[i].row->name,
             100 * gate_slowdown(gate, &gate->rows[i], 0, gate->rounds[gate->rows[i].part]).spread);
}

static exit_status calibrate(const gate_request *request, gate *gate, gate_processes *processes) {
  const int rounds = (int)fmax(CALIBRATION_ROUNDS, gate->settings.least_rounds);
  gate->settings.least_rounds = DEFAULT_GATE_SETTINGS.least_rounds;
  gate_sample sample = {.measured = gate, .seed = request->options.seed};
  for (int part = 0; part < gate->part_count; part++)
    for (; gate->rounds[part] < rounds; gate->rounds[part]++) {
      const double spent_s = measure_processes(gate, part, gate->rounds[part]);
      if (spent_s < 0)
        return processes->failure;
      sample.round_s[part] += spent_s / rounds;
    }
  if (processes->new_has_fault || gate_worst_state(gate) != GATE_SUSPECT) {
    complain("cannot calibrate: %s",
             processes->new_has_fault ? "the program reports a fault" : "no row has a time");
    return processes->new_has_fault ? EXIT_FAULT : EXIT_ENVIRONMENT;
  }
  print_spreads(gate, &processes->comparisons);
  const gate_rates alike = gate_replay(&sample, 0, CALIBRATION_RUNS);
  const double smallest = gate_smallest_seen(&sample);
  printf("\nFrom %d processes a command, drawn at random into %d gates of the program against itself:\n"
         "  false alarms: %.1f%%\n  inconclusive: %.1f%%\n  time a gate: %.1f s\n",
         SIDE_COUNT * rounds, CALIBRATION_RUNS, 100 * alike.regressed, 100 * alike.inconclusive,
         alike.mean_s);
  printf("  smallest slowdown of one row caught 9 times in 10: %s%.1f%%\n", isnan(smallest) ? "over " : "",
         isnan(smallest) ? 100 : 100 * smallest);
  return EXIT_FINE;
}

/* ---- The command ---- */

static gate_request read_request(int argc, char **argv) {
  static const struct option own[] = {{"layers", required_argument, NULL, 'l'},
                                      {"batch", required_argument, NULL, 'b'},
                                      {"processes", required_argument, NULL, 'p'},
                                      {"budget", required_argument, NULL, 't'},
                                      {"calibrate", no_argument, NULL, 'c'},
                                      JUDGING_OPTIONS,
                                      {0}};
  const command_syntax syntax = {.usage = USAGE,
                                 .own = own,
                                 .groups = WITH_MEASURING | WITH_KERNEL_FILES | WITH_SHAPES | WITH_INPUTS |
                                           WITH_OPERANDS};
  gate_request request = {
      default_options(), default_comparison_report(), DEFAULT_GATE_SETTINGS, {0}, {0}, false, false};
  int64_t least_rounds = request.settings.least_rounds;
  for (int code; (code = next_option(argc, argv, &syntax, &request.options)) != -1;)
    if (code == 'l' || code == 'b')
      add_word(code == 'l' ? &request.layers : &request.batches, optarg);
    else if (code == 'p')
      require(parse_integer("--processes", optarg, 2, MOST_LEAST_ROUNDS, &least_rounds));
    else if (code == 't')
      require(parse_real("--budget", optarg, 0, 1e6, &request.settings.budget_s));
    else if (code == 'c')
      request.calibrates = true;
    else
      take_judging_option(&request.report, code);
  request.settings.least_rounds = (int)least_rounds;
  request.settings.min_slowdown = request.report.limits.min_slowdown;
  return request;
}

static void choose_sides(gate_request *request, char **operands, int count, gate_processes *processes) {
  if (request->calibrates ? count > SIDE_COUNT : count != SIDE_COUNT)
    usage_error(
        "gate takes BASE_PROGRAM NEW_PROGRAM, two versions of a kernel file, or --calibrate [PROGRAM]");
  for (int i = 0; i < count; i++)
    name_input_file("the programs to compare", operands[i]);
  request->judges_files = count > 0 && is_kernel_file(operands[0]);
  if (count > 0 && request->judges_files != is_kernel_file(operands[count - 1]))
    usage_error("gate compares two programs or two kernel files, not one of each");
  if (request->judges_files && request->options.kernel_files.count > 0)
    usage_error("--kernel-file does not go with two versions of a kernel file");
  const char **sides = request->judges_files ? processes->kernel_files : processes->programs;
  processes->programs[SIDE_BASE] = processes->programs[SIDE_NEW] = "/proc/self/exe";
  if (count > 0) {
    sides[SIDE_NEW] = operands[count - 1];
    sides[SIDE_BASE] = request->calibrates ? sides[SIDE_NEW] : operands[0];
  }
  /* Rows are matched by name. */
  if (request->judges_files && !request->options.row_name)
    request->options.row_name = plugin_name(sides[SIDE_NEW]);
}

int command_gate(int argc, char **argv) {
  gate_request request = read_request(argc, argv);
  gate_processes processes = {.limits = request.report.limits};
  choose_sides(&request, argv + optind, argc - optind, &processes);
  gate gate = {.settings = request.settings,
               .part_count = choose_commands(&request, processes.commands),
               .measure = measure_processes,
               .context = &processes};
  char *rerun = rerun_command(&request, &processes, argc, argv);
  request.report.rerun = rerun;
  const exit_status status =
      request.calibrates ? calibrate(&request, &gate, &processes) : judge(&request, &gate, &processes);
  free(rerun);
  free(gate.rows);
  free_gate_processes(&processes);
  return status;
}
