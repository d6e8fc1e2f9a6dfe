#include "harness/check/checked_call.h"

#include "common/status.h"
#include "harness/check/expected.h"

#include <stdlib.h>

enum { ON_DEVICE, ON_HOST, SIDE_COUNT };

/* As many classes as verify_before_timing tries on one type. */
enum { MOST_REFERENCES = 4 };

struct checker {
  check_case the_case;
  operand_set operands[SIDE_COUNT];
  expected classes[INPUT_CLASS_COUNT], flushed[INPUT_CLASS_COUNT], redrawn;
};

double checker_reference_bytes(const gemmlab_problem *problem) {
  const draw values = draw_for(problem, 0, INPUTS_UNIFORM);
  return MOST_REFERENCES * (double)reference_bytes(&values);
}

double checker_operand_bytes(const gemmlab_problem *problem) {
  return operands_bytes(problem) + checker_reference_bytes(problem);
}

checker *checker_create(const check_case *the_case) {
  checker *checks = calloc(1, sizeof *checks);
  if (checks)
    checks->the_case = *the_case;
  return checks;
}

void checker_destroy(checker *checks) {
  if (!checks)
    return;
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++) {
    expected_free(&checks->classes[inputs]);
    expected_free(&checks->flushed[inputs]);
  }
  expected_free(&checks->redrawn);
  operands_free(&checks->operands[ON_DEVICE]);
  operands_free(&checks->operands[ON_HOST]);
  free(checks);
}

const check_case *checker_case(const checker *checks) { return &checks->the_case; }

const gemmlab_operands *checker_operands(const checker *checks, bool on_host) {
  return &checks->operands[on_host].pointers;
}

static bool is_redrawn(const checker *checks, const call_spec *call) {
  return call->rescaled && gemmlab_is_8_bit(checks->the_case.problem.type);
}

static expected *expected_for(checker *checks, const call_spec *call) {
  if (is_redrawn(checks, call))
    return &checks->redrawn;
  return &(call->subnormals == SUBNORMAL_INPUTS_FLUSHED_TOO ? checks->flushed
                                                            : checks->classes)[call->inputs];
}

/* Near 1e-4, where an absolute tolerance would pass anything; f16 and i32 cannot go there. */
static double rescaling_factor(gemmlab_type type) {
  return type == GEMMLAB_F16 || type == GEMMLAB_I32 ? -2 : 0x1p-13;
}

static gemmlab_status describe_call(checker *checks, const kernel_under_test *tested, const call_spec *call,
                                    test_data *data) {
  const check_case *the_case = &checks->the_case;
  const bool on_host = runs_on_host(tested);
  operand_set *operands = &checks->operands[on_host];
  *data = (test_data){.problem = the_case->problem,
                      .values = draw_for(&the_case->problem, the_case->seed, call->inputs),
                      .allowed = tolerance_of(&the_case->problem, call->inputs),
                      .zeroed_c = call->conditions & ZEROS_IN_C,
                      .rubbish_in_c =
                          call->conditions & RUBBISH_IN_C || takes_beta(tested, the_case->problem.type)};
  data->values.unit_scales =
      the_case->unit_scales || tested->unscaled_types & GEMMLAB_TYPE_BIT(data->problem.type);
  if (is_redrawn(checks, call))
    data->values.key = scrambled(data->values.key);
  else if (call->rescaled)
    data->values.factor = rescaling_factor(data->problem.type);
  /* Only a baseline is told the runs when it is planned. The others must read them anew in every call. */
  const bool is_baseline = tested->strategy->flags & GEMMLAB_BASELINE;
  data->runs = routing_for(&data->problem, the_case->seed, call->rescaled && !is_baseline);
  if (is_baseline)
    allow_library_epilogue(&data->allowed, &data->problem);
  if (call->limit > 0)
    data->allowed.limit = call->limit;
  if (call->subnormals != SUBNORMALS_KEPT)
    allow_flushed_results(&data->allowed);
  data->values.flushed = call->subnormals == SUBNORMAL_INPUTS_FLUSHED_TOO;
  if (!operands->pointers.c)
    GEMMLAB_TRY(operands_allocate(operands, &data->problem, the_case->offset, !the_case->unguarded, on_host));
  GEMMLAB_TRY(
      expected_provide(expected_for(checks, call), on_host, tested->stream, &data->values, &data->reference));
  memcpy(data->buffers, operands->buffers, sizeof data->buffers);
  return GEMMLAB_OK;
}

static gemmlab_status stage(checker *checks, const kernel_under_test *tested, const call_spec *call,
                            test_data *data) {
  GEMMLAB_TRY(describe_call(checks, tested, call, data));
  return operands_fill(&checks->operands[runs_on_host(tested)], data, tested->stream);
}

static gemmlab_status wait_for_fill(const kernel_under_test *tested) {
  return runs_on_host(tested) ? GEMMLAB_OK
                              : gemmlab_cuda_status(cudaDeviceSynchronize(), "filling the operands");
}

gemmlab_status checker_stage(checker *checks, const kernel_under_test *tested) {
  test_data data;
  GEMMLAB_TRY(stage(checks, tested, &(call_spec){.inputs = checks->the_case.inputs}, &data));
  return wait_for_fill(tested);
}

static gemmlab_status call_under_conditions(const kernel_under_test *tested, const call_spec *call,
                                            const test_data *data, operand_set *operands) {
  gemmlab_operands earlier = operands->pointers;
  earlier.c = call->conditions & BACK_TO_BACK ? operands_spare_c(operands) : NULL;
  gemmlab_status status =
      operands->on_host ? GEMMLAB_OK : conditions_begin(data, call->conditions, tested->stream);
  if (status == GEMMLAB_OK && earlier.c)
    status = gemmlab_plan_run(tested->plan, &earlier, tested->stream);
  if (status == GEMMLAB_OK)
    status = call->replay ? call->replay(call->context)
                          : gemmlab_plan_run(tested->plan, &operands->pointers, tested->stream);
  conditions_end();
  return status;
}

/* The first judgement waits for the kernel's stream alone, as the timer does. */
static gemmlab_status call_and_judge(checker *checks, const kernel_under_test *tested, const call_spec *call,
                                     outcome *seen) {
  operand_set *operands = &checks->operands[runs_on_host(tested)];
  GEMMLAB_TRY(stage(checks, tested, call, &seen->data));
  if (tested->selector || call->replay) /* a user's kernel may start on a stream of its own */
    GEMMLAB_TRY(wait_for_fill(tested));
  GEMMLAB_TRY(call_under_conditions(tested, call, &seen->data, operands));
  GEMMLAB_TRY(operands_judge(operands, &seen->data, tested->stream, &seen->found));
  if (operands->on_host)
    return GEMMLAB_OK;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaDeviceSynchronize(), "running the kernel"));
  if (tally_is_clean(&seen->found))
    return GEMMLAB_OK;
  tally settled;
  GEMMLAB_TRY(operands_judge(operands, &seen->data, tested->stream, &settled));
  seen->late = tally_is_clean(&settled);
  if (!seen->late)
    seen->found = settled;
  return GEMMLAB_OK;
}

static witness witness_at(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                          matrix_name matrix, int64_t index) {
  const test_data *data = &seen->data;
  const position at = position_of(&data->buffers[matrix], index);
  return (witness){.matrix = matrix,
                   .index = index,
                   .bits = checker_peek(checks, tested, matrix, index),
                   .expected =
                       matrix == MATRIX_C && at.inside
                           ? outcome_expected(seen, at)
                           : element_value(data->buffers[matrix].type, starting_bits(data, matrix, at))};
}

static witness first_stray(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++)
    if (seen->found.first_stray[matrix] != NOWHERE)
      return witness_at(checks, tested, seen, matrix, seen->found.first_stray[matrix]);
  return (witness){.index = NOWHERE};
}

outcome checked_call(checker *checks, const kernel_under_test *tested, const call_spec *call) {
  outcome seen = {0};
  seen.status = call_and_judge(checks, tested, call, &seen);
  if (seen.status != GEMMLAB_OK)
    return seen;
  /* A diagnosis reads the values and the reference on the host. */
  expected_provide(expected_for(checks, call), true, NULL, &seen.data.values, &seen.data.reference);
  seen.first_stray = first_stray(checks, tested, &seen);
  seen.example = seen.found.first_wrong == NOWHERE
                     ? seen.first_stray
                     : witness_at(checks, tested, &seen, MATRIX_C, seen.found.first_wrong);
  return seen;
}

bool checker_accepts(checker *checks, const kernel_under_test *tested, const call_spec *call, outcome *seen) {
  outcome judged = {0};
  judged.status = describe_call(checks, tested, call, &judged.data);
  if (judged.status == GEMMLAB_OK)
    judged.status =
        operands_judge(&checks->operands[runs_on_host(tested)], &judged.data, tested->stream, &judged.found);
  if (outcome_is_right(&judged))
    seen->found = judged.found;
  return outcome_is_right(&judged);
}

uint64_t checker_peek(const checker *checks, const kernel_under_test *tested, matrix_name matrix,
                      int64_t index) {
  const operand_set *operands = &checks->operands[runs_on_host(tested)];
  const size_t size = gemmlab_type_size(operands->buffers[matrix].type);
  uint64_t bits = 0; /* CUDA's hosts are little-endian */
  operands_peek(operands, &bits, (const char *)operands->buffers[matrix].memory + (size_t)index * size, size);
  return bits;
}

int measure_sum_bits(checker *checks, const kernel_under_test *tested) {
  const gemmlab_problem *problem = &checks->the_case.problem;
  if (problem->type != GEMMLAB_E4M3 || problem->m == 0 || problem->n < SUM_PROBE_COLUMNS ||
      problem->k < SUM_PROBE_LEAST_K || !(problem->alpha > 0))
    return 0;
  operand_set *operands = &checks->operands[runs_on_host(tested)];
  test_data data;
  if (describe_call(checks, tested, &(call_spec){.inputs = INPUTS_INTEGERS, .conditions = ZEROS_IN_C},
                    &data) != GEMMLAB_OK)
    return 0;
  draw *values = &data.values;
  values->measures_sums = values->unit_scales = true;
  values->vectors[MATRIX_B] = values->items[MATRIX_B] * values->lines[MATRIX_B];
  if (operands_fill(operands, &data, tested->stream) != GEMMLAB_OK || wait_for_fill(tested) != GEMMLAB_OK ||
      gemmlab_plan_run(tested->plan, &operands->pointers, tested->stream) != GEMMLAB_OK ||
      wait_for_fill(tested) != GEMMLAB_OK)
    return 0;
  const buffer *c = &data.buffers[MATRIX_C];
  int kept = 0;
  while (kept < SUM_PROBE_COLUMNS &&
         element_value(c->type, checker_peek(checks, tested, MATRIX_C, c->start + kept)) > 0)
    kept++;
  return 1 + kept;
}

gemmlab_status plan_for_case(gemmlab_plan **plan, const gemmlab_strategy *strategy, int variant,
                             const check_case *the_case) {
  const routing runs = routing_for(&the_case->problem, the_case->seed, false);
  int32_t *ends = NULL;
  if (runs.groups > 0 && strategy->flags & GEMMLAB_BASELINE) {
    if (!(ends = calloc((size_t)runs.groups, sizeof *ends)))
      return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the groups' ends");
    for (int64_t group = 0; group < runs.groups; group++)
      ends[group] = (int32_t)run_end(&runs, group);
  }
  const gemmlab_status status = gemmlab_plan_create_with_options(
      plan, strategy, variant, &the_case->problem, &(gemmlab_plan_options){.host_group_ends = ends});
  free(ends);
  return status;
}

gemmlab_status planned_case_open(planned_case *opened, const check_case *the_case,
                                 const kernel_under_test *tested) {
  *opened = (planned_case){.tested = *tested};
  GEMMLAB_TRY(plan_for_case(&opened->tested.plan, tested->strategy, tested->variant, the_case));
  if ((opened->checks = checker_create(the_case)))
    return GEMMLAB_OK;
  planned_case_close(opened);
  return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a checker");
}

void planned_case_close(planned_case *opened) {
  gemmlab_plan_destroy(opened->tested.plan);
  checker_destroy(opened->checks);
}

void *checker_buffer(const checker *checks, int matrix, size_t *bytes) {
  const buffer *held = &checks->operands[ON_DEVICE].buffers[matrix];
  *bytes = (size_t)held->length * gemmlab_type_size(held->type);
  return held->memory;
}

outcome checked_call_afresh(const check_case *the_case, const kernel_under_test *tested,
                            const call_spec *call) {
  planned_case opened;
  outcome seen = {.status = planned_case_open(&opened, the_case, tested)};
  if (seen.status != GEMMLAB_OK)
    return seen;
  seen = checked_call(opened.checks, &opened.tested, call);
  planned_case_close(&opened);
  return seen;
}

static bool is_far_from(double a, double b) { return fabs(a - b) > (a + b) / 16; }

bool outcomes_differ(const outcome *one, const outcome *other) {
  const tally *a = &one->found, *b = &other->found;
  return a->checksum != b->checksum &&
         (one->data.allowed.exact || is_far_from((double)a->wrong, (double)b->wrong) ||
          is_far_from(a->error_squares, b->error_squares));
}
