#include "harness/check/diagnose.h"

#include "common/problem.h"
#include "harness/check/history.h"
#include "harness/check/layouts.h"
#include "harness/check/patterns.h"

enum { REPEATS = 3 };

static double products_in(const gemmlab_problem *problem) {
  return (double)problem->m * (double)problem->n * (double)problem->k;
}

/* A diagnosis must not turn a wrong answer into a time-out. */
static bool is_affordable(const gemmlab_problem *asked, const gemmlab_problem *other) {
  return products_in(other) <= 4 * products_in(asked) + 0x1p21;
}

static bool is_right_at(const check_case *the_case, const kernel_under_test *tested, const call_spec *call,
                        int64_t m, int64_t n, int64_t k) {
  const check_case other = case_reshaped(the_case, m, n, k);
  if (m != side_for_kernel(tested, 0, m) || n != side_for_kernel(tested, 1, n) ||
      k != side_for_kernel(tested, 2, k) || !is_affordable(&the_case->problem, &other.problem))
    return false;
  const outcome seen = checked_call_afresh(&other, tested, call);
  return outcome_is_right(&seen);
}

static bool fails_what_it_passed(const kernel_under_test *tested, gemmlab_type type) {
  const check_case *passed = history_find(tested, type);
  if (!passed)
    return false;
  const outcome seen = checked_call_afresh(passed, tested, &(call_spec){.inputs = passed->inputs});
  return outcome_is_wrong(&seen);
}

static bool changes_between_calls(checker *checks, const kernel_under_test *tested, const diagnosis *found) {
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    const outcome again = checked_call(checks, tested, &found->call);
    if (again.status == GEMMLAB_OK && outcomes_differ(&again, &found->seen))
      return true;
  }
  return false;
}

static bool is_right_on(checker *checks, const kernel_under_test *tested, call_spec call) {
  const outcome seen = checked_call(checks, tested, &call);
  return outcome_is_right(&seen);
}

static bool is_always_right(checker *checks, const kernel_under_test *tested, call_spec call,
                            unsigned conditions) {
  call.conditions = conditions;
  for (int repeat = 0; repeat < REPEATS; repeat++)
    if (!is_right_on(checks, tested, call))
      return false;
  return true;
}

static bool reads_stale_shared_memory(checker *checks, const kernel_under_test *tested, call_spec call) {
  return !runs_on_host(tested) &&
         is_always_right(checks, tested, call, call.conditions | ZEROS_IN_SHARED_MEMORY) &&
         !is_right_on(checks, tested, call) && !is_right_on(checks, tested, call);
}

/* Which of the call's conditions breaks a kernel that was right without them. */
static fault_kind kind_of_condition(checker *checks, const kernel_under_test *tested, call_spec call) {
  static const struct {
    condition condition;
    fault_kind kind;
  } suspects[] = {{RUBBISH_IN_C, FAULT_NEEDS_NAN_IN_C},
                  {COLD_CACHES, FAULT_COLD},
                  {BEHIND_WRITER, FAULT_EARLY_START},
                  {BACK_TO_BACK, FAULT_BACK_TO_BACK}};
  if (!is_always_right(checks, tested, call, 0))
    return FAULT_RACE;
  for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++)
    if (call.conditions & suspects[i].condition &&
        !is_always_right(checks, tested, call, suspects[i].condition))
      return suspects[i].kind;
  return FAULT_RACE;
}

/* Rounding spreads small errors over all of C. A slip in an index makes a few large ones. */
static bool looks_rounded(const outcome *seen) {
  const tally *found = &seen->found;
  const double typical = sqrt(found->error_squares / (double)elements_of_c(&seen->data));
  return !seen->data.allowed.exact && !input_class_is_uneven(seen->data.values.inputs) &&
         found->unwritten == 0 && found->not_finite == 0 && relative_error(found) < 0.125 &&
         found->worst_error <= 64 * typical;
}

/* What the tally shows without another call. */
static fault_kind kind_from_tally(const outcome *seen) {
  const tally *found = &seen->found;
  const int64_t count = elements_of_c(&seen->data);
  if (found->unwritten == count)
    return FAULT_NO_OUTPUT;
  const int64_t in_each_item = found->rows_written * found->columns_written;
  if (found->unwritten > 0 && found->unwritten != count - found->items_written * in_each_item)
    return FAULT_GAPS;
  if (found->unwritten > 0)
    return in_each_item == seen->data.problem.m * seen->data.problem.n ? FAULT_LAST_ITEMS : FAULT_EDGE;
  if (found->not_finite > 0)
    return FAULT_NOT_FINITE;
  if (found->not_zero == 0)
    return FAULT_ZEROS;
  return looks_rounded(seen) ? FAULT_PRECISION : FAULT_VALUES;
}

/* FAULT_VALUES if equal sides do not cure it. */
static fault_kind kind_of_mixed_sides(const check_case *the_case, const kernel_under_test *tested,
                                      const call_spec *call) {
  const int64_t m = the_case->problem.m, n = the_case->problem.n, k = the_case->problem.k;
  if (m != n && is_right_at(the_case, tested, call, m, m, k) && is_right_at(the_case, tested, call, n, n, k))
    return FAULT_ONLY_SQUARES;
  if ((k != m || k != n) && is_right_at(the_case, tested, call, k, k, k) &&
      is_right_at(the_case, tested, call, m, m, m) && is_right_at(the_case, tested, call, n, n, n))
    return FAULT_ONLY_CUBES;
  return FAULT_VALUES;
}

/* `otherwise` if it is wrong with scales of 1, without the activation, and as a single product, too. */
static fault_kind kind_of_feature(const check_case *the_case, const kernel_under_test *tested,
                                  const call_spec *call, fault_kind otherwise) {
  const gemmlab_problem *p = &the_case->problem;
  check_case unscaled = *the_case, linear = *the_case, single = *the_case;
  unscaled.unit_scales = true;
  linear.problem.activation = GEMMLAB_LINEAR;
  single.problem.batch = single.problem.groups = 0;
  /* On reals, equal scales would also hide a loss of precision. */
  if (gemmlab_scaling_of(p) != GEMMLAB_SCALING_DEFAULT && call->inputs == INPUTS_INTEGERS &&
      is_right_at(&unscaled, tested, call, p->m, p->n, p->k))
    return FAULT_SCALES;
  if (p->activation != GEMMLAB_LINEAR && is_right_at(&linear, tested, call, p->m, p->n, p->k))
    return FAULT_ACTIVATION;
  if (gemmlab_b_count(p) > 1 && is_right_at(&single, tested, call, p->m, p->n, p->k))
    return FAULT_ONLY_SINGLE;
  return otherwise;
}

/* The explanations that need more calls; else what the tally shows. */
static fault_kind kind_from_more_calls(checker *checks, const kernel_under_test *tested,
                                       const diagnosis *found, bool strays) {
  const check_case *the_case = checker_case(checks);
  const gemmlab_problem *problem = &the_case->problem;
  const fault_kind plain = kind_from_tally(&found->seen);
  /* In i32, adding a sum of zero leaves the poison as it was, so gaps prove nothing. */
  const bool vague = plain == FAULT_NOT_FINITE || plain == FAULT_VALUES ||
                     (plain == FAULT_GAPS && gemmlab_c_type(problem) == GEMMLAB_I32);
  if (vague && reads_stale_shared_memory(checks, tested, found->call))
    return FAULT_SHARED_MEMORY;
  const bool varies = vague && changes_between_calls(checks, tested, found);
  call_spec call = found->call;
  if (!varies && fails_what_it_passed(tested, problem->type))
    return FAULT_STOPPED;
  if (call.inputs == INPUTS_INTEGERS) {
    if (!varies && is_right_at(the_case, tested, &call, problem->m, problem->n, problem->k))
      return FAULT_STALE;
    const fault_kind mixed = kind_of_mixed_sides(the_case, tested, &call);
    if (mixed != FAULT_VALUES)
      return mixed;
  }
  if (strays || varies)
    return strays ? FAULT_STRAY_WRITE : FAULT_RACE;
  call.conditions |= ZEROS_IN_C;
  if (vague && problem->beta == 0 && is_right_on(checks, tested, call))
    return FAULT_READS_C;
  return vague || plain == FAULT_PRECISION ? kind_of_feature(the_case, tested, &found->call, plain) : plain;
}

/* The timed work failed where direct calls had passed. */
static fault_kind kind_of_timed_fault(checker *checks, const kernel_under_test *tested,
                                      const diagnosis *found) {
  call_spec direct = found->call;
  direct.replay = NULL;
  if (!is_right_on(checks, tested, direct))
    return changes_between_calls(checks, tested, found) ? FAULT_RACE : FAULT_STOPPED;
  if (found->seen.found.unwritten > 0)
    return FAULT_OTHER_STREAM;
  return changes_between_calls(checks, tested, found) ? FAULT_RACE : FAULT_STALE;
}

static diagnosis diagnose_outcome(checker *checks, const kernel_under_test *tested, const call_spec *call,
                                  const outcome *seen, const outcome *before) {
  const witness stray = seen->first_stray;
  const bool wrong = seen->found.wrong > 0,
             telling = call->inputs == INPUTS_INTEGERS && seen->found.not_zero > 0;
  diagnosis found = {.call = *call, .seen = *seen, .example = seen->example};
  if (seen->late)
    found.kind = FAULT_OTHER_STREAM;
  else if (!wrong)
    found.kind = FAULT_STRAY_WRITE;
  else if (before && before->found.checksum == seen->found.checksum)
    found.kind = FAULT_STALE;
  else if (call->replay)
    found.kind = kind_of_timed_fault(checks, tested, &found);
  else if (before && kind_from_tally(seen) == FAULT_NO_OUTPUT)
    found.kind = FAULT_STOPPED;
  else if (telling && (found.scales = find_scale_mix_up(checks, tested, seen)).mistake != SCALES_NO_MATCH)
    found.kind = FAULT_SCALES;
  else if ((telling || call->rescaled) &&
           (found.mixed_up = find_mix_up(checks, tested, seen)).kind != MIX_UP_NONE)
    found.kind = FAULT_MIX_UP;
  else if (telling && is_written_transposed(checks, tested, seen))
    found.kind = FAULT_TRANSPOSED;
  else if (telling && (found.by_columns = matrices_by_columns(checks, tested, seen)) != 0)
    found.kind = found.by_columns == ALL_MATRICES ? FAULT_COLUMN_MAJOR : FAULT_READS_TRANSPOSED;
  else if (telling && (found.depth_summed = depth_summed(checks, tested, seen)) > 0)
    found.kind = FAULT_K_TAIL;
  else
    found.kind = kind_from_more_calls(checks, tested, &found, stray.index != NOWHERE);

  if (found.kind == FAULT_STRAY_WRITE)
    found.example = stray;
  return found;
}

diagnosis diagnose(checker *checks, const kernel_under_test *tested, const call_spec *call,
                   const outcome *seen, const outcome *before) {
  if (call->conditions == 0 || call->replay || seen->late)
    return diagnose_outcome(checks, tested, call, seen, before);
  diagnosis found = {.call = *call, .seen = *seen, .example = seen->example};
  /* A fault that also shows in a plain call is easier to explain there. */
  call_spec plain = *call;
  plain.conditions = 0;
  const outcome again = checked_call(checks, tested, &plain);
  if (outcome_is_wrong(&again))
    return diagnose_outcome(checks, tested, &plain, &again, before);
  found.kind = kind_of_condition(checks, tested, *call);
  return found;
}
