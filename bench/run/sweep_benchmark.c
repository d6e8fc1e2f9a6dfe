#include "bench/run/sweep_benchmark.h"

#include "baseline/lt_product.h"
#include "bench/cli/file_output.h"
#include "bench/cli/label.h"
#include "bench/run/copies_check.h"
#include "bench/run/sweep_cells.h"
#include "core/best.h"
#include "harness/check/cpu_budget.h"
#include "harness/measure/provenance.h"
#include "harness/measure/timer.h"
#include "harness/plugin/plugin.h"
#include "harness/plugin/python_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct open_case {
  const sweep *sweep;
  const machine *machine;
  size_t index;
  checker *checks; /* NULL for a probe */
  operand_copies copies;
} open_case;

static case_info describe(const void *context, size_t index) {
  const sweep *sweep = context;
  const shape *shape = sweep_shape(sweep, index);
  case_info info = {.label = "probes", .probe = !shape};
  snprintf(info.group, sizeof info.group, "%s", gemmlab_type_name(sweep_type(sweep, index)));
  if (!shape)
    return info;
  const gemmlab_problem problem = sweep_problem(sweep, index);
  const input_class inputs = sweep_inputs(sweep, index);
  info.work = problem_operations(&problem);
  info.name = shape->name;
  info.calls = sweep->has_calls ? shape->calls : 0;
  snprintf(info.label, sizeof info.label, inputs == INPUTS_UNIFORM ? "%s" : "%s %s",
           problem_label(&problem).text, input_class_name(inputs));
  return info;
}

/* `check` takes the probes' kind of shapes one by one, and so names the one at fault. */
static void put_rerun(const void *context, size_t index, const kernel *kernel, FILE *to) {
  const sweep *sweep = context;
  const shape *shape = sweep_shape(sweep, index);
  fprintf(to, "gemmlab %s %s%s --types %s --seed %" PRIu64, shape ? "run" : "check",
          kernel->plugin ? "" : "--kernels ", kernel->plugin ? kernel->plugin->selector : kernel->name,
          gemmlab_type_name(sweep_type(sweep, index)), sweep->seed);
  if (shape)
    fprintf(to, " --sizes %s%s", shape_as_size(shape).text, features_options(shape->features).text);
  else
    fputs(features_options(sweep_scales(sweep, index)).text, to);
  if (sweep_inputs(sweep, index) != INPUTS_UNIFORM)
    fprintf(to, " --inputs %s", input_class_name(sweep_inputs(sweep, index)));
  if (shape && sweep->caches & CACHE_BIT(CACHE_ROTATING)) {
    char *modes = cache_modes_text(sweep->caches);
    fprintf(to, " --cache %s", modes);
    free(modes);
  }
}

static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  const sweep *sweep = context;
  if (!(kernel_types(kernel) & GEMMLAB_TYPE_BIT(sweep_type(sweep, index))))
    return result_fail(result, ROW_SKIPPED, LACKS_TYPE);
  const bool is_probe = !sweep_shape(sweep, index);
  const gemmlab_problem problem = sweep_problem(sweep, index + is_probe);
  learn_output_of_file(kernel, &problem);
  if (is_probe)
    return !kernel->baseline || result_fail(result, ROW_SKIPPED, "baselines are not probed");
  if (!type_has_features(problem.type, features_of(&problem)))
    return result_fail(result, ROW_SKIPPED, "%s", gemmlab_last_error());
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
    checks = checker_create(&(check_case){
        .problem = sweep_problem(sweep, index), .seed = sweep->seed, .inputs = sweep_inputs(sweep, index)});
    if (!checks) {
      result_fail(failure, ROW_SKIPPED, "the host has no memory left for the reference");
      return NULL;
    }
  }
  open_case *opened = must_have(malloc(sizeof *opened));
  *opened = (open_case){.sweep = sweep, .machine = machine, .index = index, .checks = checks};
  return opened;
}

static void close_one(void *shared) {
  open_case *opened = shared;
  if (opened->checks)
    checker_destroy(opened->checks);
  free(opened);
}

static void note_emulation(const kernel *kernel, gemmlab_type type, const machine *machine, result *result) {
  const char *remark = kernel->baseline ? emulation_remark(machine->card.arch, type) : NULL;
  if (remark)
    result_remark(result, "%s", remark);
}

static bool prepare(kernel_run *run) {
  const open_case *opened = run->shared;
  if (!opened->checks)
    return true;
  const check_case *the_case = checker_case(opened->checks);
  kernel planned = *run->kernel;
  if (run->rotating && planned.strategy == &gemmlab_strategy_cublaslt)
    planned.strategy = &gemmlab_cublaslt_rotating;
  run->own = kernel_plan(&planned, the_case, run->result);
  if (!run->own)
    return false;
  const double estimate_us = gemmlab_plan_estimate_us(run->own);
  run->result->metrics.estimate_us = estimate_us > 0 ? estimate_us : NAN;
  run->result->metrics.fallback_share = NAN;
  note_emulation(run->kernel, the_case->problem.type, opened->machine, run->result);
  return true;
}

static void release(kernel_run *run) { gemmlab_plan_destroy(run->own); }

static bool verify(kernel_run *run) {
  const open_case *opened = run->shared;
  const kernel_under_test tested = under_test(run->kernel, run->own, run->stream);
  python_set_purpose(opened->checks ? CALLS_CHECKED : CALLS_PROBED);
  const gemmlab_problem first = sweep_problem(opened->sweep, opened->index + !opened->checks);
  const finding found = opened->checks ? verify_before_timing(opened->checks, &tested)
                                       : verify_probes(&tested, &first, opened->sweep->seed);
  python_set_purpose(CALLS_CHECKED);
  return accept_finding(run->result, &found);
}

static gemmlab_status call_on(const kernel_run *run, const gemmlab_operands *operands) {
  python_set_purpose(run->rechecking ? CALLS_CHECKED : CALLS_TIMED);
  const gemmlab_status status = gemmlab_plan_run(run->own, operands, run->stream);
  python_set_purpose(CALLS_CHECKED);
  return status;
}

static gemmlab_status call(const kernel_run *run) {
  const open_case *opened = run->shared;
  return call_on(run, checker_operands(opened->checks, run->kernel->on_host));
}

static bool make_copies(void *shared, gemmlab_copied_call *copied, result *failure) {
  open_case *opened = shared;
  const gemmlab_problem problem = sweep_problem(opened->sweep, opened->index);
  copied->copy_bytes = problem_bytes(&problem);
  const int wanted = gemmlab_copies_wanted(copied->copy_bytes, opened->machine->card.l2_bytes);
  const gemmlab_status status = copy_operands(&opened->copies, opened->checks, wanted);
  copied->copies = opened->copies.count > 0 ? opened->copies.count : 1;
  return accept_status(failure, status);
}

static gemmlab_status call_on_copy(const kernel_run *run, int copy) {
  const open_case *opened = run->shared;
  if (opened->copies.count == 0)
    return call(run);
  const gemmlab_operands operands =
      copies_operands(&opened->copies, checker_operands(opened->checks, false), copy);
  return call_on(run, &operands);
}

static void free_copies(void *shared) { copies_destroy(&((open_case *)shared)->copies); }

static gemmlab_status run_replay(void *context) {
  const replay *replay = context;
  return replay->run(replay) ? GEMMLAB_OK : GEMMLAB_CUDA_ERROR;
}

static bool recheck(kernel_run *run, const replay *timed) {
  const open_case *opened = run->shared;
  const kernel_under_test tested = under_test(run->kernel, run->own, run->stream);
  replay again = *timed;
  const bool on_copies = timed->copies > 1;
  const finding found = on_copies ? verify_copies(opened->checks, &tested, &opened->copies, timed)
                                  : verify_timed(opened->checks, &tested, run_replay, &again);
  const bool is_right = accept_finding(run->result, &found);
  if (on_copies && found.status == CHECK_WRONG) {
    const benchmark whole = sweep_benchmark(opened->sweep);
    add_rerun(&whole, opened->index, run->kernel, run->result);
  }
  return is_right;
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

/* One more call, untimed, where the kernel has a slower way for some values. Other people's code cannot tell.
 */
static void count_fallback(kernel_run *run) {
  const open_case *opened = run->shared;
  int variant;
  const gemmlab_strategy *chosen = gemmlab_find_choice(run->result->choice, &variant);
  if (run->kernel->foreign || run->kernel->baseline || !chosen)
    return;
  double *share = &run->result->metrics.fallback_share;
  *share = 0;
  if (chosen->estimate_fallback)
    accept_status(run->result, gemmlab_plan_fallback_share(run->own, checker_operands(opened->checks, false),
                                                           run->stream, share));
}

static void examine(kernel_run *run) {
  compare_with_limit(run);
  count_fallback(run);
}

benchmark sweep_benchmark(const sweep *sweep) {
  return (benchmark){
      .context = sweep,
      .kernels = sweep->kernels.items,
      .kernel_count = sweep->kernels.count,
      .case_count = sweep_case_count(sweep),
      .describe = describe,
      .key_columns = SWEEP_KEY_COLUMNS,
      .extra_columns = SWEEP_EXTRA_COLUMNS,
      .rate_column = "gflops",
      .rate_heading = "GFLOP/s",
      .ratio_column = "vs_cublas",
      .baseline_name = "cuBLAS",
      .put_cells = sweep_put_cells,
      .annotate = sweep_annotate,
      .limit_share = sweep_limit_share,
      .put_rerun = put_rerun,
      .admit = admit,
      .open = open_one,
      .close = close_one,
      .prepare = prepare,
      .release = release,
      .verify = verify,
      .call = call,
      .make_copies = make_copies,
      .call_on_copy = call_on_copy,
      .free_copies = free_copies,
      .recheck = recheck,
      .examine = examine,
  };
}
