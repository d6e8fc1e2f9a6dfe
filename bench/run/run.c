#include "bench/cli/commands.h"
#include "bench/run/profile.h"
#include "bench/run/verdict.h"

static const struct option own_options[] = {
    {"inputs", required_argument, NULL, 'i'}, {"profile", no_argument, NULL, 'p'}, {0}};

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab run [OPTIONS]\n\n"
        "Checks and times matrix products. By default: every strategy in each type that it offers, warm and\n"
        "cold, at the sizes " DEFAULT_SIZES ". With --kernel-file: your kernels\n"
        "beside best and cuBLAS, and a verdict.\n\n"
        "  --inputs CLASS         the values to time on (uniform); 'gemmlab check --help' lists the classes\n"
        "  --profile              only launch one case once, for Nsight Compute or compute-sanitizer\n",
    .own = own_options,
    .groups = WITH_MEASURING | WITH_KERNEL_FILES | WITH_SHAPES,
};

/* The types of the kernels that the run is about: the user's files if there are any, and never the baselines
 * unless they are alone. */
static unsigned offered_types(const kernel_list *kernels) {
  unsigned by_files = 0, by_others = 0;
  for (size_t i = 0; i < kernels->count; i++) {
    const kernel *kernel = &kernels->items[i];
    if (!kernel->baseline)
      *(kernel->foreign ? &by_files : &by_others) |= kernel_types(kernel);
  }
  if (by_files)
    return by_files;
  return by_others ? by_others : GEMMLAB_ALL_TYPES;
}

static const char *default_kernels(const options *options, bool profile) {
  if (options->kernel_files.count > 0)
    return profile ? "" : "best,cublas,cublaslt";
  return profile ? "best" : "all";
}

static void select_sweep(sweep *sweep, options *options, bool profile) {
  unsigned types = select_types(options, 0);
  sweep->shapes = select_shapes(options, DEFAULT_SIZES);
  if (profile && (sweep->shapes.count != 1 || (types & (types - 1)) != 0 || options->out))
    usage_error("--profile takes one shape, as in --sizes 1000, at most one type, and no --out");
  sweep->kernels = select_kernels(options, default_kernels(options, profile));
  options->needs_gpu |= profile && options->kernels.count == 0;
  if (types == 0)
    types = offered_types(&sweep->kernels);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    if (types & GEMMLAB_TYPE_BIT(type))
      sweep->types[sweep->type_count++] = type;
  sweep->seed = options->seed;
  sweep->cpu_budget_s = options->cpu_budget_s;
}

static exit_status measure_sweep(const sweep *sweep, const options *options) {
  const benchmark benchmark = sweep_benchmark(sweep);
  if (options->kernel_files.count == 0 && options->shape_files.count == 0)
    return run_session(&benchmark, options, NULL);
  observer verdict = verdict_create(sweep, &benchmark, options->caches);
  const exit_status status = run_session(&benchmark, options, &verdict);
  verdict_destroy(&verdict);
  return status;
}

int command_run(int argc, char **argv) {
  options options = default_options();
  options.caches = CACHE_BIT(CACHE_WARM) | CACHE_BIT(CACHE_COLD);
  sweep sweep = {0};
  bool profile = false;
  for (int code; (code = next_option(argc, argv, &syntax, &options)) != -1;) {
    if (code == 'i')
      sweep.inputs = choose_inputs(optarg);
    profile |= code == 'p';
  }
  select_sweep(&sweep, &options, profile);
  return (int)(profile ? profile_once(&sweep, &options) : measure_sweep(&sweep, &options));
}
