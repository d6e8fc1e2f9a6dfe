/* `gemmlab overhead`: what the host spends on one call, which the graphs of `run` leave out. */
#include "baseline/gemm_call.h"
#include "baseline/handles.h"
#include "bench/cli/commands.h"
#include "bench/cli/label.h"
#include "bench/run/sweep.h"
#include "harness/base/clock.h"
#include "harness/base/output_file.h"
#include "harness/check/verify.h"
#include "harness/measure/stats.h"

#include <math.h>

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab overhead [OPTIONS]\n\n"
        "Times the host's side of gemmlab_plan_create and gemmlab_plan_run for best, and of cublasGemmEx on a\n"
        "handle that is set up already. The calls only enqueue; the device's time is not included.\n\n",
    .groups = WITH_OUT | WITH_DEVICE | WITH_SHAPES,
};

enum { CALLS = 32, SAMPLES = 15 }; /* so few calls never fill the stream's queue */

typedef struct rivals {
  gemmlab_problem problem;
  gemmlab_cublas_terms terms;
  const gemmlab_operands *operands;
  gemmlab_plan *plan;
  cublasHandle_t handle;
} rivals;

static gemmlab_status call_best(const rivals *both) {
  return gemmlab_plan_run(both->plan, both->operands, cudaStreamPerThread);
}

static gemmlab_status call_cublas(const rivals *both) {
  return gemmlab_cublas_gemm(both->handle, &both->problem, &both->terms, both->operands);
}

static gemmlab_status sample_us(gemmlab_status (*call)(const rivals *), const rivals *both, double *us) {
  const double start_s = monotonic_s();
  for (int i = 0; i < CALLS; i++)
    GEMMLAB_TRY(call(both));
  *us = 1e6 * (monotonic_s() - start_s) / CALLS;
  return gemmlab_cuda_status(cudaDeviceSynchronize(), "running the calls");
}

typedef struct host_times {
  double plan_us, run_us, cublas_us; /* medians; the last is NAN where cuBLAS has no such product */
} host_times;

static gemmlab_status measure(rivals *both, checker *checks, const gemmlab_card *card, host_times *times) {
  double plan_us[SAMPLES], run_us[SAMPLES], cublas_us[SAMPLES];
  const bool has_cublas = !gemmlab_cublas_refuse(&both->problem, card);
  for (int i = 0; i < SAMPLES; i++) {
    gemmlab_plan_destroy(both->plan);
    const double start_s = monotonic_s();
    GEMMLAB_TRY(gemmlab_plan_create(&both->plan, "best", &both->problem));
    plan_us[i] = 1e6 * (monotonic_s() - start_s);
  }
  GEMMLAB_TRY(checker_stage(checks, &(kernel_under_test){.strategy = gemmlab_strategy_find("best"),
                                                         .stream = cudaStreamPerThread}));
  both->operands = checker_operands(checks, false);
  for (int i = 0; i < SAMPLES; i++) {
    GEMMLAB_TRY(sample_us(call_best, both, &run_us[i]));
    if (has_cublas)
      GEMMLAB_TRY(sample_us(call_cublas, both, &cublas_us[i]));
  }
  *times = (host_times){summarise(plan_us, SAMPLES).median, summarise(run_us, SAMPLES).median,
                        has_cublas ? summarise(cublas_us, SAMPLES).median : NAN};
  return GEMMLAB_OK;
}

static bool report(const sweep *sweep, size_t index, const machine *machine, cublasHandle_t handle,
                   FILE *screen, csv_writer *csv) {
  const shape *shape = sweep_shape(sweep, index);
  rivals both = {.problem = sweep_problem(sweep, index), .handle = handle};
  both.terms = gemmlab_cublas_terms_of(&both.problem);
  checker *checks = must_have(checker_create(&(check_case){.problem = both.problem}));
  host_times times = {0};
  const bool measured =
      measure(&both, checks, &machine->card, &times) == GEMMLAB_OK || complain("%s", gemmlab_last_error());
  const char *type = gemmlab_type_name(both.problem.type);
  if (measured)
    fprintf(screen, "%-5s %-22s %-20s %8.1f %7.2f %10.2f\n", type, shape_as_size(shape).text,
            gemmlab_plan_choice(both.plan), times.plan_us, times.run_us, times.cublas_us);
  if (measured && csv) {
    csv_put_text(csv, "type", type);
    csv_put_text(csv, "shape", shape_as_size(shape).text);
    csv_put_text(csv, "choice", gemmlab_plan_choice(both.plan));
    csv_put_real(csv, "plan_us", times.plan_us);
    csv_put_real(csv, "run_us", times.run_us);
    csv_put_real(csv, "cublas_us", times.cublas_us);
    csv_put_text(csv, "gpu", machine->device);
    csv_put_text(csv, "cpu", machine->cpu);
  }
  gemmlab_plan_destroy(both.plan);
  checker_destroy(checks);
  return measured && (!csv || csv_end_row(csv));
}

int command_overhead(int argc, char **argv) {
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  const sweep sweep = select_sweep(&options, "best");
  require_plain_shapes("overhead", &sweep.shapes);
  machine machine;
  machine_open(&machine, options.device);
  cublasHandle_t handle;
  if (!machine.has_gpu || gemmlab_borrow_cublas(&handle) != GEMMLAB_OK) {
    complain("this needs a GPU: %s", machine.has_gpu ? gemmlab_last_error() : machine.why_no_gpu);
    return EXIT_ENVIRONMENT;
  }
  cublasSetStream(handle, cudaStreamPerThread);
  csv_writer *csv =
      options.out ? csv_create(options.out, "type,shape,choice,plan_us,run_us,cublas_us,gpu,cpu") : NULL;
  if (options.out && !csv)
    return EXIT_ENVIRONMENT;
  FILE *screen = is_standard_stream(options.out) ? stderr : stdout;
  fprintf(screen, "%-5s %-22s %-20s %8s %7s %10s\n", "type", "shape", "choice", "plan us", "run us",
          "cuBLAS us");
  for (size_t index = 0; index < sweep_case_count(&sweep); index++)
    if (sweep_shape(&sweep, index) && !report(&sweep, index, &machine, handle, screen, csv)) {
      csv_abandon(csv);
      return EXIT_ENVIRONMENT;
    }
  return !csv || csv_finish(csv) ? EXIT_FINE : EXIT_ENVIRONMENT;
}
