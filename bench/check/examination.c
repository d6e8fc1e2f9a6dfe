#include "bench/check/examination.h"

#include "bench/cli/file_output.h"
#include "bench/cli/label.h"
#include "common/problem.h"
#include "core/best.h"
#include "harness/base/complain.h"
#include "harness/check/cpu_budget.h"
#include "harness/check/explain.h"
#include "harness/plugin/plugin.h"

#include <stdlib.h>

/* A case takes several calls, and there are hundreds of cases. */
#define SHARE_OF_CPU_BUDGET 0.05
/* Past this many elements of C, one call must do. */
#define MANY_ELEMENTS 0x1p30
/* Asking for the free memory takes longer than a smaller case does. */
#define BYTES_WORTH_ASKING 0x1p26
/* Filling and judging operands on the host takes about a second for this much. */
#define HOST_BYTES_A_SECOND 0x1p28
/* A longer batch would take seconds as one launch for each item. */
#define LONGEST_LOOP 1000

typedef struct open_case {
  const examination *exam;
  size_t index;
  const check_case *the_case;
  checker *checks;
  double cublas_score; /* NAN until it is needed */
} open_case;

static check_case case_at(const examination *exam, size_t index) {
  check_case found = exam->cases.items[index];
  found.problem = with_output_of_files(&exam->kernels, found.problem);
  return found;
}

static int *faults_of(const examination *exam, const kernel *kernel, gemmlab_type type) {
  return &exam->faults[kernel - exam->kernels.items][type];
}

static case_info describe(const void *context, size_t index) {
  const check_case the_case = case_at(context, index);
  const gemmlab_problem *problem = &the_case.problem;
  const bool named = the_case.inputs != INPUTS_UNIFORM;
  case_info info = {0};
  snprintf(info.group, sizeof info.group, "%s", gemmlab_type_name(problem->type));
  snprintf(info.label, sizeof info.label, "%s%s%s", problem_label(problem).text, named ? " " : "",
           named ? input_class_name(the_case.inputs) : "");
  return info;
}

static void put_rerun(const void *context, size_t index, const kernel *kernel, FILE *to) {
  const kernel_under_test tested = {.strategy = kernel->strategy,
                                    .variant = kernel->variant,
                                    .selector = kernel->plugin ? kernel->plugin->selector : NULL};
  const check_case the_case = case_at(context, index);
  explain_rerun(to, &the_case, &tested);
}

static bool host_can_afford(const kernel *kernel, const gemmlab_problem *problem, double budget_s) {
  result with_figures = {0};
  return problem->m == 0 || problem->n == 0 || problem->k == 0 ||
         (checker_operand_bytes(problem) <= HOST_BYTES_A_SECOND * budget_s &&
          fits_cpu_budget(kernel_strategy(kernel), problem, SHARE_OF_CPU_BUDGET * budget_s, &with_figures));
}

bool is_meant_for(const examination *exam, const kernel *kernel, const gemmlab_problem *problem) {
  if (exam->shapes_are_named || exam->features_are_named)
    return true;
  if (kernel->plugin) {
    const features extras = features_of(problem); /* those that 8-bit inputs always have do not count */
    const unsigned implied =
        (extras.out_type ? 0 : GEMMLAB_TAKES_OUT_TYPE) | (extras.scaling ? 0 : GEMMLAB_TAKES_SCALING);
    return !(gemmlab_features(problem) & ~implied & ~kernel->plugin->offer.features);
  }
  return problem->batch <= LONGEST_LOOP || kernel->strategy == &gemmlab_strategy_best ||
         kernel->strategy->flags & (GEMMLAB_TAKES_BATCH | GEMMLAB_ON_HOST);
}

static bool admit(const void *context, size_t index, const kernel *kernel, result *result) {
  const examination *exam = context;
  const gemmlab_problem *problem = &exam->cases.items[index].problem;
  if (!(kernel_types(kernel) & GEMMLAB_TYPE_BIT(problem->type)))
    return result_fail(result, ROW_SKIPPED, LACKS_TYPE);
  if (!is_meant_for(exam, kernel, problem))
    return result_fail(result, ROW_SKIPPED,
                       "the library would call it once for each item or group, or add a pass");
  if (*faults_of(exam, kernel, problem->type) >= ENOUGH_FAULTS &&
      (kernel->foreign || !exam->classes_are_named))
    return result_fail(result, ROW_SKIPPED, "it has failed %d cases in this type", ENOUGH_FAULTS);
  if (checker_operand_bytes(problem) > BYTES_WORTH_ASKING && !fits_for_check(problem, kernel, result))
    return false;
  learn_output_of_file(kernel, problem);
  return !kernel->on_host || host_can_afford(kernel, problem, exam->cpu_budget_s) ||
         result_fail(result, ROW_SKIPPED, "too large for the time budget (see --cpu-budget)");
}

static void *open_one(const void *context, size_t index, const machine *machine, result *failure) {
  (void)machine, (void)failure;
  open_case *opened = must_have(malloc(sizeof *opened));
  const check_case the_case = case_at(context, index);
  checker *checks = must_have(checker_create(&the_case));
  *opened = (open_case){context, index, checker_case(checks), checks, NAN};
  return opened;
}

static void close_one(void *shared) {
  open_case *opened = shared;
  checker_destroy(opened->checks);
  free(opened);
}

static bool prepare(kernel_run *run) {
  const open_case *opened = run->shared;
  run->own = kernel_plan(run->kernel, opened->the_case, run->result);
  return run->own;
}

static void release(kernel_run *run) { gemmlab_plan_destroy(run->own); }

/* 0 if cuBLAS has no score, which leaves the limit at its lowest. */
static double cublas_score(open_case *opened, gemmlab_stream stream) {
  if (!isnan(opened->cublas_score))
    return opened->cublas_score;
  opened->cublas_score = 0;
  kernel_under_test cublas = {
      .strategy = gemmlab_strategy_find("cublas"), .variant = GEMMLAB_ANY_VARIANT, .stream = stream};
  if (plan_for_case(&cublas.plan, cublas.strategy, cublas.variant, opened->the_case) == GEMMLAB_OK)
    opened->cublas_score = verify_inputs(opened->checks, &cublas, opened->the_case->inputs, INFINITY).score;
  gemmlab_plan_destroy(cublas.plan);
  return opened->cublas_score;
}

/* `best` promises to stand in for SGEMM on any input, and a kernel that splits its values must earn that. */
static bool promises_strict_limit(const kernel_run *run, const check_case *the_case) {
  const kernel *kernel = run->kernel;
  return the_case->problem.type == GEMMLAB_F32 && input_class_is_uneven(the_case->inputs) &&
         !kernel->foreign &&
         (kernel->strategy == &gemmlab_strategy_best || strncmp(run->result->arithmetic, "split", 5) == 0);
}

static bool is_huge(const check_case *the_case) {
  const gemmlab_problem *p = &the_case->problem;
  return (double)gemmlab_item_count(p) * (double)p->m * (double)p->n > MANY_ELEMENTS;
}

/* A shape that the user names is tried under every condition. In the long lists, the cases take them in turn.
 */
static unsigned conditions_of(const open_case *opened, const kernel *kernel) {
  const examination *exam = opened->exam;
  const unsigned sets = kernel->on_host ? 2 : CONDITION_SETS;
  if (is_huge(opened->the_case))
    return CALL_PLAIN;
  if (exam->shapes_are_named && !exam->brief)
    return (1U << sets) - 1;
  return 1U << opened->index % sets;
}

static finding examine(kernel_run *run) {
  open_case *opened = run->shared;
  const check_case *the_case = opened->the_case;
  const kernel_under_test tested = under_test(run->kernel, run->own, run->stream);
  metrics *scores = &run->result->metrics;
  if (promises_strict_limit(run, the_case)) {
    scores->cublas_score = cublas_score(opened, run->stream);
    scores->score_limit = fmax(BLAS_SCORE_LIMIT, 2 * scores->cublas_score);
  }
  const unsigned conditions = conditions_of(opened, run->kernel);
  if (the_case->inputs != INPUTS_UNIFORM || opened->exam->classes_are_named)
    return verify_conditions(opened->checks, &tested, the_case->inputs, scores->score_limit, conditions);
  if (opened->exam->brief || is_huge(the_case))
    return verify_conditions(opened->checks, &tested, most_telling_class(&the_case->problem), 0, conditions);
  return verify_before_timing(opened->checks, &tested);
}

static bool verify(kernel_run *run) {
  const open_case *opened = run->shared;
  finding found = examine(run);
  if (found.status == CHECK_RIGHT)
    *found.note = 0; /* it only names the inputs, which the case's label does too */
  *faults_of(opened->exam, run->kernel, opened->the_case->problem.type) += found.status > CHECK_SKIPPED;
  return accept_finding(run->result, &found);
}

benchmark examination_benchmark(const examination *exam) {
  return (benchmark){.context = exam,
                     .kernels = exam->kernels.items,
                     .kernel_count = exam->kernels.count,
                     .case_count = exam->cases.count,
                     .describe = describe,
                     .put_rerun = put_rerun,
                     .admit = admit,
                     .open = open_one,
                     .close = close_one,
                     .prepare = prepare,
                     .release = release,
                     .verify = verify};
}
