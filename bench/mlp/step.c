/* gemmlab step: checks and times one whole SGD step of a ReLU network. */
#include "baseline/stopwatch.h"
#include "bench/cli/commands.h"
#include "bench/cli/selection.h"
#include "bench/cli/session.h"
#include "bench/mlp/gradients.h"
#include "bench/mlp/real_example.h"
#include "harness/check/cpu_budget.h"
#include "harness/check/verify.h"
#include "harness/results/saved_results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Low enough that the weights stay finite through any number of steps on one batch. */
#define TIMED_RATE 0.001

static const struct {
  const char *name, *column;
} phases[PHASE_COUNT] = {{"forward", "phase_forward_us"},
                         {"head", "phase_head_us"},
                         {"backward", "phase_backward_us"},
                         {"update", "phase_update_us"}};

typedef struct open_case {
  step_example before_timing, after_timing;
} open_case;

/* Each layer's product is done forward, for the update and, except in the first, backward. */
static double step_flops(const step_case *which) {
  const int *width = which->shape.width;
  double products = 0;
  for (int l = 0; l < which->shape.layers; l++)
    products += (l == 0 ? 2.0 : 3.0) * width[l] * width[l + 1];
  return 2 * products * which->batch;
}

static case_info describe(const void *context, size_t index) {
  const step_suite *suite = context;
  const step_case *which = &suite->cases[index];
  case_info info = {.group = "step", .work = step_flops(which)};
  const bool is_real = suite->data_name;
  snprintf(info.label, sizeof info.label, "%.*s, batch %d%s%.24s", is_real ? 50 : 70,
           shape_as_text(&which->shape).text, which->batch, is_real ? ", " : "",
           is_real ? step_case_inputs(suite, which).text : "");
  return info;
}

static void put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                      const machine *machine, csv_writer *csv) {
  (void)machine;
  const step_case *which = &((const step_suite *)context)->cases[index];
  csv_put_text(csv, "layers", shape_as_text(&which->shape).text);
  csv_put_integer(csv, "batch", which->batch);
  csv_put_text(csv, "inputs", step_case_inputs(context, which).text);
  for (int phase = 0; phase < PHASE_COUNT; phase++)
    if (mode == CACHE_WARM && result->status == ROW_OK && result->metrics.phase_us[phase] > 0)
      csv_put_real(csv, phases[phase].column, result->metrics.phase_us[phase]);
}

static void annotate(const void *context, size_t index, const result *result, const machine *machine,
                     char *text, size_t size) {
  (void)context, (void)index, (void)machine;
  text[0] = '\0';
  for (int phase = 0; phase < PHASE_COUNT; phase++) {
    const size_t used = strlen(text);
    if (result->status == ROW_OK && result->metrics.phase_us[phase] > 0)
      snprintf(text + used, size - used, "%s%s %.1f", used ? ", " : "", phases[phase].name,
               result->metrics.phase_us[phase]);
  }
}

static void close_examples(void *shared) {
  open_case *opened = shared;
  example_free(&opened->before_timing);
  example_free(&opened->after_timing);
  free(opened);
}

static void *open_examples(const void *context, size_t index, const machine *machine, result *failure) {
  const step_suite *suite = context;
  const step_case *which = &suite->cases[index];
  if (!fits_on_host(check_bytes(&which->shape, which->batch), failure))
    return NULL;
  open_case *opened = must_have(calloc(1, sizeof *opened));
  if (!suite->data_name) {
    opened->before_timing = example_create(&which->shape, which->batch, suite->options.seed);
    opened->after_timing = example_create(&which->shape, which->batch, ~suite->options.seed);
  } else if (!real_example_create(&opened->before_timing, suite, which, 0, machine, failure) ||
             !real_example_create(&opened->after_timing, suite, which, 1, machine, failure)) {
    close_examples(opened);
    return NULL;
  }
  return opened;
}

static void release(kernel_run *run) {
  step_destroy(run->own);
  free(run->own);
}

static void remark_on_copies(const sgd_step *step, result *result) {
  if (step->update[0].dense_c.data)
    result_remark(result, "includes dense and transposed copies of the operands");
}

/* For the CPU's time budget, the step is taken as one product with as much work and the widest layer's
 * columns. */
static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  const step_suite *suite = context;
  const step_case *which = &suite->cases[index];
  if (!kernel->on_host)
    return true;
  int64_t n = 1;
  for (int l = 1; l <= which->shape.layers; l++)
    n = which->shape.width[l] > n ? which->shape.width[l] : n;
  const int64_t k = (int64_t)ceil(step_flops(which) / 2 / which->batch / (double)n);
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, which->batch, n, k, false, false);
  return fits_on_host(check_bytes(&which->shape, which->batch), result) &&
         fits_cpu_budget(kernel_strategy(kernel), &problem, suite->options.cpu_budget_s, result);
}

static bool prepare(kernel_run *run) {
  const open_case *opened = run->shared;
  const step_example *example = &opened->before_timing;
  const multiplier multiplier = {kernel_strategy(run->kernel), run->kernel->variant};
  if (!multiplier.strategy)
    return accept_status(run->result, GEMMLAB_INVALID_ARGUMENT);
  sgd_step *step = run->own = must_have(malloc(sizeof *step));
  if (!accept_status(run->result,
                     step_create(step, &example->start.shape, example->rows, multiplier, STEP_LEARNS))) {
    release(run);
    return false;
  }
  remark_on_copies(step, run->result);
  return true;
}

static float scale_at(const sgd_step *step, double rate) { return (float)(rate / step->buffers.rows); }

static gemmlab_status call(const kernel_run *run) {
  return step_run(run->own, scale_at(run->own, TIMED_RATE));
}

static bool verify(kernel_run *run) {
  const sgd_step *step = run->own;
  const step_example *example = &((const open_case *)run->shared)->before_timing;
  const float scale = scale_at(step, CHECK_RATE);
  return accept_status(run->result, example_take_step(example, step, scale)) &&
         check_step(example, &step->buffers, scale, run->result) &&
         accept_status(run->result, buffers_put_weights(&step->buffers, &example->start));
}

static bool weights_are_finite(const sgd_step *step, result *result) {
  network now = network_create(&step->buffers.shape);
  const bool finite = accept_status(result, buffers_get_weights(&step->buffers, &now)) &&
                      (network_is_finite(&now) ||
                       result_fail(result, ROW_WRONG, "the timed steps left Inf or NaN in the weights"));
  network_free(&now);
  return finite;
}

/* One more step like the timed ones, on new values at the same addresses. At its rate, the rounding of the
 * weights is most of the error, so the row keeps the first check's figure. */
static bool recheck(kernel_run *run, const replay *replay) {
  const sgd_step *step = run->own;
  const step_example *example = &((const open_case *)run->shared)->after_timing;
  result *result = run->result;
  const double first_error = result->error;
  if (!weights_are_finite(step, result) || !accept_status(result, example_stage(example, &step->buffers)))
    return false;
  if (!replay->run(replay))
    return result_fail(result, ROW_CRASHED, "%s", gemmlab_last_error());
  if (!check_step(example, &step->buffers, scale_at(step, TIMED_RATE), result)) {
    result_remark(result, "the step was right before it was timed");
    return false;
  }
  result->error = first_error;
  return true;
}

typedef struct phase_call {
  const sgd_step *step;
  step_phase phase;
} phase_call;

static gemmlab_status enqueue_phase(const void *context) {
  const phase_call *which = context;
  return step_run_phase(which->step, which->phase, scale_at(which->step, TIMED_RATE));
}

/* Each phase alone, repeated. A kernel that cannot be captured in a graph gets no figures. */
static void time_phases(kernel_run *run) {
  const sgd_step *step = run->own;
  const int layers = step->buffers.shape.layers;
  for (step_phase phase = 0; phase < PHASE_COUNT && run->graphed; phase++) {
    const bool empty = (phase == PHASE_FORWARD && layers < 2) || (phase == PHASE_BACKWARD && layers < 3);
    const phase_call which = {step, phase};
    double us;
    if (!empty && gemmlab_quick_us((gemmlab_call){enqueue_phase, &which}, run->stream, &us) == GEMMLAB_OK)
      run->result->metrics.phase_us[phase] = us;
  }
}

static benchmark step_benchmark(const step_suite *suite, const kernel_list *kernels) {
  return (benchmark){
      .context = suite,
      .kernels = kernels->items,
      .kernel_count = kernels->count,
      .case_count = suite->count,
      .describe = describe,
      .key_columns = "layers,batch,inputs",
      .extra_columns = PHASE_COLUMNS,
      .rate_column = "gflops",
      .rate_heading = "GFLOP/s",
      .ratio_column = "vs_cublas",
      .baseline_name = "cuBLAS",
      .put_cells = put_cells,
      .annotate = annotate,
      .admit = admit,
      .open = open_examples,
      .close = close_examples,
      .prepare = prepare,
      .release = release,
      .verify = verify,
      .call = call,
      .recheck = recheck,
      .calls_change_state = true,
      .examine = time_phases,
  };
}

static const char *default_kernels(const step_suite *suite) {
  if (suite->gradients)
    return "best,cublas,cublaslt";
  return suite->options.kernel_files.count ? "best,cublas" : "best,cublas,cpu_blas";
}

int command_step(int argc, char **argv) {
  step_suite suite = step_suite_read(argc, argv);
  const kernel_list kernels = select_kernels(&suite.options, default_kernels(&suite));
  const benchmark benchmark = (suite.gradients ? gradients_benchmark : step_benchmark)(&suite, &kernels);
  const exit_status status = run_session(&benchmark, &suite.options, NULL);
  step_suite_free(&suite);
  return status;
}
