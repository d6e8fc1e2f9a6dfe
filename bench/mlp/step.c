/* gemmlab step: checks and times one whole SGD step of a ReLU network. */
#include "baseline/stopwatch.h"
#include "bench/cli/commands.h"
#include "bench/cli/selection.h"
#include "bench/cli/session.h"
#include "bench/mlp/sgd_step.h"
#include "bench/mlp/step_check.h"
#include "harness/base/numbers.h"
#include "harness/check/cpu_budget.h"
#include "harness/check/verify.h"
#include "harness/results/saved_results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Low enough that the weights stay finite through any number of steps on one batch. */
#define TIMED_RATE 0.001

enum { MOST_CASES = 4096 };

static const char usage[] =
    "usage: gemmlab step [--layers 784,100,10] [--batch 1,64] [--kernels best,cublas] [options]\n"
    "Checks and times one SGD step of a ReLU network: forward, softmax cross-entropy, backward and update.\n"
    "  --layers LIST   the widths from input to output; may be repeated (default 784,100,10)\n"
    "  --batch LIST    samples in a step (default 1,64,256,1024)\n"
    "With neither, 784,2000,2000,10 at batch 2000 is timed too. The default kernels are best,cublas,cpu_blas.\n";

static const struct {
  const char *name, *column;
} phases[PHASE_COUNT] = {{"forward", "phase_forward_us"},
                         {"head", "phase_head_us"},
                         {"backward", "phase_backward_us"},
                         {"update", "phase_update_us"}};

typedef struct step_case {
  network_shape shape;
  int batch;
} step_case;

typedef struct step_suite {
  step_case *cases;
  size_t count;
  const options *options;
} step_suite;

typedef struct open_case {
  const options *options;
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
  const step_case *which = &((const step_suite *)context)->cases[index];
  case_info info = {.group = "step", .work = step_flops(which)};
  snprintf(info.label, sizeof info.label, "%.70s, batch %d", shape_as_text(&which->shape).text, which->batch);
  return info;
}

static void put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                      const machine *machine, csv_writer *csv) {
  (void)machine;
  const step_case *which = &((const step_suite *)context)->cases[index];
  csv_put_text(csv, "layers", shape_as_text(&which->shape).text);
  csv_put_integer(csv, "batch", which->batch);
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

static void *open_examples(const void *context, size_t index, const machine *machine, result *failure) {
  (void)machine;
  const step_suite *suite = context;
  const step_case *which = &suite->cases[index];
  if (!fits_on_host(check_bytes(&which->shape, which->batch), failure))
    return NULL;
  open_case *opened = must_have(malloc(sizeof *opened));
  *opened = (open_case){.options = suite->options,
                        .before_timing = example_create(&which->shape, which->batch, suite->options->seed),
                        .after_timing = example_create(&which->shape, which->batch, ~suite->options->seed)};
  return opened;
}

static void close_examples(void *shared) {
  open_case *opened = shared;
  example_free(&opened->before_timing);
  example_free(&opened->after_timing);
  free(opened);
}

static void release(kernel_run *run) {
  step_destroy(run->own);
  free(run->own);
}

static void remark_on_copies(const sgd_step *step, result *result) {
  if (step->update[0].dense_c.data)
    result_remark(result, "includes dense and transposed copies of the operands");
}

/* The step is taken as one product with as much work and the widest layer's columns. */
static bool fits_budget(const open_case *opened, const gemmlab_strategy *strategy, result *result) {
  const step_case which = {opened->before_timing.start.shape, opened->before_timing.rows};
  int64_t n = 1;
  for (int l = 1; l <= which.shape.layers; l++)
    n = which.shape.width[l] > n ? which.shape.width[l] : n;
  const int64_t k = (int64_t)ceil(step_flops(&which) / 2 / which.batch / (double)n);
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, which.batch, n, k, false, false);
  return fits_cpu_budget(strategy, &problem, opened->options->cpu_budget_s, result);
}

static bool prepare(kernel_run *run) {
  const open_case *opened = run->shared;
  const step_example *example = &opened->before_timing;
  const multiplier multiplier = {kernel_strategy(run->kernel), run->kernel->variant};
  if (!multiplier.strategy)
    return accept_status(run->result, GEMMLAB_INVALID_ARGUMENT);
  if (run->kernel->on_host && !fits_budget(opened, multiplier.strategy, run->result))
    return false;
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

static gemmlab_status take_step(const sgd_step *step, const step_example *example, float scale) {
  GEMMLAB_TRY(example_stage(example, &step->buffers));
  GEMMLAB_TRY(step_run(step, scale));
  if (!step->buffers.backend.on_host)
    GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  return GEMMLAB_OK;
}

static bool verify(kernel_run *run) {
  const sgd_step *step = run->own;
  const step_example *example = &((const open_case *)run->shared)->before_timing;
  const float scale = scale_at(step, CHECK_RATE);
  return accept_status(run->result, take_step(step, example, scale)) &&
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

static void add_cases(step_suite *suite, const char *layers, const char *batches) {
  step_case added;
  memset(&added, 0, sizeof added);
  added.shape.activation = GEMMLAB_RELU;
  integer_list sizes = {0};
  require(parse_layers("--layers", layers, &added.shape));
  require(parse_integers("--batch", batches, STEP_MAX_BATCH, &sizes));
  if (shape_classes(&added.shape) < 2)
    usage_error("--layers %s: a softmax needs at least 2 outputs", layers);
  if (suite->count + sizes.count > MOST_CASES)
    usage_error("--layers and --batch make more than %d cases", MOST_CASES);
  for (size_t i = 0; i < sizes.count; i++) {
    added.batch = (int)sizes.items[i];
    size_t same = 0;
    while (same < suite->count && memcmp(&suite->cases[same], &added, sizeof added) != 0)
      same++;
    if (same < suite->count)
      continue;
    suite->cases = with_room(suite->cases, suite->count, sizeof added);
    suite->cases[suite->count++] = added;
  }
  free(sizes.items);
}

static step_suite read_suite(int argc, char **argv, options *options) {
  static const struct option own[] = {
      {"layers", required_argument, NULL, 'l'}, {"batch", required_argument, NULL, 'b'}, {0}};
  const command_syntax syntax = {.usage = usage, .own = own, .groups = WITH_MEASURING | WITH_KERNEL_FILES};
  word_list layers = {0}, batches = {0};
  for (int code; (code = next_option(argc, argv, &syntax, options)) != -1;) {
    word_list *list = code == 'l' ? &layers : &batches;
    list->items = with_room(list->items, list->count, sizeof optarg);
    list->items[list->count++] = optarg;
  }
  step_suite suite = {.options = options};
  for (size_t l = 0; l == 0 || l < layers.count; l++)
    for (size_t b = 0; b == 0 || b < batches.count; b++)
      add_cases(&suite, layers.count ? layers.items[l] : "784,100,10",
                batches.count ? batches.items[b] : "1,64,256,1024");
  if (layers.count + batches.count == 0)
    add_cases(&suite, "784,2000,2000,10", "2000");
  free(layers.items);
  free(batches.items);
  return suite;
}

int command_step(int argc, char **argv) {
  options options = default_options();
  const step_suite suite = read_suite(argc, argv, &options);
  const kernel_list kernels =
      select_kernels(&options, options.kernel_files.count ? "best,cublas" : "best,cublas,cpu_blas");
  const benchmark benchmark = {
      .context = &suite,
      .kernels = kernels.items,
      .kernel_count = kernels.count,
      .case_count = suite.count,
      .describe = describe,
      .key_columns = "layers,batch",
      .extra_columns = PHASE_COLUMNS,
      .rate_column = "gflops",
      .rate_heading = "GFLOP/s",
      .ratio_column = "vs_cublas",
      .baseline_name = "cuBLAS",
      .put_cells = put_cells,
      .annotate = annotate,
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
  const exit_status status = run_session(&benchmark, &options, NULL);
  free(suite.cases);
  return status;
}
