#include "harness/check/diagnose.h"

#include "harness/check/history.h"
#include "harness/check/layouts.h"

enum {
  SAMPLES = 32,
  LONGEST_TAIL = 512,
  LARGEST_SEARCHED_SIDE = 513,
  REPEATS = 3,
};

static witness witness_at(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                          matrix_name matrix, int64_t index) {
  const test_data *data = &seen->data;
  const position at = position_of(&data->buffers[matrix], index);
  return (witness){.matrix = matrix,
                   .index = index,
                   .bits = checker_peek(checks, tested, matrix, index),
                   .expected = matrix == MATRIX_C && at.inside
                                   ? outcome_expected(seen, at.row, at.column)
                                   : element_value(data->problem.type, starting_bits(data, matrix, at))};
}

static witness first_stray(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  for (matrix_name matrix = 0; matrix < MATRIX_COUNT; matrix++)
    if (seen->found.first_stray[matrix] != NOWHERE)
      return witness_at(checks, tested, seen, matrix, seen->found.first_stray[matrix]);
  return (witness){.index = NOWHERE};
}

/* The first wrong element, and others from all over C. */
static position sample_position(const outcome *seen, int sample) {
  if (sample == 0)
    return position_of(&seen->data.buffers[MATRIX_C], seen->found.first_wrong);
  return (position){.row = (int64_t)(hashed(1, sample) % (uint64_t)seen->data.problem.m),
                    .column = (int64_t)(hashed(2, sample) % (uint64_t)seen->data.problem.n)};
}

static double value_in_c(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                         int64_t offset) {
  const buffer *c = &seen->data.buffers[MATRIX_C];
  if (c->start + offset >= c->length)
    return NAN;
  return element_value(seen->data.problem.type, checker_peek(checks, tested, MATRIX_C, c->start + offset));
}

/* Whether C[i][j] stands at j * pitch + i. Past the smaller side, such writes may have hit each other. */
static bool lies_transposed(const checker *checks, const kernel_under_test *tested, const outcome *seen,
                            int64_t pitch) {
  const int64_t side = smaller(seen->data.problem.m, seen->data.problem.n), ldc = seen->data.problem.ldc;
  bool explains_a_fault = false;
  for (int sample = 0; sample < SAMPLES; sample++) {
    const position at = sample_position(seen, sample);
    const int64_t row = at.row % side, column = at.column % side;
    const double expected = outcome_expected(seen, row, column);
    if (value_in_c(checks, tested, seen, column * pitch + row) != expected)
      return false;
    explains_a_fault |= value_in_c(checks, tested, seen, row * ldc + column) != expected;
  }
  return explains_a_fault;
}

/* How many of the K products the sums hold, if they all stop early at one place; else 0. */
static int64_t depth_summed(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  const test_data *data = &seen->data;
  const int64_t k = data->problem.k;
  /* With few elements, a long search would find a match by chance. */
  const int64_t longest = smaller(k - 1, data->problem.m * data->problem.n < 4 ? 2 : LONGEST_TAIL);
  int matches[LONGEST_TAIL + 1] = {0};
  for (int sample = 0; sample < SAMPLES; sample++) {
    const position at = sample_position(seen, sample);
    const double got = value_in_c(checks, tested, seen, at.row * data->problem.ldc + at.column);
    reference_cell sum = {0};
    for (int64_t depth = 1; depth < k; depth++) {
      sum.product += input_value(&data->values, MATRIX_A, at.row, depth - 1) *
                     input_value(&data->values, MATRIX_B, at.column, depth - 1);
      if (k - depth <= longest)
        matches[k - depth] +=
            got == element_rounded(data->problem.type, completed(data, sum, at.row, at.column).product);
    }
  }
  for (int64_t tail = 1; tail <= longest; tail++)
    if (matches[tail] == SAMPLES)
      return k - tail;
  return 0;
}

static double products_in(const gemmlab_problem *problem) {
  return (double)problem->m * (double)problem->n * (double)problem->k;
}

/* A diagnosis must not turn a wrong answer into a time-out. */
static bool is_affordable(const gemmlab_problem *asked, const gemmlab_problem *other) {
  return products_in(other) <= 4 * products_in(asked) + 0x1p21;
}

/* With a new plan and new operands. A case that cannot be run is neither right nor wrong. */
static outcome try_afresh(const check_case *the_case, const kernel_under_test *tested,
                          const call_spec *call) {
  planned_case opened;
  outcome seen = {.status = planned_case_open(&opened, the_case, tested)};
  if (seen.status != GEMMLAB_OK)
    return seen;
  seen = checked_call(opened.checks, &opened.tested, call);
  planned_case_close(&opened);
  return seen;
}

static bool is_right_at(const check_case *the_case, const kernel_under_test *tested, const call_spec *call,
                        int64_t m, int64_t n, int64_t k) {
  const check_case other = case_reshaped(the_case, m, n, k);
  if (m != side_for_kernel(tested, 0, m) || n != side_for_kernel(tested, 1, n) ||
      k != side_for_kernel(tested, 2, k) || !is_affordable(&the_case->problem, &other.problem))
    return false;
  const outcome seen = try_afresh(&other, tested, call);
  return outcome_is_right(&seen);
}

static bool fails_what_it_passed(const kernel_under_test *tested, gemmlab_type type) {
  const check_case *passed = history_find(tested, type);
  if (!passed)
    return false;
  const outcome seen = try_afresh(passed, tested, &(call_spec){.inputs = passed->inputs});
  return seen.status == GEMMLAB_OK && !outcome_is_right(&seen);
}

static bool changes_between_calls(checker *checks, const kernel_under_test *tested, const diagnosis *found) {
  for (int repeat = 0; repeat < REPEATS; repeat++) {
    const outcome again = checked_call(checks, tested, &found->call);
    if (again.status == GEMMLAB_OK && again.found.checksum != found->seen.found.checksum)
      return true;
  }
  return false;
}

static bool is_right_on(checker *checks, const kernel_under_test *tested, call_spec call) {
  const outcome seen = checked_call(checks, tested, &call);
  return outcome_is_right(&seen);
}

/* Rounding spreads small errors over all of C. A slip in an index makes a few large ones. */
static bool looks_rounded(const outcome *seen) {
  const tally *found = &seen->found;
  const double typical = sqrt(found->error_squares / (double)(seen->data.problem.m * seen->data.problem.n));
  return !seen->data.allowed.exact && !input_class_is_uneven(seen->data.values.inputs) &&
         found->unwritten == 0 && found->not_finite == 0 && relative_error(found) < 0.125 &&
         found->worst_error <= 64 * typical;
}

/* What the tally shows without another call. */
static fault_kind kind_from_tally(const outcome *seen) {
  const tally *found = &seen->found;
  const int64_t count = seen->data.problem.m * seen->data.problem.n;
  if (found->unwritten == count)
    return FAULT_NO_OUTPUT;
  if (found->unwritten > 0)
    return found->unwritten == count - found->rows_written * found->columns_written ? FAULT_EDGE : FAULT_GAPS;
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

/* The explanations that need more calls; else what the tally shows. */
static fault_kind kind_from_more_calls(checker *checks, const kernel_under_test *tested,
                                       const diagnosis *found, bool strays) {
  const check_case *the_case = checker_case(checks);
  const gemmlab_problem *problem = &the_case->problem;
  const fault_kind plain = kind_from_tally(&found->seen);
  /* In i32, adding a sum of zero leaves the poison as it was, so gaps prove nothing. */
  const bool vague = plain == FAULT_NOT_FINITE || plain == FAULT_VALUES ||
                     (plain == FAULT_GAPS && problem->type == GEMMLAB_I32);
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
  call.zeroed_c = true;
  return vague && problem->beta == 0 && is_right_on(checks, tested, call) ? FAULT_READS_C : plain;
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

diagnosis diagnose(checker *checks, const kernel_under_test *tested, const call_spec *call,
                   const outcome *seen, const outcome *before) {
  const witness stray = first_stray(checks, tested, seen);
  const bool wrong = seen->found.wrong > 0,
             telling = call->inputs == INPUTS_INTEGERS && seen->found.not_zero > 0;
  diagnosis found = {.call = *call, .seen = *seen, .example = stray};
  if (seen->found.first_wrong != NOWHERE)
    found.example = witness_at(checks, tested, seen, MATRIX_C, seen->found.first_wrong);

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
  else if (telling && (lies_transposed(checks, tested, seen, seen->data.problem.m) ||
                       lies_transposed(checks, tested, seen, seen->data.problem.ldc)))
    found.kind = FAULT_TRANSPOSED;
  else if (telling && (found.depth_summed = depth_summed(checks, tested, seen)) > 0)
    found.kind = FAULT_K_TAIL;
  else
    found.kind = kind_from_more_calls(checks, tested, &found, stray.index != NOWHERE);

  if (found.kind == FAULT_STRAY_WRITE)
    found.example = stray;
  return found;
}

/* Replaces *smallest if the kernel fails in the same way at these sides. */
static bool fails_alike(const check_case *the_case, const kernel_under_test *tested, const int64_t sides[3],
                        diagnosis *smallest) {
  const check_case other = case_reshaped(the_case, sides[0], sides[1], sides[2]);
  planned_case opened;
  if (planned_case_open(&opened, &other, tested) != GEMMLAB_OK)
    return false;
  const outcome seen = checked_call(opened.checks, &opened.tested, &smallest->call);
  bool alike = false;
  if (seen.status == GEMMLAB_OK && !outcome_is_right(&seen)) {
    const diagnosis found = diagnose(opened.checks, &opened.tested, &smallest->call, &seen, NULL);
    if ((alike = found.kind == smallest->kind))
      *smallest = found;
  }
  planned_case_close(&opened);
  return alike;
}

/* Whether the fault remains, or nothing changes, when the sides in the mask are lowered to `cap`. */
static bool fails_under_cap(const check_case *the_case, const kernel_under_test *tested, unsigned mask,
                            int64_t cap, diagnosis *smallest) {
  const gemmlab_problem from = smallest->seen.data.problem;
  int64_t sides[] = {from.m, from.n, from.k};
  for (int i = 0; i < 3; i++)
    if (mask >> i & 1)
      sides[i] = smaller(sides[i], side_for_kernel(tested, i, cap));
  return (sides[0] == from.m && sides[1] == from.n && sides[2] == from.k) ||
         fails_alike(the_case, tested, sides, smallest);
}

/* Faults come and go with the remainder of a side, so each power of two is tried with its successor. */
static void shrink(const check_case *the_case, const kernel_under_test *tested, unsigned mask,
                   diagnosis *smallest) {
  int64_t passing = 0, cap = 1;
  while (!fails_under_cap(the_case, tested, mask, cap, smallest)) {
    passing = cap;
    cap = cap & (cap - 1) ? 2 * (cap - 1) : cap + 1;
    if (cap > LARGEST_SEARCHED_SIDE)
      return;
  }
  while (cap - passing > 1) {
    const int64_t middle = (passing + cap) / 2;
    *(fails_under_cap(the_case, tested, mask, middle, smallest) ? &cap : &passing) = middle;
  }
}

diagnosis smallest_failure(const check_case *the_case, const kernel_under_test *tested,
                           const diagnosis *found) {
  static const unsigned all_sides_then_each[] = {7, 1, 2, 4};
  diagnosis smallest = *found;
  for (int i = 0; i < 4 && found->kind > FAULT_RACE && !found->call.replay && found->call.limit == 0; i++)
    shrink(the_case, tested, all_sides_then_each[i], &smallest);
  return smallest;
}
