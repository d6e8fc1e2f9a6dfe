/* Which calls a strategy must get right, and in which order. */
#include "harness/check/verify.h"

#include "harness/check/explain.h"
#include "harness/check/history.h"

#include <cuda_runtime_api.h>

/* In a longer sum of signed terms, inputs rounded to tf32 would begin to hide under f32's limit. */
enum { LONGEST_TELLING_SUM = 4096, MOST_CALLS = 6, REPEATS = 3 };

static FILE *open_note(finding *result) {
  /* The last byte stays zero even if the text is cut. */
  return fmemopen(result->note, sizeof result->note - 1, "a");
}

static bool context_is_lost(const kernel_under_test *tested) {
  return !runs_on_host(tested) && cudaDeviceSynchronize() != cudaSuccess;
}

static finding failure(const check_case *the_case, const kernel_under_test *tested, gemmlab_status status) {
  const bool skipped =
      status == GEMMLAB_UNSUPPORTED || status == GEMMLAB_OUT_OF_MEMORY || status == GEMMLAB_NO_DEVICE;
  finding result = {.status = skipped ? CHECK_SKIPPED : CHECK_CRASHED, .error = NAN};
  FILE *note = open_note(&result);
  if (note) {
    if (skipped)
      fputs(gemmlab_last_error(), note);
    else
      explain_crash(note, the_case, tested, gemmlab_last_error());
    fclose(note);
  }
  result.context_lost = !skipped && context_is_lost(tested);
  return result;
}

static finding figures_of(const outcome *seen, check_status status) {
  const bool complete = seen->found.unwritten == 0 && seen->found.not_finite == 0;
  const double error = complete ? relative_error(&seen->found) : NAN;
  return (finding){.status = status,
                   .error = error,
                   .bits = bits_delivered(c_type_of(&seen->data), error),
                   .score = seen->found.worst_score,
                   .checksum = seen->found.checksum};
}

static kernel_under_test with_nan_in_c(const kernel_under_test *tested) {
  kernel_under_test poisoned = *tested;
  poisoned.beta_types = 0;
  return poisoned;
}

/* Only NaN in C shows what was never stored. The example stays, since a kernel that reads C spoils the rest.
 */
static void look_for_unwritten(checker *checks, const kernel_under_test *tested, diagnosis *found) {
  const kernel_under_test poisoned = with_nan_in_c(tested);
  const outcome on_nan = checked_call(checks, &poisoned, &found->call);
  if (!outcome_is_wrong(&on_nan) || on_nan.found.unwritten == 0)
    return;
  const witness example = found->example;
  *found = diagnose(checks, &poisoned, &found->call, &on_nan, NULL);
  found->example = example;
}

static finding fault(checker *checks, const kernel_under_test *tested, const call_spec *call,
                     const outcome *seen, const outcome *before) {
  const check_case *the_case = checker_case(checks);
  if (seen->status != GEMMLAB_OK)
    return failure(the_case, tested, seen->status);
  finding result = figures_of(seen, CHECK_WRONG);
  diagnosis found = diagnose(checks, tested, call, seen, before);
  if (found.kind == FAULT_VALUES && takes_beta(tested, the_case->problem.type))
    look_for_unwritten(checks, tested, &found);
  const tile_need tiles = whole_tiles_needed(the_case, tested, &found);
  const diagnosis smallest = smallest_failure(the_case, tested, &found);
  FILE *note = open_note(&result);
  if (note) {
    explain_fault(note, the_case, tested, &found, &smallest, &tiles);
    fclose(note);
  }
  result.context_lost = context_is_lost(tested);
  return result;
}

static finding success(const outcome *seen) {
  finding result = figures_of(seen, CHECK_RIGHT);
  const input_class inputs = seen->data.values.inputs;
  FILE *note = open_note(&result);
  if (!note)
    return result;
  if (inputs != INPUTS_UNIFORM)
    fprintf(note, "inputs: %s", input_class_name(inputs));
  const draw *values = &seen->data.values;
  if (draw_is_pooled(values) && values->tabled)
    fputs("; large case: neighbouring lines of A and B hold the same values", note);
  else if (draw_is_pooled(values))
    fprintf(note, "%slarge case: checked with the lines of A and B drawn from %d random vectors",
            inputs != INPUTS_UNIFORM ? "; " : "",
            shares_scales(values, MATRIX_B) ? POOL_BLOCKS * GEMMLAB_SCALE_BLOCK : POOL_VECTORS);
  fclose(note);
  return result;
}

static finding unsuited(input_class inputs, gemmlab_type type) {
  finding result = {.status = CHECK_SKIPPED, .error = NAN};
  snprintf(result.note, sizeof result.note, "%s has no inputs of the class %s", gemmlab_type_name(type),
           input_class_name(inputs));
  return result;
}

/* Work on another stream that does not wait for the given one is timed call by call, on an idle device. It
 * fails behind any kernel at all, where an early start fails only behind one that releases its dependents. */
static bool ignores_stream_order(checker *checks, const kernel_under_test *tested, call_spec call) {
  call_spec behind = call;
  behind.conditions |= WRITER_RELEASES_LATE;
  call.conditions &= ~(unsigned)BEHIND_WRITER;
  for (int repeat = 0; repeat < REPEATS; repeat++) { /* a race must not pass for it */
    const outcome following = checked_call(checks, tested, &behind),
                  alone = checked_call(checks, tested, &call);
    if (!outcome_is_wrong(&following) || !outcomes_differ(&following, &alone))
      return false;
  }
  return true;
}

static outcome call_allowing_flushes(checker *checks, const kernel_under_test *tested, const call_spec *call,
                                     bool *flushes) {
  outcome seen = checked_call(checks, tested, call);
  if (!outcome_is_wrong(&seen) || seen.late || !input_class_is_uneven(call->inputs) ||
      seen.data.problem.type == GEMMLAB_F64 || gemmlab_is_8_bit(seen.data.problem.type))
    return seen;
  call_spec results = *call, inputs_too = *call;
  results.subnormals = SUBNORMAL_RESULTS_FLUSHED;
  inputs_too.subnormals = SUBNORMAL_INPUTS_FLUSHED_TOO;
  *flushes |=
      checker_accepts(checks, tested, &results, &seen) || checker_accepts(checks, tested, &inputs_too, &seen);
  return seen;
}

/* Two habits are no fault in a user's kernel: flushing subnormals, and working on a stream of its own. */
static outcome call_users_kernel(checker *checks, const kernel_under_test *tested, call_spec *call,
                                 bool *flushes) {
  const outcome seen = call_allowing_flushes(checks, tested, call, flushes);
  if (!outcome_is_wrong(&seen) || seen.late || !(call->conditions & BEHIND_WRITER) ||
      !ignores_stream_order(checks, tested, *call))
    return seen;
  call->conditions &= ~(unsigned)BEHIND_WRITER;
  return call_allowing_flushes(checks, tested, call, flushes);
}

/* Stops at the first fault. Otherwise the figures are those of call `reported`. */
static finding check_calls(checker *checks, const kernel_under_test *tested, const call_spec *calls,
                           int count, int reported) {
  const gemmlab_type type = checker_case(checks)->problem.type;
  if (!input_class_suits(calls[reported].inputs, type))
    return unsuited(calls[reported].inputs, type);
  if (calls[reported].inputs == INPUTS_NOT_FINITE &&
      checker_case(checks)->problem.activation != GEMMLAB_LINEAR)
    return (finding){.status = CHECK_SKIPPED,
                     .error = NAN,
                     .note = "what an activation makes of Inf and NaN is left open"};
  outcome seen[MOST_CALLS];
  bool flushes = false;
  check_case passed = *checker_case(checks);
  for (int i = 0; i < count; i++) {
    call_spec call = calls[i];
    seen[i] = tested->selector ? call_users_kernel(checks, tested, &call, &flushes)
                               : checked_call(checks, tested, &call);
    if (!outcome_is_right(&seen[i]))
      return fault(checks, tested, &call, &seen[i], i > 0 ? &seen[i - 1] : NULL);
    passed.inputs = calls[i].inputs;
    history_add(tested, &passed);
  }
  finding result = success(&seen[reported]);
  result.flushes_subnormals = flushes;
  return result;
}

/* Leaves the case's own inputs for whoever is timed next. */
static finding restaged(checker *checks, const kernel_under_test *tested, finding result) {
  if (result.status == CHECK_SKIPPED || result.context_lost)
    return result;
  const gemmlab_status status = checker_stage(checks, tested);
  return status == GEMMLAB_OK || result.status != CHECK_RIGHT ? result
                                                              : failure(checker_case(checks), tested, status);
}

static bool reads_c_needlessly(checker *checks, const kernel_under_test *tested) {
  const gemmlab_problem *problem = &checker_case(checks)->problem;
  if (!takes_beta(tested, problem->type) || problem->beta != 0)
    return false;
  const kernel_under_test poisoned = with_nan_in_c(tested);
  const outcome seen = checked_call(checks, &poisoned, &(call_spec){.inputs = INPUTS_INTEGERS});
  return outcome_is_wrong(&seen);
}

finding verify_before_timing(checker *checks, const kernel_under_test *tested) {
  const check_case *the_case = checker_case(checks);
  const gemmlab_type type = the_case->problem.type;
  call_spec calls[MOST_CALLS] = {{.inputs = INPUTS_INTEGERS}};
  int count = 1;
  if (the_case->problem.k > LONGEST_TELLING_SUM && input_class_suits(INPUTS_FEW_TERMS, type))
    calls[count++] = (call_spec){.inputs = INPUTS_FEW_TERMS};
  if (input_class_suits(INPUTS_NEAR_TF32, type))
    calls[count++] = (call_spec){.inputs = INPUTS_NEAR_TF32};
  const int own = count;
  calls[count++] = (call_spec){.inputs = the_case->inputs, .conditions = COLD_CACHES | RUBBISH_IN_C};
  if (!runs_on_host(tested) && calls_can_overlap)
    calls[count++] = (call_spec){.inputs = the_case->inputs, .conditions = BACK_TO_BACK};
  calls[count++] = (call_spec){.inputs = INPUTS_UNIFORM, .rescaled = true, .conditions = BEHIND_WRITER};
  finding result = check_calls(checks, tested, calls, count, own);
  result.reads_c = result.status == CHECK_RIGHT && reads_c_needlessly(checks, tested);
  result.sum_bits = result.status == CHECK_RIGHT ? measure_sum_bits(checks, tested) : 0;
  return restaged(checks, tested, result);
}

finding verify_timed(checker *checks, const kernel_under_test *tested, replay_function replay,
                     void *context) {
  const call_spec calls[] = {
      {.inputs = INPUTS_UNIFORM, .rescaled = true, .replay = replay, .context = context},
      {.inputs = checker_case(checks)->inputs,
       .conditions = RUBBISH_IN_C,
       .replay = replay,
       .context = context},
  };
  const finding result = check_calls(checks, tested, calls, 2, 1);
  return result.status == CHECK_RIGHT ? result : restaged(checks, tested, result);
}

finding verify_replay(checker *checks, const kernel_under_test *tested, replay_function replay,
                      void *context) {
  const call_spec call = {.inputs = checker_case(checks)->inputs, .replay = replay, .context = context};
  return check_calls(checks, tested, &call, 1, 0);
}

finding verify_inputs(checker *checks, const kernel_under_test *tested, input_class inputs, double limit) {
  return check_calls(checks, tested, &(call_spec){.inputs = inputs, .limit = limit}, 1, 0);
}

finding verify_conditions(checker *checks, const kernel_under_test *tested, input_class inputs, double limit,
                          unsigned chosen) {
  static const unsigned conditions[CONDITION_SETS] = {0, COLD_CACHES | RUBBISH_IN_C, BEHIND_WRITER,
                                                      BACK_TO_BACK};
  call_spec calls[CONDITION_SETS];
  int count = 0;
  for (int i = 0; i < CONDITION_SETS; i++)
    if (chosen >> i & 1)
      calls[count++] = (call_spec){.inputs = inputs, .limit = limit, .conditions = conditions[i]};
  return check_calls(checks, tested, calls, count, 0);
}

/* Reals show a lost term as well as lost precision, unless the sum is long. */
input_class most_telling_class(const gemmlab_problem *problem) {
  if (problem->k > LONGEST_TELLING_SUM)
    return INPUTS_INTEGERS;
  return problem->type == GEMMLAB_TF32 ? INPUTS_NEAR_TF32 : INPUTS_UNIFORM;
}

finding verify_case(const check_case *the_case, const kernel_under_test *tested) {
  planned_case opened;
  const gemmlab_status status = planned_case_open(&opened, the_case, tested);
  if (status != GEMMLAB_OK)
    return failure(the_case, tested, status);
  const finding result = verify_before_timing(opened.checks, &opened.tested);
  planned_case_close(&opened);
  return result;
}

finding verify_probes(const kernel_under_test *tested, const gemmlab_problem *like, uint64_t seed) {
  const gemmlab_type type = like->type;
  /* The first is larger than most tiles on every side, which gives the clearest diagnosis. */
  static const struct {
    int64_t m, n, k;
    double alpha, beta;
  } probes[] = {{131, 197, 259, 1, 0}, {65, 33, 17, 1, 0}, {2, 4, 3, 1, 0},
                {65, 33, 17, -2, 3},   {65, 33, 17, 3, 0}, {65, 33, 17, 1, 1}};
  for (size_t i = 0; i < sizeof probes / sizeof *probes; i++) {
    if ((probes[i].alpha != 1 || probes[i].beta != 0) && !takes_beta(tested, type))
      continue;
    check_case probe = {.problem = dense_problem(type, side_for_kernel(tested, 0, probes[i].m),
                                                 side_for_kernel(tested, 1, probes[i].n),
                                                 side_for_kernel(tested, 2, probes[i].k), tested->trans_a,
                                                 tested->trans_b),
                        .seed = seed};
    if (gemmlab_is_8_bit(type)) { /* a user's function serves one kind of scales and of C */
      probe.problem.scaling = like->scaling;
      probe.problem.out_type = like->out_type;
    }
    if (tested->outputs && tested->outputs[type])
      probe.problem.out_type = tested->outputs[type];
    probe.problem.alpha = probes[i].alpha;
    probe.problem.beta = probes[i].beta;
    const finding result = verify_case(&probe, tested);
    if (result.status > CHECK_SKIPPED)
      return result;
  }
  return (finding){.status = CHECK_RIGHT, .error = NAN};
}
