#include "bench/cli/commands.h"
#include "bench/run/profile.h"
#include "bench/run/sweep_benchmark.h"
#include "bench/run/verdict.h"

static const struct option own_options[] = {{"profile", no_argument, NULL, 'p'}, {0}};

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab run [OPTIONS]\n\n"
        "Checks and times matrix products. By default: every strategy in each type that it offers, warm and\n"
        "cold, at the sizes " DEFAULT_SIZES ". With --kernel-file: your kernels\n"
        "beside best and cuBLAS, and a verdict.\n\n"
        "  --profile              only launch one case once, for Nsight Compute or compute-sanitizer\n",
    .own = own_options,
    .groups = WITH_MEASURING | WITH_KERNEL_FILES | WITH_SHAPES | WITH_INPUTS,
};

static const char *default_kernels(const options *options, bool profile) {
  if (options->kernel_files.count > 0)
    return profile ? "" : "best,cublas,cublaslt";
  return profile ? "best" : "all";
}

static exit_status profile_sweep(options *options) {
  const sweep sweep = select_sweep(options, default_kernels(options, true));
  options->needs_gpu |= options->kernels.count == 0;
  const unsigned types = select_types(options, 0);
  if (sweep.shapes.count != 1 || __builtin_popcount(types) > 1 || __builtin_popcountll(sweep.inputs) > 1 ||
      options->out)
    usage_error(
        "--profile takes one shape, as in --sizes 1000, at most one type and class of inputs, and no --out");
  return profile_once(&sweep, options);
}

static exit_status measure_sweep(const sweep *sweep, const options *options) {
  const benchmark benchmark = sweep_benchmark(sweep);
  if (options->kernel_files.count == 0 && !(options->shape_files.count > 0 && options->details))
    return run_session(&benchmark, options, NULL);
  observer verdict = verdict_create(sweep, &benchmark, options->caches);
  const exit_status status = run_session(&benchmark, options, &verdict);
  verdict_destroy(&verdict);
  return status;
}

int command_run(int argc, char **argv) {
  options options = default_options();
  options.caches = CACHE_BIT(CACHE_WARM) | CACHE_BIT(CACHE_COLD);
  bool profile = false;
  while (next_option(argc, argv, &syntax, &options) != -1)
    profile = true;
  if (profile)
    return (int)profile_sweep(&options);
  const sweep sweep = select_sweep(&options, default_kernels(&options, false));
  return (int)measure_sweep(&sweep, &options);
}
