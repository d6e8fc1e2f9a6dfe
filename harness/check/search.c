#include "harness/check/search.h"

#include "harness/check/layouts.h"

enum { LARGEST_SEARCHED_SIDE = 513, SMALLEST_TILE = 4, LARGEST_TILE = 256 };

/* On larger tiles, a CPU's loop would turn a wrong answer into a time-out. */
enum { LARGEST_TILE_ON_HOST = 64 };

/* Replaces *smallest if the kernel fails in the same way at these sides. */
static bool fails_alike(const check_case *the_case, const kernel_under_test *tested, const int64_t sides[3],
                        diagnosis *smallest) {
  const check_case other = case_reshaped(the_case, sides[0], sides[1], sides[2]);
  planned_case opened;
  if (planned_case_open(&opened, &other, tested) != GEMMLAB_OK)
    return false;
  const outcome seen = checked_call(opened.checks, &opened.tested, &smallest->call);
  bool alike = false;
  if (outcome_is_wrong(&seen)) {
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

static bool is_right_with(const check_case *the_case, const kernel_under_test *tested, const int64_t sides[3],
                          unsigned conditions) {
  const check_case other = case_reshaped(the_case, sides[0], sides[1], sides[2]);
  const outcome seen =
      checked_call_afresh(&other, tested, &(call_spec){.inputs = INPUTS_INTEGERS, .conditions = conditions});
  return outcome_is_right(&seen);
}

/* The sides are three different odd multiples, so that neither a larger tile nor a square explains a pass. */
tile_need whole_tiles_needed(const check_case *the_case, const kernel_under_test *tested,
                             const diagnosis *found) {
  const gemmlab_problem *problem = &the_case->problem;
  const tile_need none = {0};
  if (!tested->selector || found->call.inputs != INPUTS_INTEGERS || found->kind < FAULT_RACE ||
      found->kind == FAULT_READS_C || found->kind == FAULT_SHARED_MEMORY)
    return none;
  const unsigned lenient = problem->beta == 0 ? ZEROS_IN_C : 0;
  int64_t tile = SMALLEST_TILE;
  while (!is_right_with(the_case, tested, (int64_t[]){5 * tile, 3 * tile, 7 * tile}, lenient))
    if ((tile *= 2) > (runs_on_host(tested) ? LARGEST_TILE_ON_HOST : LARGEST_TILE))
      return none;

  tile_need need = {.multiples = {1, 1, 1}};
  const int64_t asked[] = {problem->m, problem->n, problem->k};
  int64_t rounded[3];
  for (int side = 0; side < 3; side++) {
    for (; need.multiples[side] < tile; need.multiples[side] *= 2) {
      int64_t sides[] = {5 * tile, 3 * tile, 7 * tile};
      sides[side] += need.multiples[side];
      if (is_right_with(the_case, tested, sides, lenient))
        break;
    }
    rounded[side] = round_up(asked[side], need.multiples[side]);
  }
  if (memcmp(rounded, asked, sizeof asked) == 0 || !is_right_with(the_case, tested, rounded, lenient))
    return none;
  need.reads_c = lenient && !is_right_with(the_case, tested, rounded, 0);
  return need;
}
