/* `gemmlab calibrate`: times the variants that `best` chooses from, for `gemmlab fit`. It checks no result
 * and takes few samples, since the fit averages over thousands of times. */
#include "baseline/search.h"
#include "bench/cli/commands.h"
#include "bench/cli/label.h"
#include "bench/cli/progress.h"
#include "bench/cli/selection.h"
#include "bench/fit/measurements.h"
#include "bench/fit/random_problems.h"
#include "common/problem.h"
#include "cost/rates.h"
#include "harness/base/numbers.h"
#include "harness/check/layouts.h"

#include <math.h>
#include <stdlib.h>

static const struct option own_options[] = {
    {"random", required_argument, NULL, 'r'}, {"margin", required_argument, NULL, 'm'}, {0}};

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab calibrate --out FILE [OPTIONS]\n\n"
        "Times the variants that best chooses from, for 'gemmlab fit'. In each type it takes the shapes of\n"
        "--sizes and --shapes, and then random ones from the seed. In 8 and 16 bits the random ones are\n"
        "mostly layers of language models; in 8 bits they take the scalings in turn.\n\n"
        "  --random N             random shapes a type (350)\n"
        "  --margin X             leave out a variant that is expected to take over X times the fastest (1.5)\n",
    .own = own_options,
    .groups = WITH_OUT | WITH_SEED | WITH_DEVICE | WITH_SHAPES,
};

/* A model is not trusted to within this factor until one of its variants has been timed on the problem. */
#define FIRST_DOUBT 2.0

/* One problem being timed. Candidates come in the order of their estimates. */
typedef struct calibration {
  double margin;
  gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
  gemmlab_plan *plans[GEMMLAB_MOST_CHOICES];
  size_t places[GEMMLAB_MOST_CHOICES]; /* of the timed candidates, in the next three */
  measured_variant variants[GEMMLAB_MOST_CHOICES];
  double slowdowns[GEMMLAB_MOST_CHOICES]; /* first time over estimate */
  double final_us[GEMMLAB_MOST_CHOICES];  /* 0 for all but the finalists */
  measured_problem measured;
} calibration;

/* The estimate, corrected by the most that the same model has overestimated on this problem. */
static double hoped_us(const calibration *all, const gemmlab_choice *choice) {
  double least = INFINITY;
  for (size_t i = 0; i < all->measured.count; i++)
    if (all->variants[i].strategy == choice->strategy)
      least = fmin(least, all->slowdowns[i]);
  return choice->estimate_us * (isinf(least) ? 1 / FIRST_DOUBT : fmin(least, 1));
}

/* `best_fma` chooses among the multiply-add kernels alone, so in f32 those compete only with each other. */
static double rival_us(const calibration *all, const gemmlab_strategy *strategy) {
  const bool only_fma = all->measured.problem.type == GEMMLAB_F32 && gemmlab_is_fma(strategy);
  double fastest = INFINITY;
  for (size_t i = 0; i < all->measured.count; i++)
    if (!only_fma || gemmlab_is_fma(all->variants[i].strategy))
      fastest = fmin(fastest, all->variants[i].us);
  return fastest;
}

static bool prepare(const void *context, int candidate) {
  calibration *all = (calibration *)context;
  const gemmlab_choice *choice = &all->choices[candidate];
  if (hoped_us(all, choice) > all->margin * rival_us(all, choice->strategy))
    return false;
  return gemmlab_plan_create_with(&all->plans[candidate], choice->strategy, choice->variant,
                                  &all->measured.problem) == GEMMLAB_OK;
}

static void release(const void *context, int candidate) {
  gemmlab_plan_destroy(((const calibration *)context)->plans[candidate]);
}

static gemmlab_status enqueue(const void *context, int candidate, const gemmlab_operands *operands,
                              void *workspace, cudaStream_t stream) {
  (void)workspace;
  return gemmlab_plan_run(((const calibration *)context)->plans[candidate], operands, stream);
}

static void timed(const void *context, int candidate, double us, bool is_final) {
  calibration *all = (calibration *)context;
  if (is_final) {
    all->final_us[all->places[candidate]] = us;
    return;
  }
  const gemmlab_choice *choice = &all->choices[candidate];
  const size_t place = all->places[candidate] = all->measured.count++;
  all->slowdowns[place] = us / choice->estimate_us;
  all->variants[place] = (measured_variant){choice->strategy, choice->variant, us};
}

/* The other variants' times move as the finalists' did in the mean, which was the clock's doing. */
static void take_final_times(calibration *all) {
  double first_sum = 0, final_sum = 0;
  for (size_t i = 0; i < all->measured.count; i++) {
    first_sum += all->final_us[i] > 0 ? all->variants[i].us : 0;
    final_sum += all->final_us[i];
  }
  for (size_t i = 0; i < all->measured.count; i++)
    all->variants[i].us =
        all->final_us[i] > 0 ? all->final_us[i] : all->variants[i].us * final_sum / first_sum;
}

static bool measure(const gemmlab_problem *problem, const gemmlab_card *card, double margin,
                    csv_writer *csv) {
  calibration all = {.margin = margin, .measured = {.problem = *problem, .variants = all.variants}};
  gemmlab_status status = gemmlab_check_problem(problem);
  int fastest;
  if (status == GEMMLAB_OK)
    status = gemmlab_find_fastest(
        &(gemmlab_search){.problem = problem,
                          .rotating = gemmlab_streams_weights(problem),
                          .candidates = (int)gemmlab_rank(&gemmlab_strategy_best, problem, card, all.choices),
                          .prepare = prepare,
                          .enqueue = enqueue,
                          .timed = timed,
                          .release = release,
                          .context = &all},
        &fastest);
  take_final_times(&all);
  if (status == GEMMLAB_OK)
    status = gemmlab_cuda_status(cudaDeviceSynchronize(), "timing the variants");
  progress_clear();
  return status == GEMMLAB_OK ? measurements_write_row(csv, &all.measured)
                              : complain("%s", gemmlab_last_error());
}

typedef struct problem_list {
  gemmlab_problem *items;
  size_t count;
} problem_list;

static void add_problem(problem_list *list, gemmlab_problem problem) {
  list->items = with_room(list->items, list->count, sizeof problem);
  list->items[list->count++] = problem;
}

static problem_list select_problems(const options *options, int64_t random_count) {
  const unsigned types = select_types(options, default_types(options, EVERY_TYPE));
  shape_list shapes =
      options->sizes.count + options->shape_files.count > 0 ? select_shapes(options, NULL) : (shape_list){0};
  for (const shape *at = shapes.items; at < shapes.items + shapes.count; at++) {
    shape unscaled = *at;
    unscaled.features.scaling = GEMMLAB_SCALING_DEFAULT;
    require_plain_shapes("calibrate", &(shape_list){&unscaled, 1});
  }
  problem_list list = {0};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    if (!(types & GEMMLAB_TYPE_BIT(type)))
      continue;
    for (const shape *at = shapes.items; at < shapes.items + shapes.count; at++)
      if (shape_is_for(at, type) && !(type == GEMMLAB_I8 && at->features.scaling == GEMMLAB_SCALING_BLOCK))
        add_problem(&list, measured_form(at, type));
    for (int64_t i = 0; i < random_count; i++)
      add_problem(&list, random_problem(options->seed, type, i));
  }
  shapes_free(&shapes);
  return list;
}

static exit_status measure_all(const problem_list *list, const options *options, double margin) {
  machine machine;
  machine_open(&machine, options->device);
  if (!machine.has_gpu) {
    complain("this needs a GPU: %s", machine.why_no_gpu);
    return EXIT_ENVIRONMENT;
  }
  csv_writer *csv = measurements_create(options->out);
  if (!csv)
    return EXIT_ENVIRONMENT;
  measurements_put_card(csv, machine.device, &machine.card);
  for (size_t i = 0; i < list->count; i++) {
    const gemmlab_problem *p = &list->items[i];
    case_info info = {0};
    snprintf(info.group, sizeof info.group, "%s", gemmlab_type_name(p->type));
    snprintf(info.label, sizeof info.label, "%s", problem_label(p).text);
    progress_show(i, list->count, &info);
    if (!measure(p, &machine.card, margin, csv)) {
      csv_abandon(csv);
      return EXIT_ENVIRONMENT;
    }
  }
  return csv_finish(csv) ? EXIT_FINE : EXIT_ENVIRONMENT;
}

int command_calibrate(int argc, char **argv) {
  options options = default_options();
  int64_t random_count = 350;
  double margin = 1.5;
  for (int code; (code = next_option(argc, argv, &syntax, &options)) != -1;)
    require(code == 'r' ? parse_integer("--random", optarg, 0, 100000, &random_count)
                        : parse_real("--margin", optarg, 1, 1e6, &margin));
  if (!options.out)
    usage_error("calibrate needs --out FILE");
  problem_list list = select_problems(&options, random_count);
  if (list.count == 0)
    usage_error("there is no shape to measure");
  const exit_status status = measure_all(&list, &options, margin);
  free(list.items);
  return (int)status;
}
