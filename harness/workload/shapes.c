#include "harness/workload/shapes.h"

#include "harness/base/complain.h"
#include "harness/base/numbers.h"
#include "harness/base/text.h"
#include "harness/check/layouts.h"
#include "harness/workload/type_names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- The list ---- */

void shapes_append(shape_list *list, shape shape) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = shape;
}

bool shapes_have_room(const shape_list *list, double more, const char *source) {
  return (double)list->count + more <= SHAPES_MAX ||
         complain("'%.200s' goes past the limit of %d shapes", source, SHAPES_MAX);
}

bool shape_has_same_product(const shape *left, const shape *right) {
  return left->m == right->m && left->n == right->n && left->k == right->k &&
         left->trans_a == right->trans_a && left->trans_b == right->trans_b &&
         left->type_bit == right->type_bit && compare_features(left->features, right->features) == 0;
}

static uint64_t hash_of(const shape *shape) {
  uint64_t hash = 4U * shape->type_bit + 2U * shape->trans_a + shape->trans_b;
  const int64_t parts[] = {shape->m, shape->n, shape->k, shape->features.batch, shape->features.groups};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    hash = (hash ^ (uint64_t)parts[i]) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  return hash;
}

void shapes_merge_repeats(shape_list *list) {
  const size_t slot_count = 2 * list->count + 1;
  shape **slots = must_have(calloc(slot_count, sizeof *slots));
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++) {
    const shape next = list->items[i];
    size_t slot = hash_of(&next) % slot_count;
    while (slots[slot] && !shape_has_same_product(slots[slot], &next))
      slot = (slot + 1) % slot_count;
    if (slots[slot]) {
      slots[slot]->calls += next.calls;
      free(next.name);
    } else {
      slots[slot] = &list->items[kept++];
      *slots[slot] = next;
    }
  }
  list->count = kept;
  free(slots);
}

gemmlab_problem shape_problem(const shape *shape, gemmlab_type type) {
  return with_features(dense_problem(type, shape->m, shape->n, shape->k, shape->trans_a, shape->trans_b),
                       shape->features);
}

/* A column-major matrix is its row-major transpose, and (A B)' = B' A'. */
shape shape_from_blas(shape blas) {
  shape swapped = blas;
  swapped.m = blas.n;
  swapped.n = blas.m;
  swapped.trans_a = blas.trans_b;
  swapped.trans_b = blas.trans_a;
  return swapped;
}

shape shape_with_column_major_c(shape stated) {
  stated.trans_a = !stated.trans_a;
  stated.trans_b = !stated.trans_b;
  return shape_from_blas(stated);
}

unsigned shapes_types(const shape_list *list, unsigned defaults) {
  unsigned types = 0;
  for (size_t i = 0; i < list->count; i++)
    types |= list->items[i].type_bit ? list->items[i].type_bit : defaults;
  return types;
}

shape_list shapes_of_type(const shape_list *list, gemmlab_type type, unsigned defaults) {
  shape_list kept = {0};
  for (size_t i = 0; i < list->count; i++) {
    shape copy = list->items[i];
    if (!((copy.type_bit ? copy.type_bit : defaults) & GEMMLAB_TYPE_BIT(type)))
      continue;
    copy.type_bit = GEMMLAB_TYPE_BIT(type);
    copy.features = features_for_type(copy.features, type);
    copy.name = copy.name ? must_have(strdup(copy.name)) : NULL;
    shapes_append(&kept, copy);
  }
  shapes_merge_repeats(&kept);
  return kept;
}

bool shapes_keep_shard(shape_list *list, const char *shard) {
  char *what = formatted("--shard %.40s (I/N)", shard), *copy = must_have(strdup(shard)), *rest = copy;
  const char *first = strsep(&rest, "/");
  int64_t index = 0, count = 1;
  const bool is_valid = parse_integer(what, rest ? rest : "", 1, SHAPES_MAX, &count) &&
                        parse_integer(what, first, 1, count, &index);
  free(what);
  free(copy);
  if (!is_valid)
    return false;
  size_t kept = 0;
  for (size_t i = 0; i < list->count; i++)
    if ((int64_t)i % count == index - 1)
      list->items[kept++] = list->items[i];
    else
      free(list->items[i].name);
  list->count = kept;
  return true;
}

void shapes_free(shape_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i].name);
  free(list->items);
  *list = (shape_list){0};
}

/* ---- As text ---- */

static const char *const TRANS_NAMES[] = {"NN", "NT", "TN", "TT"};

const char *shape_trans(const shape *shape) { return TRANS_NAMES[2 * shape->trans_a + shape->trans_b]; }

bool shape_set_trans(shape *shape, const char *text) {
  for (int i = 0; i < 4; i++)
    if (strcasecmp(text, TRANS_NAMES[i]) == 0) {
      shape->trans_a = i / 2;
      shape->trans_b = i % 2;
      shape->names_transposes = true;
      return true;
    }
  return false;
}

shape_text shape_as_size(const shape *shape) {
  shape_text size;
  const bool is_transposed = shape->trans_a || shape->trans_b;
  if (shape->m == shape->n && shape->n == shape->k && !is_transposed)
    snprintf(size.text, sizeof size.text, "%" PRId64, shape->m);
  else
    snprintf(size.text, sizeof size.text, "%" PRId64 "x%" PRId64 "x%" PRId64 "%s%s", shape->m, shape->n,
             shape->k, is_transposed ? ":" : "", is_transposed ? shape_trans(shape) : "");
  return size;
}

/* ---- From --sizes ---- */

static void append_squares(shape_list *list, const integer_list *sides, shape shape) {
  for (size_t i = 0; i < sides->count; i++) {
    shape.m = shape.n = shape.k = sides->items[i];
    shapes_append(list, shape);
  }
}

static void append_combinations(shape_list *list, const integer_list sides[3], shape shape) {
  for (size_t m = 0; m < sides[0].count; m++)
    for (size_t n = 0; n < sides[1].count; n++)
      for (size_t k = 0; k < sides[2].count; k++) {
        shape.m = sides[0].items[m];
        shape.n = sides[1].items[n];
        shape.k = sides[2].items[k];
        shapes_append(list, shape);
      }
}

static bool take_size(char *item, void *list) {
  char size[96], what[128];
  snprintf(size, sizeof size, "%s", item);
  snprintf(what, sizeof what, "--sizes %s (N or MxNxK)", size);
  shape shape = {.calls = 1};
  char *rest = strsep(&item, ":");
  if (item && !shape_set_trans(&shape, item))
    return complain("%s: after the colon comes NN, NT, TN or TT", what);
  integer_list sides[3] = {0};
  int side_count = 0;
  double shape_count = 1;
  bool is_valid = true;
  for (; is_valid && rest && side_count < 3; side_count++) {
    is_valid = parse_range(what, trimmed(strsep(&rest, "xX")), SHAPE_MAX_SIDE, &sides[side_count]);
    shape_count *= (double)sides[side_count].count;
  }
  if (is_valid && (rest || side_count == 2))
    is_valid = complain("%s: a size has one side or three", what);
  is_valid = is_valid && shapes_have_room(list, shape_count, size);
  if (is_valid)
    (side_count == 1 ? append_squares : append_combinations)(list, sides, shape);
  for (int i = 0; i < 3; i++)
    free(sides[i].items);
  return is_valid;
}

bool shapes_add_sizes(shape_list *list, const char *text) {
  if (!parse_items("--sizes", text, take_size, list))
    return false;
  shapes_merge_repeats(list);
  return true;
}

/* ---- In a table's row ---- */

static bool read_count(const csv_table *table, size_t row, int column, int64_t least, int64_t *count) {
  const char *text = csv_text(table, row, column);
  return !*text || strcasecmp(text, "none") == 0 ||
         csv_integer(table, row, column, least, FEATURES_MAX_COUNT, count);
}

bool shape_from_cells(const csv_table *table, size_t row, const shape_columns *columns, shape *shape) {
  *shape = (struct shape){.calls = 1};
  features *these = &shape->features;
  const char *trans = csv_text(table, row, columns->trans);
  if (*trans && !shape_set_trans(shape, trans))
    return csv_reject(table, row, columns->trans, "expected NN, NT, TN or TT");
  if (!csv_integer(table, row, columns->m, 1, SHAPE_MAX_SIDE, &shape->m) ||
      !csv_integer(table, row, columns->n, 1, SHAPE_MAX_SIDE, &shape->n) ||
      !csv_integer(table, row, columns->k, 1, SHAPE_MAX_SIDE, &shape->k) ||
      !read_count(table, row, columns->batch, 1, &these->batch) ||
      !read_count(table, row, columns->groups, 0, &these->groups))
    return false;
  these->batch = these->batch > 1 ? these->batch : 0;
  if (!scaling_from_name(csv_text(table, row, columns->scaling), &these->scaling))
    return csv_reject(table, row, columns->scaling, "expected " SCALING_CHOICES);
  return epilogue_from_name(csv_text(table, row, columns->epilogue), these) ||
         csv_reject(table, row, columns->epilogue, "expected " EPILOGUE_CHOICES);
}

shape_columns shape_columns_of(const csv_table *table) {
  return (shape_columns){.m = csv_column(table, "m"),
                         .n = csv_column(table, "n"),
                         .k = csv_column(table, "k"),
                         .trans = csv_column(table, "trans"),
                         .batch = csv_column(table, "batch"),
                         .groups = csv_column(table, "groups"),
                         .epilogue = csv_column(table, "epilogue"),
                         .scaling = csv_column(table, "scaling")};
}

bool shape_from_row(const csv_table *table, size_t row, shape *shape) {
  const shape_columns columns = shape_columns_of(table);
  if (!shape_from_cells(table, row, &columns, shape))
    return false;
  const int out_column = csv_column(table, "out_type");
  const char *out_name = csv_text(table, row, out_column);
  gemmlab_type type, out;
  const bool has_type = type_from_name(csv_text(table, row, csv_column(table, "type")), &type);
  if (*out_name && (!type_from_name(out_name, &out) ||
                    !((has_type && out == type) || out_type_from_type(out, &shape->features.out_type))))
    return csv_reject(table, row, out_column, "expected " OUT_TYPE_CHOICES);
  if (has_type)
    shape->features = features_for_type(shape->features, type);
  return true;
}

void put_features(csv_writer *writer, features these, unsigned type_bit) {
  csv_put_integer(writer, "batch", these.batch ? these.batch : 1);
  if (these.groups)
    csv_put_integer(writer, "groups", these.groups);
  csv_put_text(writer, "out_type", out_type_name(these));
  csv_put_text(writer, "epilogue", epilogue_name(these));
  const bool implied = type_bit == GEMMLAB_TYPE_BIT(GEMMLAB_E4M3) && !these.scaling;
  csv_put_text(writer, "scaling", scaling_name(implied ? GEMMLAB_SCALING_TENSOR : these.scaling));
}
