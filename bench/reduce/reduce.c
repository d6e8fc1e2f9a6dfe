/* gemmlab reduce: sum and energy by each strategy, beside CUB. */
#include "bench/cli/commands.h"
#include "bench/cli/session.h"
#include "harness/base/numbers.h"
#include "harness/check/reduce_check.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_SIZES "16,2^16,2^22,2^28"
#define MOST_ELEMENTS (INT64_C(1) << 48)
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* What one core does at least. It only decides which cases are over the CPU's budget. */
#define CPU_BYTES_PER_S 4e9

enum { MOST_STRATEGIES = 64, MOST_SIZES = 10000 };

static const char USAGE[] = "usage: gemmlab reduce [OPTIONS]\n"
                            "Checks and times the sum of an array, and the energy of a matrix of counts.\n"
                            "  --sizes LIST           numbers of elements, or ranges (" DEFAULT_SIZES ")\n"
                            "  --ops A,B              sum, energy\n"
                            "  --types A,B            f32, f64, i32; energy is of i32 only\n";

static const struct option OWN_OPTIONS[] = {
    {"sizes", required_argument, NULL, 's'},
    {"ops", required_argument, NULL, 'o'},
    {"types", required_argument, NULL, 't'},
    {0},
};

static const char *const OPS[] = {[REDUCE_SUM] = "sum", [REDUCE_ENERGY] = "energy"};
static const char *const TYPES[] = {[GEMMLAB_F32] = "f32", [GEMMLAB_F64] = "f64", [GEMMLAB_I32] = "i32"};

typedef struct reductions {
  options options;
  reduce_problem *problems;
  size_t problem_count;
  kernel kernels[MOST_STRATEGIES]; /* `variant` is the index in the ladder */
  size_t kernel_count;
} reductions;

static double bytes_of(const reduce_problem *problem) {
  return (double)problem->n * (double)gemmlab_type_size(problem->type);
}

/* ---- What to measure ---- */

/* A bit for each choice that `words` names; all of them for "all", or if it names none. */
static uint64_t chosen(const char *what, const word_list *words, const char *const choices[], size_t count) {
  uint64_t bits = words->count ? 0 : UINT64_MAX;
  for (size_t i = 0; i < words->count; i++)
    bits |= strcasecmp(words->items[i], "all") == 0
                ? UINT64_MAX
                : UINT64_C(1) << choose_word(what, words->items[i], choices, count);
  return bits;
}

static void select_strategies(reductions *all) {
  const char *names[MOST_STRATEGIES] = {0};
  size_t count = 0;
  for (; count < MOST_STRATEGIES && reduce_strategy_at(count); count++)
    names[count] = reduce_strategy_at(count)->name;
  const uint64_t wanted = chosen("--kernels", &all->options.kernels, names, count);
  for (size_t i = 0; i < count; i++) {
    if (!(wanted >> i & 1))
      continue;
    const unsigned flags = reduce_strategy_at(i)->flags;
    all->kernels[all->kernel_count++] = (kernel){.name = names[i],
                                                 .on_host = flags & GEMMLAB_ON_HOST,
                                                 .baseline = flags & GEMMLAB_BASELINE,
                                                 .variant = (int)i};
    all->options.needs_gpu |= all->options.kernels.count && !(flags & GEMMLAB_ON_HOST);
  }
}

static void add_problems(reductions *all, reduce_op op, gemmlab_type type, const integer_list *sizes) {
  for (size_t i = 0; i < sizes->count; i++) {
    size_t first = 0;
    while (sizes->items[first] != sizes->items[i])
      first++;
    if (first < i)
      continue;
    all->problems = with_room(all->problems, all->problem_count, sizeof *all->problems);
    all->problems[all->problem_count++] = (reduce_problem){op, type, sizes->items[i]};
  }
}

static void read_selection(reductions *all, int argc, char **argv) {
  const command_syntax syntax = {.usage = USAGE, .own = OWN_OPTIONS, .groups = WITH_MEASURING};
  word_list op_names = {0}, type_names = {0};
  integer_list sizes = {0};
  for (int code; (code = next_option(argc, argv, &syntax, &all->options)) != -1;)
    if (code == 's')
      require(parse_integers("--sizes", optarg, MOST_ELEMENTS, &sizes));
    else
      add_names(code == 'o' ? "--ops" : "--types", code == 'o' ? &op_names : &type_names, optarg);
  if (sizes.count == 0)
    require(parse_integers("--sizes", DEFAULT_SIZES, MOST_ELEMENTS, &sizes));
  if (sizes.count > MOST_SIZES)
    usage_error("--sizes gives %zu sizes; the limit is %d", sizes.count, MOST_SIZES);

  const uint64_t ops = chosen("--ops", &op_names, OPS, COUNT(OPS));
  const uint64_t types = chosen("--types", &type_names, TYPES, COUNT(TYPES));
  for (reduce_op op = 0; op < COUNT(OPS); op++)
    for (gemmlab_type type = 0; type < COUNT(TYPES); type++)
      if (ops >> op & 1 && types >> type & 1 && (op == REDUCE_SUM || type == GEMMLAB_I32))
        add_problems(all, op, type, &sizes);
  free(sizes.items);
  if (all->problem_count == 0)
    usage_error("energy is of i32 counts only, and --types leaves i32 out");
  select_strategies(all);
}

/* ---- The rows ---- */

static const reduce_problem *problem_at(const void *context, size_t index) {
  return &((const reductions *)context)->problems[index];
}

static case_info describe(const void *context, size_t index) {
  const reduce_problem *problem = problem_at(context, index);
  case_info info = {.work = bytes_of(problem)};
  snprintf(info.group, sizeof info.group, "%s %s", OPS[problem->op], TYPES[problem->type]);
  snprintf(info.label, sizeof info.label, "%" PRId64, problem->n);
  return info;
}

static double bandwidth_share(const reduce_problem *problem, const result *result, cache_mode mode) {
  if (!result_has_time(result, mode) || !(result->metrics.peak_gbps > 0))
    return NAN;
  return bytes_of(problem) / (1e3 * result->timings[mode].us.median) / result->metrics.peak_gbps;
}

static void put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                      const machine *machine, csv_writer *csv) {
  (void)machine;
  const reduce_problem *problem = problem_at(context, index);
  csv_put_text(csv, "op", OPS[problem->op]);
  csv_put_text(csv, "type", TYPES[problem->type]);
  csv_put_integer(csv, "n", problem->n);
  csv_put_real(csv, "bandwidth_share", bandwidth_share(problem, result, mode));
}

static void annotate(const void *context, size_t index, const result *result, const machine *machine,
                     char *text, size_t size) {
  (void)machine;
  const cache_mode mode = result_has_time(result, CACHE_WARM) ? CACHE_WARM : CACHE_COLD;
  const double share = bandwidth_share(problem_at(context, index), result, mode);
  if (!isnan(share))
    snprintf(text, size, "%.0f%% of bandwidth%s", 100 * share, share > 1 ? " (from L2)" : "");
}

/* ---- A case, in the worker ---- */

typedef struct open_case {
  reduce_checker *checker;
  gemmlab_card card;
  double bytes, cpu_budget_s;
  bool host_has_input, device_has_input;
} open_case;

static void *open_problem(const void *context, size_t index, const machine *machine, result *failure) {
  (void)failure;
  const options *options = &((const reductions *)context)->options;
  const reduce_problem *problem = problem_at(context, index);
  open_case *opened = must_have(malloc(sizeof *opened));
  *opened = (open_case){.checker = reduce_checker_create(problem, options->seed),
                        .card = machine->card,
                        .bytes = bytes_of(problem),
                        .cpu_budget_s = options->cpu_budget_s};
  return opened;
}

static void close_problem(void *shared) {
  reduce_checker_destroy(((open_case *)shared)->checker);
  free(shared);
}

static bool has_room(open_case *opened, bool on_host, result *result) {
  if (!on_host)
    return opened->device_has_input = opened->device_has_input || fits_on_device(opened->bytes, result);
  if (!(opened->host_has_input = opened->host_has_input || fits_on_host(opened->bytes, result)))
    return false;
  const double seconds = opened->bytes / CPU_BYTES_PER_S;
  return seconds <= opened->cpu_budget_s ||
         result_fail(result, ROW_SKIPPED, "a call could take %.2g s, over the budget of %g s (--cpu-budget)",
                     seconds, opened->cpu_budget_s);
}

static bool prepare(kernel_run *run) {
  open_case *opened = run->shared;
  const kernel *who = run->kernel;
  reduction_under_test tested = {.checker = opened->checker,
                                 .strategy = reduce_strategy_at((size_t)who->variant)};
  if (!has_room(opened, who->on_host, run->result) || !reduce_prepare(&tested, &opened->card, run->result))
    return false;
  run->result->metrics.peak_gbps = who->on_host ? 0 : opened->card.memory_gb_per_s;
  run->own = must_have(malloc(sizeof tested));
  *(reduction_under_test *)run->own = tested;
  return true;
}

static void release(kernel_run *run) {
  reduce_release(run->own);
  free(run->own);
}

static bool verify(kernel_run *run) { return reduce_verify(run->own, run->stream, run->result); }

static bool stage(void *shared, result *failure) {
  return reduce_stage(((open_case *)shared)->checker, failure);
}

static gemmlab_status call(const kernel_run *run) {
  const reduction_under_test *tested = run->own;
  return tested->strategy->run(&tested->job, run->stream);
}

static bool recheck(kernel_run *run, const replay *replay) {
  return reduce_recheck(run->own, replay, run->result);
}

int command_reduce(int argc, char **argv) {
  reductions all = {.options = default_options()};
  read_selection(&all, argc, argv);
  const benchmark benchmark = {
      .context = &all,
      .kernels = all.kernels,
      .kernel_count = all.kernel_count,
      .case_count = all.problem_count,
      .describe = describe,
      .key_columns = "op,type,n",
      .extra_columns = "bandwidth_share",
      .rate_column = "gbps",
      .rate_heading = "GB/s",
      .ratio_column = "vs_cub",
      .baseline_name = "CUB",
      .put_cells = put_cells,
      .annotate = annotate,
      .open = open_problem,
      .close = close_problem,
      .prepare = prepare,
      .release = release,
      .verify = verify,
      .stage = stage,
      .call = call,
      .recheck = recheck,
  };
  const exit_status status = run_session(&benchmark, &all.options, NULL);
  free(all.problems);
  return status;
}
