#include "harness/check/layouts.h"

#include "common/problem.h"

#include <string.h>

enum { ROW_ALIGNMENT = 16, ODD_GAP = 3, SIDES = 3 };

/* How the items of an operand follow each other. */
typedef enum spacing { SPACING_DENSE, SPACING_GAPS, SPACING_INTERLEAVED, SPACING_SHARED } spacing;

/* A, B or C as it is stored. */
typedef struct stored {
  int64_t items, rows, columns, *ld, *stride;
} stored;

static stored stored_of(gemmlab_problem *p, int side) {
  const int64_t items = gemmlab_item_count(p);
  const stored sides[SIDES] = {
      {items, p->trans_a ? p->k : p->m, p->trans_a ? p->m : p->k, &p->lda, &p->stride_a},
      {gemmlab_b_count(p), p->trans_b ? p->n : p->k, p->trans_b ? p->k : p->n, &p->ldb, &p->stride_b},
      {items, p->m, p->n, &p->ldc, &p->stride_c}};
  return sides[side];
}

static spacing spacing_of(stored matrix) {
  if (matrix.items == 1 || *matrix.stride == matrix.rows * *matrix.ld)
    return SPACING_DENSE;
  if (*matrix.stride == 0)
    return SPACING_SHARED;
  return *matrix.stride < *matrix.ld ? SPACING_INTERLEAVED : SPACING_GAPS;
}

typedef struct storage {
  padding rows;
  spacing items[SIDES];
} storage;

static storage storage_of(gemmlab_problem problem) {
  storage found = {0};
  int64_t pitches = 0;
  bool is_padded = false;
  for (int side = 0; side < SIDES; side++) {
    const stored matrix = stored_of(&problem, side);
    found.items[side] = spacing_of(matrix);
    const int64_t pitch = found.items[side] == SPACING_INTERLEAVED ? *matrix.stride : *matrix.ld;
    is_padded |= pitch != matrix.columns;
    pitches |= pitch;
  }
  if (is_padded)
    found.rows = pitches % ROW_ALIGNMENT == 0 ? PADDING_ALIGNED : PADDING_ODD;
  return found;
}

static int64_t padded_length(int64_t length, padding kind) {
  if (kind == PADDING_ALIGNED)
    return (length / ROW_ALIGNMENT + 1) * ROW_ALIGNMENT;
  return kind == PADDING_ODD ? (length + 1) | 1 : length;
}

static void lay_out(stored matrix, padding rows, spacing items) {
  *matrix.ld = padded_length(matrix.columns, rows);
  *matrix.stride = 0;
  if (matrix.items == 1 || items == SPACING_SHARED)
    return;
  if (items == SPACING_INTERLEAVED) {
    *matrix.stride = *matrix.ld;
    *matrix.ld *= matrix.items;
    return;
  }
  const int64_t gap = rows == PADDING_ODD ? ODD_GAP : ROW_ALIGNMENT;
  *matrix.stride = matrix.rows * *matrix.ld + (items == SPACING_GAPS ? gap : 0);
}

static void set_sides(gemmlab_problem *problem, int64_t m, int64_t n, int64_t k, storage kind) {
  problem->m = m;
  problem->n = n;
  problem->k = k;
  for (int side = 0; side < SIDES; side++)
    lay_out(stored_of(problem, side), kind.rows, kind.items[side]);
}

gemmlab_problem dense_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a,
                              bool trans_b) {
  gemmlab_problem problem = {.type = type, .trans_a = trans_a, .trans_b = trans_b, .alpha = 1};
  set_sides(&problem, m, n, k, (storage){0});
  return problem;
}

padding padding_of(const gemmlab_problem *problem) { return storage_of(*problem).rows; }

bool has_dense_items(const gemmlab_problem *problem) {
  const storage kind = storage_of(*problem);
  return kind.items[0] == SPACING_DENSE && kind.items[1] == SPACING_DENSE && kind.items[2] == SPACING_DENSE;
}

check_case case_in_layout(gemmlab_type type, int64_t m, int64_t n, int64_t k, int layout) {
  static const struct {
    padding kind;
    int offset;
  } storages[] = {
      {PADDING_NONE, 0}, {PADDING_ALIGNED, 0}, {PADDING_ODD, 0}, {PADDING_ALIGNED, 1}, {PADDING_NONE, 0}};
  /* Whole numbers, so that they suit i32 and keep small integers exact. */
  static const double scalars[][2] = {{1, 0}, {-2, 3}, {3, 0}, {1, 1}};
  const int row_storage = layout / 4, transposes = layout % 4;
  const double *alpha_beta = scalars[row_storage == 0 ? 0 : (transposes + row_storage % 3) % 4];
  check_case made = {.problem = {.type = type,
                                 .trans_a = transposes / 2,
                                 .trans_b = transposes % 2,
                                 .alpha = alpha_beta[0],
                                 .beta = alpha_beta[1]},
                     .offset = storages[row_storage].offset};
  set_sides(&made.problem, m, n, k, (storage){.rows = storages[row_storage].kind});
  return made;
}

check_case featured_case(gemmlab_type type, int64_t m, int64_t n, int64_t k, features extras, int layout) {
  /* For A, B and C in each layout: dense, gaps, interleaved or shared. */
  static const char letters[] = "dgis", spacings[LAYOUT_COUNT][SIDES + 1] = {
                                            "ddd", "ddd", "ddd", "ddd", "ggg", "iii", "sdd", "dsg", "ggg",
                                            "iii", "gsi", "dig", "gdg", "idi", "sgd", "ddd", "dsd"};
  check_case made = case_in_layout(type, m, n, k, layout);
  storage kind = storage_of(made.problem);
  for (int side = 0; side < SIDES; side++)
    kind.items[side] = (spacing)(strchr(letters, spacings[layout][side]) - letters);
  made.problem = with_features(made.problem, extras);
  set_sides(&made.problem, m, n, k, kind);
  return made;
}

check_case case_reshaped(const check_case *the_case, int64_t m, int64_t n, int64_t k) {
  check_case made = *the_case;
  set_sides(&made.problem, m, n, k, storage_of(the_case->problem));
  return made;
}

check_case case_aligned(const check_case *the_case) {
  const gemmlab_problem *from = &the_case->problem;
  check_case made = *the_case;
  storage kind = storage_of(*from);
  kind.rows = PADDING_ALIGNED;
  if ((from->lda | from->ldb | from->ldc) % ROW_ALIGNMENT != 0)
    set_sides(&made.problem, from->m, from->n, from->k, kind);
  return made;
}

check_case case_transposed(const check_case *the_case, bool a, bool b) {
  const gemmlab_problem *from = &the_case->problem;
  check_case made = *the_case;
  made.problem.trans_a ^= a;
  made.problem.trans_b ^= b;
  set_sides(&made.problem, from->m, from->n, from->k, storage_of(*from));
  return made;
}
