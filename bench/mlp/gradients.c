#include "bench/mlp/gradients.h"

#include "bench/mlp/real_example.h"
#include "bench/mlp/trainer.h"
#include "harness/check/cpu_budget.h"
#include "harness/check/tolerance.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Dense, on the host. */
typedef struct gradient {
  gemmlab_problem problem;
  float *inputs, *deltas;
  double *expected, *magnitudes; /* of inputs^T * deltas, and the same of their absolute values */
} gradient;

/* One kernel's plan, and the operands where it runs. */
typedef struct planned_gradient {
  backend backend;
  gemmlab_plan *plan;
  float *inputs, *deltas, *product;
} planned_gradient;

static size_t layer_count(const step_suite *suite) { return (size_t)suite->cases->shape.layers; }

static const step_case *step_of(const step_suite *suite, size_t index) {
  return &suite->cases[index / layer_count(suite)];
}

static int layer_of(const step_suite *suite, size_t index) { return (int)(index % layer_count(suite)); }

static gemmlab_problem problem_of(const step_suite *suite, size_t index) {
  const step_case *which = step_of(suite, index);
  const int *width = which->shape.width + layer_of(suite, index);
  return dense_problem(GEMMLAB_F32, width[0], width[1], which->batch, true, false);
}

static case_info describe(const void *suite, size_t index) {
  const gemmlab_problem p = problem_of(suite, index);
  case_info info = {.group = "f32", .work = 2.0 * (double)p.m * (double)p.n * (double)p.k};
  snprintf(info.label, sizeof info.label, "%dx%dx%d:TN, %.45s, layer %d", (int)p.m, (int)p.n, (int)p.k,
           step_case_inputs(suite, step_of(suite, index)).text, layer_of(suite, index) + 1);
  return info;
}

static void put_cells(const void *suite, size_t index, const result *result, cache_mode mode,
                      const machine *machine, csv_writer *csv) {
  (void)mode, (void)machine;
  const gemmlab_problem problem = problem_of(suite, index);
  const step_case *which = step_of(suite, index);
  const int layer = layer_of(suite, index) + 1;
  char *inputs = formatted("%s:layer%d", step_case_inputs(suite, which).text, layer);
  char *name = formatted("layer %d after epoch %d", layer, which->epochs);
  csv_put_text(csv, "type", gemmlab_type_name(problem.type));
  csv_put_text(csv, "arithmetic", result->arithmetic);
  csv_put_integer(csv, "m", problem.m);
  csv_put_integer(csv, "n", problem.n);
  csv_put_integer(csv, "k", problem.k);
  csv_put_text(csv, "trans", "TN");
  csv_put_text(csv, "inputs", inputs);
  csv_put_text(csv, "name", name);
  csv_put_text(csv, "choice", result->choice);
  if (result->status == ROW_OK) {
    csv_put_real(csv, "score", result->metrics.score);
    csv_put_real(csv, "fallback_share", result->metrics.fallback_share);
  }
  free(inputs);
  free(name);
}

static void annotate(const void *suite, size_t index, const result *result, const machine *machine,
                     char *text, size_t size) {
  (void)suite, (void)index, (void)machine;
  snprintf(text, size, "%s, score %.1f", result->choice, result->metrics.score);
}

static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  const step_suite *suite = context;
  const gemmlab_problem problem = problem_of(suite, index);
  return !kernel->on_host ||
         fits_cpu_budget(kernel_strategy(kernel), &problem, suite->options.cpu_budget_s, result);
}

static void *new_matrix(int64_t rows, int64_t columns, size_t element_bytes) {
  return must_have(malloc((size_t)(rows * columns) * element_bytes));
}

/* The deltas are those of the batch's mean loss. */
static gemmlab_status take_operands(gradient *made, const step_example *example, int layer, bool on_gpu) {
  const gemmlab_problem *p = &made->problem;
  sgd_step step;
  const step_buffers *buffers = &step.buffers;
  gemmlab_status status = step_create(&step, &example->start.shape, example->rows,
                                      multiplier_for(on_gpu ? TRAIN_BY_STEPS : TRAIN_ON_CPU), STEP_LEARNS);
  if (status == GEMMLAB_OK)
    status = example_take_step(example, &step, 1.0F / (float)example->rows);
  if (status == GEMMLAB_OK)
    status = backend_copy_matrix(&buffers->backend, (gemmlab_matrix){made->inputs, p->m},
                                 buffers->layer[layer].inputs, p->k, p->m);
  if (status == GEMMLAB_OK)
    status = backend_copy_matrix(&buffers->backend, (gemmlab_matrix){made->deltas, p->n},
                                 buffers->layer[layer].deltas, p->k, p->n);
  step_destroy(&step);
  return status;
}

static double *widened(const float *values, int64_t rows, int64_t columns, bool absolute) {
  double *wide = new_matrix(rows, columns, sizeof *wide);
  for (int64_t i = 0; i < rows * columns; i++)
    wide[i] = absolute ? fabsf(values[i]) : values[i];
  return wide;
}

static double *product_in_double(const gradient *of, bool absolute) {
  const int m = (int)of->problem.m, n = (int)of->problem.n, k = (int)of->problem.k;
  double *a = widened(of->inputs, k, m, absolute), *b = widened(of->deltas, k, n, absolute);
  double *c = new_matrix(m, n, sizeof *c);
  cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, m, n, k, 1, a, m, b, n, 0, c, n);
  free(a);
  free(b);
  return c;
}

static void close_gradient(void *shared) {
  gradient *opened = shared;
  free(opened->inputs);
  free(opened->deltas);
  free(opened->expected);
  free(opened->magnitudes);
  free(opened);
}

static void *open_gradient(const void *suite, size_t index, const machine *machine, result *failure) {
  const step_case *which = step_of(suite, index);
  step_example example;
  if (!fits_on_host(check_bytes(&which->shape, which->batch), failure) ||
      !real_example_create(&example, suite, which, 0, machine, failure))
    return NULL;
  const gemmlab_problem p = problem_of(suite, index);
  gradient *made = must_have(malloc(sizeof *made));
  *made = (gradient){.problem = p,
                     .inputs = new_matrix(p.k, p.m, sizeof(float)),
                     .deltas = new_matrix(p.k, p.n, sizeof(float))};
  const gemmlab_status status = take_operands(made, &example, layer_of(suite, index), machine->has_gpu);
  example_free(&example);
  if (!accept_status(failure, status)) {
    close_gradient(made);
    return NULL;
  }
  made->expected = product_in_double(made, false);
  made->magnitudes = product_in_double(made, true);
  return made;
}

static void release(kernel_run *run) {
  planned_gradient *planned = run->own;
  gemmlab_plan_destroy(planned->plan);
  backend_close(&planned->backend);
  free(planned);
}

static gemmlab_status allocate_operands(planned_gradient *planned, const gemmlab_problem *p, bool on_host) {
  GEMMLAB_TRY(backend_open(&planned->backend, on_host));
  GEMMLAB_TRY(backend_allocate(&planned->backend, &planned->inputs, (size_t)(p->k * p->m) * sizeof(float)));
  GEMMLAB_TRY(backend_allocate(&planned->backend, &planned->deltas, (size_t)(p->k * p->n) * sizeof(float)));
  return backend_allocate(&planned->backend, &planned->product, (size_t)(p->m * p->n) * sizeof(float));
}

static bool prepare(kernel_run *run) {
  const gemmlab_problem *problem = &((const gradient *)run->shared)->problem;
  planned_gradient *planned = run->own = must_have(calloc(1, sizeof *planned));
  run->result->metrics.fallback_share = NAN;
  planned->plan = kernel_plan(run->kernel, &(check_case){.problem = *problem}, run->result);
  if (planned->plan && accept_status(run->result, allocate_operands(planned, problem, run->kernel->on_host)))
    return true;
  release(run);
  return false;
}

static gemmlab_operands operands_of(const planned_gradient *planned) {
  return (gemmlab_operands){.a = planned->inputs, .b = planned->deltas, .c = planned->product};
}

static gemmlab_status call(const kernel_run *run) {
  const planned_gradient *planned = run->own;
  const gemmlab_operands operands = operands_of(planned);
  return gemmlab_plan_run(planned->plan, &operands, run->stream);
}

/* Fills `values`, which has room for the product, with NaN on the way. */
static gemmlab_status stage(const gradient *opened, const planned_gradient *planned, float factor,
                            float *values) {
  const gemmlab_problem *p = &opened->problem;
  for (int64_t i = 0; i < p->m * p->n; i++)
    values[i] = NAN;
  GEMMLAB_TRY(
      backend_copy(&planned->backend, planned->product, values, (size_t)(p->m * p->n) * sizeof(float)));
  GEMMLAB_TRY(backend_copy(&planned->backend, planned->inputs, opened->inputs,
                           (size_t)(p->k * p->m) * sizeof(float)));
  float *deltas = new_matrix(p->k, p->n, sizeof *deltas);
  for (int64_t i = 0; i < p->k * p->n; i++)
    deltas[i] = factor * opened->deltas[i];
  const gemmlab_status status =
      backend_copy(&planned->backend, planned->deltas, deltas, (size_t)(p->k * p->n) * sizeof(float));
  free(deltas);
  return status;
}

/* Every element is held to the limit of the hard classes of inputs. */
static bool judge(const gradient *opened, const float *values, float factor, result *result) {
  const gemmlab_problem *p = &opened->problem;
  const tolerance allowed = tolerance_of(p, INPUTS_WIDE);
  double worst_score = 0, error_squares = 0, expected_squares = 0;
  for (int64_t i = 0; i < p->m * p->n; i++) {
    const double expected = opened->expected[i], error = fabs((double)values[i] / factor - expected);
    const double score = error / (allowed.unit * opened->magnitudes[i] + allowed.underflow);
    if (!(score <= allowed.limit))
      return result_fail(result, ROW_WRONG, "C[%d][%d] is %.7g, and should be %.7g", (int)(i / p->n),
                         (int)(i % p->n), values[i], factor * expected);
    worst_score = fmax(worst_score, score);
    error_squares += error * error;
    expected_squares += expected * expected;
  }
  result->metrics.score = worst_score;
  result->error = expected_squares > 0 ? sqrt(error_squares / expected_squares) : 0;
  return true;
}

static gemmlab_status call_and_wait(const kernel_run *run, const replay *timed) {
  if (timed)
    return timed->run(timed) ? GEMMLAB_OK : GEMMLAB_CUDA_ERROR;
  GEMMLAB_TRY(call(run));
  return run->kernel->on_host ? GEMMLAB_OK : gemmlab_cuda_status(cudaDeviceSynchronize(), "the product");
}

/* One direct call, or the `timed` ones again, with the deltas times `factor`, a power of two. */
static bool check_call(kernel_run *run, float factor, const replay *timed) {
  const gradient *opened = run->shared;
  const planned_gradient *planned = run->own;
  const gemmlab_problem *p = &opened->problem;
  float *values = new_matrix(p->m, p->n, sizeof *values);
  const bool right = accept_status(run->result, stage(opened, planned, factor, values)) &&
                     accept_status(run->result, call_and_wait(run, timed)) &&
                     accept_status(run->result, backend_copy(&planned->backend, values, planned->product,
                                                             (size_t)(p->m * p->n) * sizeof *values)) &&
                     judge(opened, values, factor, run->result);
  free(values);
  return right;
}

static bool verify(kernel_run *run) { return check_call(run, 1, NULL); }

/* Other values at the same addresses, so that a remembered answer fails. */
static bool recheck(kernel_run *run, const replay *timed) {
  return check_call(run, -2, timed) && check_call(run, 1, timed);
}

/* Only gemmlab's own GPU kernels can tell. */
static void count_fallback(kernel_run *run) {
  const planned_gradient *planned = run->own;
  const gemmlab_operands operands = operands_of(planned);
  if (!run->kernel->foreign && !run->kernel->baseline && !run->kernel->on_host)
    accept_status(run->result, gemmlab_plan_fallback_share(planned->plan, &operands, run->stream,
                                                           &run->result->metrics.fallback_share));
}

benchmark gradients_benchmark(const step_suite *suite, const kernel_list *kernels) {
  return (benchmark){
      .context = suite,
      .kernels = kernels->items,
      .kernel_count = kernels->count,
      .case_count = suite->count * layer_count(suite),
      .describe = describe,
      .key_columns = "type,arithmetic,m,n,k,trans,inputs",
      .extra_columns = "name,choice,score,fallback_share",
      .rate_column = "gflops",
      .rate_heading = "GFLOP/s",
      .ratio_column = "vs_cublas",
      .baseline_name = "cuBLAS",
      .put_cells = put_cells,
      .annotate = annotate,
      .admit = admit,
      .open = open_gradient,
      .close = close_gradient,
      .prepare = prepare,
      .release = release,
      .verify = verify,
      .call = call,
      .recheck = recheck,
      .examine = count_fallback,
  };
}
