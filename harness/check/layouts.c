#include "harness/check/layouts.h"

enum { ROW_ALIGNMENT = 16 };

static int64_t padded_length(int64_t length, padding kind) {
  if (kind == PADDING_ALIGNED)
    return (length / ROW_ALIGNMENT + 1) * ROW_ALIGNMENT;
  return kind == PADDING_ODD ? (length + 1) | 1 : length;
}

static void set_sides(gemmlab_problem *problem, int64_t m, int64_t n, int64_t k, padding kind) {
  problem->m = m;
  problem->n = n;
  problem->k = k;
  problem->lda = padded_length(problem->trans_a ? m : k, kind);
  problem->ldb = padded_length(problem->trans_b ? k : n, kind);
  problem->ldc = padded_length(n, kind);
}

gemmlab_problem dense_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a,
                              bool trans_b) {
  gemmlab_problem problem = {.type = type, .trans_a = trans_a, .trans_b = trans_b, .alpha = 1};
  set_sides(&problem, m, n, k, PADDING_NONE);
  return problem;
}

padding padding_of(const gemmlab_problem *problem) {
  if (problem->lda == (problem->trans_a ? problem->m : problem->k) &&
      problem->ldb == (problem->trans_b ? problem->k : problem->n) && problem->ldc == problem->n)
    return PADDING_NONE;
  return (problem->lda | problem->ldb | problem->ldc) % ROW_ALIGNMENT == 0 ? PADDING_ALIGNED : PADDING_ODD;
}

check_case case_in_layout(gemmlab_type type, int64_t m, int64_t n, int64_t k, int layout) {
  static const struct {
    padding kind;
    int offset;
  } storages[] = {
      {PADDING_NONE, 0}, {PADDING_ALIGNED, 0}, {PADDING_ODD, 0}, {PADDING_ALIGNED, 1}, {PADDING_NONE, 0}};
  /* Whole numbers, so that they suit i32 and keep small integers exact. */
  static const double scalars[][2] = {{1, 0}, {-2, 3}, {3, 0}, {1, 1}};
  const int storage = layout / 4, transposes = layout % 4;
  const double *alpha_beta = scalars[storage == 0 ? 0 : (transposes + storage % 3) % 4];
  check_case made = {.problem = {.type = type,
                                 .trans_a = transposes / 2,
                                 .trans_b = transposes % 2,
                                 .alpha = alpha_beta[0],
                                 .beta = alpha_beta[1]},
                     .offset = storages[storage].offset};
  set_sides(&made.problem, m, n, k, storages[storage].kind);
  return made;
}

check_case case_reshaped(const check_case *the_case, int64_t m, int64_t n, int64_t k) {
  check_case made = *the_case;
  set_sides(&made.problem, m, n, k, padding_of(&the_case->problem));
  return made;
}

check_case case_transposed(const check_case *the_case, bool a, bool b) {
  const gemmlab_problem *from = &the_case->problem;
  check_case made = *the_case;
  made.problem.trans_a ^= a;
  made.problem.trans_b ^= b;
  set_sides(&made.problem, from->m, from->n, from->k, padding_of(from));
  return made;
}
