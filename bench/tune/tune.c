/* `gemmlab tune`: `run` on the plausible variants of each problem, keeping the winners for `best`. */
#include "bench/cli/commands.h"
#include "bench/cli/session.h"
#include "bench/run/sweep_benchmark.h"
#include "bench/tune/winners.h"
#include "core/best.h"

#include <math.h>
#include <stdlib.h>

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab tune --out FILE [OPTIONS]\n\n"
        "Checks and times the plausible variants of each problem in one mode of --cache (warm), and adds the\n"
        "winners to FILE. With GEMMLAB_TUNING=FILE, best then runs them. --kernels narrows the rivals.\n\n",
    .groups = WITH_MEASURING | WITH_SHAPES,
};

/* Plausible are the first few by their estimates, and each other strategy's first, unless they are far
 * behind. */
enum { LEADERS = 12 };
#define FAR_BEHIND 2.5

static benchmark as_run;

/* Not untuned `best`'s own choice, which is timed under that name. */
static bool is_plausible(const kernel *kernel, const gemmlab_choice ranked[], size_t count) {
  size_t ahead = 0, ahead_of_its_own = 0;
  double lowest_us = INFINITY;
  for (const gemmlab_choice *at = ranked; at < ranked + count; at++) {
    if (at->risky)
      continue;
    if (at->strategy == kernel->strategy && at->variant == kernel->variant)
      return ahead > 0 && (ahead < LEADERS || ahead_of_its_own == 0) &&
             at->estimate_us <= FAR_BEHIND * lowest_us;
    lowest_us = fmin(lowest_us, at->estimate_us);
    ahead++;
    ahead_of_its_own += at->strategy == kernel->strategy;
  }
  return false;
}

static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  static gemmlab_choice ranked[GEMMLAB_MOST_CHOICES];
  static size_t count, ranked_index = SIZE_MAX;
  gemmlab_card card;
  if (index != ranked_index && gemmlab_current_card(&card) == GEMMLAB_OK) {
    const gemmlab_problem problem =
        sweep_shape(context, index) ? sweep_problem(context, index) : (gemmlab_problem){0};
    count = gemmlab_rank(&gemmlab_strategy_best, &problem, &card, ranked);
    ranked_index = index;
  }
  if (kernel->strategy != &gemmlab_strategy_best && !is_plausible(kernel, ranked, count))
    return result_fail(result, ROW_SKIPPED, "it is predicted to be slower");
  return as_run.admit(context, index, kernel, result);
}

static bool is_asked(const kernel_list *asked, const gemmlab_strategy *strategy, int variant) {
  for (const kernel *at = asked->items; at < asked->items + asked->count; at++)
    if (at->strategy == &gemmlab_strategy_best ||
        (at->strategy == strategy && (at->variant == variant || at->variant == GEMMLAB_ANY_VARIANT)))
      return true;
  return false;
}

static void add_kernel(kernel_list *list, const char *name, const gemmlab_strategy *strategy, int variant) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] =
      (kernel){.name = formatted("%s", name), .strategy = strategy, .variant = variant};
}

/* `best`, and then every variant that it chooses from. */
static kernel_list rivals_of(const kernel_list *asked) {
  kernel_list list = {0};
  add_kernel(&list, "best", &gemmlab_strategy_best, GEMMLAB_ANY_VARIANT);
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    const gemmlab_strategy *strategy = gemmlab_strategy_at(i);
    for (int variant = 0; strategy->estimate && variant < gemmlab_variant_count(strategy); variant++)
      if (is_asked(asked, strategy, variant))
        add_kernel(&list, gemmlab_name_choice(strategy, variant).text, strategy, variant);
  }
  if (list.count == 1)
    usage_error("--kernels names no strategy that best chooses from");
  return list;
}

typedef struct tuning {
  const sweep *sweep;
  cache_mode mode;
  output_file file;
  FILE *screen;
  size_t problems, changed, untimed;
  double gain_logs;
  bool write_failed, finished;
} tuning;

static void print_gain(tuning *tuning, const case_info *info, const result *winner, const result *untuned) {
  const double us = winner->timings[tuning->mode].us.median;
  const double untuned_us =
      result_has_time(untuned, tuning->mode) ? untuned->timings[tuning->mode].us.median : us;
  if (tuning->problems++ == 0)
    fprintf(tuning->screen, "%-5s %-22s %-20s %9s  %-20s %9s %7s\n", "type", "shape", "untuned", "us",
            "tuned", "us", "gain");
  fprintf(tuning->screen, "%-5s %-22s %-20s %9.2f  %-20s %9.2f %6.2fx\n", info->group, info->label,
          result_has_time(untuned, tuning->mode) ? untuned->choice : row_status_name(untuned->status),
          untuned_us, winner->choice, us, untuned_us / us);
  tuning->changed += winner != untuned;
  tuning->gain_logs += log(untuned_us / us);
}

static void case_done(void *context, size_t index, const result *results, const machine *machine) {
  tuning *tuning = context;
  const case_info info = as_run.describe(tuning->sweep, index);
  const kernel_list *kernels = &tuning->sweep->kernels;
  for (size_t i = 0; i < kernels->count; i++)
    if (result_is_fault(&results[i]))
      complain("%s in %s at %s: %s: %s", kernels->items[i].name, info.group, info.label,
               row_status_name(results[i].status), results[i].note);
  const int winner = winner_of(results, kernels->count, tuning->mode);
  if (winner < 0) {
    complain("%s %s is not tuned: %s", info.group, info.label, results[0].note);
    tuning->untimed++;
    return;
  }
  const gemmlab_problem problem = sweep_problem(tuning->sweep, index);
  print_gain(tuning, &info, &results[winner], &results[0]);
  tuning->write_failed |=
      !winners_add(&tuning->file, &problem, &machine->card, tuning->mode, &results[winner], &results[0]);
}

static void finish(void *context, FILE *table) {
  tuning *tuning = context;
  (void)table;
  tuning->finished = true;
  if (tuning->problems > 0)
    fprintf(tuning->screen,
            "\n%zu of %zu problems gained, %s. Over all of them the geometric mean is %.3fx.\n",
            tuning->changed, tuning->problems, cache_mode_name(tuning->mode),
            exp(tuning->gain_logs / (double)tuning->problems));
}

int command_tune(int argc, char **argv) {
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  const char *path = options.out;
  if (!path)
    usage_error("tune needs --out FILE");
  if (__builtin_popcount(options.caches) != 1)
    usage_error("tune times in one mode of --cache");
  sweep sweep = select_sweep(&options, "best");
  sweep.kernels = rivals_of(&sweep.kernels);
  options.needs_gpu = true;
  options.out = NULL;
  unsetenv("GEMMLAB_TUNING"); /* gains are over untuned `best` */

  tuning tuning = {.sweep = &sweep,
                   .mode = (cache_mode)__builtin_ctz(options.caches),
                   .screen = is_standard_stream(path) ? stderr : stdout};
  if (!winners_open(&tuning.file, path))
    return EXIT_ENVIRONMENT;
  benchmark benchmark = as_run = sweep_benchmark(&sweep);
  benchmark.admit = admit;
  const exit_status status = run_session(
      &benchmark, &options,
      &(observer){.context = &tuning, .case_done = case_done, .finish = finish, .replaces_table = true});
  if (!tuning.finished && tuning.problems == 0 && tuning.file.partial_path)
    remove(tuning.file.partial_path);
  if (!tuning.finished || tuning.write_failed) {
    output_abandon(&tuning.file);
    return EXIT_ENVIRONMENT;
  }
  if (!output_commit(&tuning.file))
    return EXIT_ENVIRONMENT;
  return status == EXIT_FINE && tuning.problems == 0 && tuning.untimed > 0 ? EXIT_INCONCLUSIVE : (int)status;
}
