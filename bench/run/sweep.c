#include "bench/run/sweep.h"

#include "harness/base/complain.h"
#include "harness/check/cpu_budget.h"
#include "harness/measure/timer.h"
#include "harness/plugin/plugin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct open_case {
  const sweep *sweep;
  const machine *machine;
  size_t index;
  checker *checks; /* NULL for a probe */
} open_case;

static size_t cases_a_type(const sweep *sweep) { return sweep->shapes.count + 1; }

const shape *sweep_shape(const sweep *sweep, size_t index) {
  const size_t place = index % cases_a_type(sweep);
  return place == 0 ? NULL : &sweep->shapes.items[place - 1];
}

gemmlab_type sweep_type(const sweep *sweep, size_t index) {
  return sweep->types[index / cases_a_type(sweep)];
}

gemmlab_problem sweep_problem(const sweep *sweep, size_t index) {
  const shape *shape = sweep_shape(sweep, index);
  return dense_problem(sweep_type(sweep, index), shape->m, shape->n, shape->k, shape->trans_a,
                       shape->trans_b);
}

limit sweep_limit(const sweep *sweep, size_t index, const result *result, cache_mode mode,
                  const gemmlab_card *card) {
  const gemmlab_problem problem = sweep_problem(sweep, index);
  return limit_of(&problem, card, result->arithmetic, mode, result->metrics.launch_us[mode],
                  result->timings[mode].us.median);
}

static case_info describe(const void *context, size_t index) {
  const shape *shape = sweep_shape(context, index);
  case_info info = {.label = "probes", .probe = !shape};
  snprintf(info.group, sizeof info.group, "%s", gemmlab_type_name(sweep_type(context, index)));
  if (shape) {
    const gemmlab_problem problem = sweep_problem(context, index);
    info.work = problem_operations(&problem);
    snprintf(info.label, sizeof info.label, "%s", shape_as_size(shape).text);
  }
  return info;
}

static bool has_limit(const result *result, cache_mode mode) {
  return result_has_time(result, mode) && result->metrics.launch_us[mode] > 0;
}

static void put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                      const machine *machine, csv_writer *csv) {
  const shape *shape = sweep_shape(context, index);
  const gemmlab_problem problem = sweep_problem(context, index);
  csv_put_text(csv, "type", gemmlab_type_name(problem.type));
  csv_put_text(csv, "arithmetic", result->arithmetic);
  csv_put_integer(csv, "m", shape->m);
  csv_put_integer(csv, "n", shape->n);
  csv_put_integer(csv, "k", shape->k);
  csv_put_text(csv, "trans", shape_trans(shape));
  csv_put_text(csv, "name", shape->name);
  csv_put_integer(csv, "calls", shape->calls);
  csv_put_text(csv, "choice", result->choice);
  if (result->status == ROW_OK)
    csv_put_real(csv, "bits", result->metrics.bits);
  if (!has_limit(result, mode))
    return;
  const limit limit = sweep_limit(context, index, result, mode, &machine->card);
  csv_put_real(csv, "intensity", problem_operations(&problem) / problem_bytes(&problem));
  csv_put_real(csv, "peak_gflops", limit.peak_gflops);
  csv_put_real(csv, "peak_gbps", machine->card.memory_gb_per_s);
  csv_put_text(csv, "limit", limit.bound);
  csv_put_real(csv, "limit_share", limit.share);
}

static void annotate(const void *context, size_t index, const result *result, const machine *machine,
                     char *text, size_t size) {
  (void)context, (void)index, (void)machine;
  snprintf(text, size, "%s", strchr(result->choice, ':') ? result->choice : "");
}

/* `check` takes the probes' kind of shapes one by one, and so names the one at fault. */
static void put_rerun(const void *context, size_t index, const kernel *kernel, FILE *to) {
  const sweep *sweep = context;
  const shape *shape = sweep_shape(sweep, index);
  fprintf(to, "gemmlab %s %s%s --types %s --seed %" PRIu64, shape ? "run" : "check",
          kernel->plugin ? "" : "--kernels ", kernel->plugin ? kernel->plugin->selector : kernel->name,
          gemmlab_type_name(sweep_type(sweep, index)), sweep->seed);
  if (shape)
    fprintf(to, " --sizes %s", shape_as_size(shape).text);
  if (shape && sweep->inputs != INPUTS_UNIFORM)
    fprintf(to, " --inputs %s", input_class_name(sweep->inputs));
}

static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  const sweep *sweep = context;
  if (!(kernel_types(kernel) & GEMMLAB_TYPE_BIT(sweep_type(sweep, index))))
    return result_fail(result, ROW_SKIPPED, "it has no kernel for this type");
  if (!sweep_shape(sweep, index))
    return !kernel->baseline || result_fail(result, ROW_SKIPPED, "baselines are not probed");
  const gemmlab_problem problem = sweep_problem(sweep, index);
  return fits_for_check(&problem, kernel, result) &&
         (!kernel->on_host ||
          fits_cpu_budget(kernel_strategy(kernel), &problem, sweep->cpu_budget_s, result));
}

static void *open_one(const void *context, size_t index, const machine *machine, result *failure) {
  const sweep *sweep = context;
  if (machine->has_gpu)
    launch_floor_us(CACHE_WARM); /* now, before a kernel can slow the launches */
  checker *checks = NULL;
  if (sweep_shape(sweep, index)) {
    checks = checker_create(
        &(check_case){.problem = sweep_problem(sweep, index), .seed = sweep->seed, .inputs = sweep->inputs});
    if (!checks) {
      result_fail(failure, ROW_SKIPPED, "the host has no memory left for the reference");
      return NULL;
    }
  }
  open_case *opened = must_have(malloc(sizeof *opened));
  *opened = (open_case){sweep, machine, index, checks};
  return opened;
}

static void close_one(void *shared) {
  open_case *opened = shared;
  if (opened->checks)
    checker_destroy(opened->checks);
  free(opened);
}

static bool prepare(kernel_run *run) {
  const open_case *opened = run->shared;
  if (!opened->checks)
    return true;
  const gemmlab_problem problem = sweep_problem(opened->sweep, opened->index);
  run->own = kernel_plan(run->kernel, &problem, run->result);
  return run->own;
}

static void release(kernel_run *run) { gemmlab_plan_destroy(run->own); }

static bool verify(kernel_run *run) {
  const open_case *opened = run->shared;
  const kernel_under_test tested = under_test(run->kernel, run->own, run->stream);
  const finding found =
      opened->checks ? verify_before_timing(opened->checks, &tested)
                     : verify_probes(&tested, sweep_type(opened->sweep, opened->index), opened->sweep->seed);
  run->result->metrics.bits = found.bits;
  return accept_finding(run->result, &found);
}

static gemmlab_status call(const kernel_run *run) {
  const open_case *opened = run->shared;
  return gemmlab_plan_run(run->own, checker_operands(opened->checks, run->kernel->on_host), run->stream);
}

static gemmlab_status run_replay(void *context) {
  const replay *replay = context;
  return replay->run(replay) ? GEMMLAB_OK : GEMMLAB_CUDA_ERROR;
}

static bool recheck(kernel_run *run, const replay *timed) {
  const open_case *opened = run->shared;
  const kernel_under_test tested = under_test(run->kernel, run->own, run->stream);
  replay again = *timed;
  const finding found = verify_timed(opened->checks, &tested, run_replay, &again);
  return accept_finding(run->result, &found);
}

static void compare_with_limit(kernel_run *run) {
  const open_case *opened = run->shared;
  result *result = run->result;
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT && !run->kernel->on_host; mode++) {
    if (!result_has_time(result, mode))
      continue;
    result->metrics.launch_us[mode] = launch_floor_us(mode);
    if (sweep_limit(opened->sweep, opened->index, result, mode, &opened->machine->card).impossible)
      result_remark(result, "suspect: its %s time is less than the card's limit allows",
                    cache_mode_name(mode));
  }
}

benchmark sweep_benchmark(const sweep *sweep) {
  return (benchmark){
      .context = sweep,
      .kernels = sweep->kernels.items,
      .kernel_count = sweep->kernels.count,
      .case_count = sweep->shapes.count > 0 ? sweep->type_count * cases_a_type(sweep) : 0,
      .describe = describe,
      .key_columns = "type,arithmetic,m,n,k,trans",
      .extra_columns = "name,calls,choice,bits,intensity,peak_gflops,peak_gbps,limit,limit_share",
      .rate_column = "gflops",
      .rate_heading = "GFLOP/s",
      .ratio_column = "vs_cublas",
      .baseline_name = "cuBLAS",
      .put_cells = put_cells,
      .annotate = annotate,
      .put_rerun = put_rerun,
      .admit = admit,
      .open = open_one,
      .close = close_one,
      .prepare = prepare,
      .release = release,
      .verify = verify,
      .call = call,
      .recheck = recheck,
      .examine = compare_with_limit,
  };
}
