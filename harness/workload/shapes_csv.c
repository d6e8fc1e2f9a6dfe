#include "harness/workload/shapes_csv.h"

#include "common/problem.h"
#include "harness/base/complain.h"
#include "harness/workload/csv_columns.h"
#include "harness/workload/type_names.h"

#include <string.h>

typedef struct row {
  const csv_table *table;
  const csv_columns *columns;
  size_t index;
} row;

static const char *cell(row row, int column) { return csv_text(row.table, row.index, column); }

static bool reject(row row, int column, const char *why) {
  return csv_reject(row.table, row.index, column, why);
}

static bool read_answer(row row, int column, bool *answer) {
  return !*cell(row, column) || answer_from_text(cell(row, column), answer) ||
         reject(row, column, "expected N or T (or false or true, no or yes, 0 or 1)");
}

static bool read_transposes(row row, shape *shape) {
  shape->names_transposes |= *cell(row, row.columns->trans_a) || *cell(row, row.columns->trans_b);
  return read_answer(row, row.columns->trans_a, &shape->trans_a) &&
         read_answer(row, row.columns->trans_b, &shape->trans_b);
}

static bool read_calls(row row, shape *shape) {
  return !*cell(row, row.columns->calls) ||
         csv_integer(row.table, row.index, row.columns->calls, 1, SHAPE_MAX_CALLS, &shape->calls);
}

/* ---- CUTLASS's and hipblaslt-bench's columns ---- */

static bool read_operand(row row, int column, operand_cell *operand) {
  return !*cell(row, column) || operand_from_text(cell(row, column), operand) ||
         reject(row, column, "expected a type and an order, such as f16:row or f16:column");
}

/* An order that is not stated is that of the whole file. */
static bool add_by_operands(tally *tally, row row, shape shape, bool column_major) {
  operand_cell a = {.is_column_major = column_major}, b = a, c = a;
  if (!read_operand(row, row.columns->a, &a) || !read_operand(row, row.columns->b, &b) ||
      !read_operand(row, row.columns->c, &c))
    return false;
  shape.trans_a ^= a.is_column_major;
  shape.trans_b ^= b.is_column_major;
  shape.names_transposes = true;
  tally_add(tally, c.is_column_major ? shape_with_column_major_c(shape) : shape,
            (operand_types){a.type, b.type, strcmp(c.type, "void") == 0 ? "" : c.type});
  return true;
}

static bool read_activation_and_bias(tally *tally, row row, shape *shape) {
  const char *activation = cell(row, row.columns->activation);
  if (*activation &&
      !epilogue_from_name(strcmp(activation, "swish") == 0 ? "silu" : activation, &shape->features))
    tally_simplify(tally, shape, "without an activation that gemmlab lacks");
  return read_answer(row, row.columns->bias, &shape->features.bias);
}

/* hipblaslt-bench describes the device and each solution between its rows. */
static bool is_between_rows(row row) {
  return row.columns->is_hipblaslt && !csv_row_is_whole(row.table, row.index) &&
         !answer_from_text(cell(row, row.columns->trans_a), &(bool){0});
}

/* ---- Types ---- */

static bool check_type(row row, int column) {
  return !*cell(row, column) || is_type_name(cell(row, column)) ||
         reject(row, column,
                column == row.columns->out_type
                    ? "expected " OUT_TYPE_CHOICES
                    : "expected a type that 'gemmlab list' shows; --types overrides the column");
}

static operand_types types_of(row row) {
  operand_types types = {cell(row, row.columns->type), cell(row, row.columns->b_type),
                         cell(row, row.columns->out_type)};
  const char *compute = cell(row, row.columns->compute_type);
  gemmlab_type type;
  if (type_from_name(types.a, &type) && type == GEMMLAB_F32 &&
      (strcasestr(compute, "xf32") || strcasestr(compute, "tf32")))
    types.a = types.b = "tf32";
  return types;
}

static bool check_scaling(row row, const shape *shape, bool ignore_types) {
  gemmlab_type type;
  return !shape->features.scaling || ignore_types || !type_from_name(cell(row, row.columns->type), &type) ||
         gemmlab_is_8_bit(type) || reject(row, row.columns->shape.scaling, "only 8-bit inputs have scales");
}

/* ---- The rows ---- */

static bool add_row(tally *tally, row row, shape shape, bool column_major) {
  const csv_columns *columns = row.columns;
  if (!read_transposes(row, &shape) || !read_calls(row, &shape) ||
      !read_activation_and_bias(tally, row, &shape) || !check_scaling(row, &shape, tally->ignore_types) ||
      !check_type(row, columns->out_type) ||
      (!tally->ignore_types && !(check_type(row, columns->type) && check_type(row, columns->b_type))))
    return false;
  if (shape.features.batch && shape.features.groups)
    return reject(row, columns->shape.groups, "a product has a batch or groups, not both");
  shape.name = (char *)cell(row, columns->name);
  if (columns->a != CSV_NO_COLUMN)
    return add_by_operands(tally, row, shape, column_major);
  if (column_major && shape.features.groups)
    return reject(row, columns->shape.groups,
                  "groups cut the rows of a row-major product, so --column-major cannot apply");
  tally_add(tally, column_major ? shape_from_blas(shape) : shape, types_of(row));
  return true;
}

/* A spreadsheet's row of totals would otherwise pass for one large shape. */
static bool is_total(row row, const shape *shape, int64_t sum_of_m) {
  const char *name = cell(row, row.columns->name);
  return row.index > 1 && row.index + 1 == csv_row_count(row.table) && shape->m == sum_of_m &&
         (strcasestr(name, "total") || strcasecmp(name, "sum") == 0);
}

bool read_shapes_csv(tally *tally, const csv_table *table, bool column_major) {
  if (csv_row_count(table) == 0)
    return complain("%s has a header and no shapes", tally->source);
  const csv_columns columns = find_columns(table, tally->source);
  int64_t sum_of_m = 0;
  bool has_batches = false;
  for (row row = {table, &columns, 0}; row.index < csv_row_count(table); row.index++) {
    shape shape;
    if (is_between_rows(row))
      continue;
    if (!shape_from_cells(table, row.index, &columns.shape, &shape))
      return false;
    if (is_total(row, &shape, sum_of_m))
      break;
    if (!add_row(tally, row, shape, column_major))
      return false;
    sum_of_m += shape.m;
    has_batches |= shape.features.batch > 0;
  }
  if (has_batches)
    complain("note: %s: the column '%s' is honoured: a row is a batch of so many products", tally->source,
             csv_column_name(table, columns.shape.batch));
  if (columns.c != CSV_NO_COLUMN && column_major)
    complain("note: %s gives each operand's order, so --column-major does not apply to it", tally->source);
  if (columns.c == CSV_NO_COLUMN && columns.may_be_from_blas && !column_major)
    complain(
        "note: %s is read as row-major; if its rows are BLAS calls, as DeepBench's and hipblaslt-bench's are, add --column-major",
        tally->source);
  return true;
}

bool write_shapes_csv(const char *path, const shape_list *list) {
  csv_writer *writer = csv_create(path, "name,type,m,n,k,trans," FEATURE_COLUMNS ",calls");
  if (!writer)
    return false;
  for (const shape *shape = list->items; shape < list->items + list->count; shape++) {
    csv_put_text(writer, "name", shape->name);
    if (shape->type_bit)
      csv_put_text(writer, "type", gemmlab_type_name((gemmlab_type)__builtin_ctz(shape->type_bit)));
    csv_put_integer(writer, "m", shape->m);
    csv_put_integer(writer, "n", shape->n);
    csv_put_integer(writer, "k", shape->k);
    csv_put_text(writer, "trans", shape_trans(shape));
    put_features(writer, shape->features, shape->type_bit);
    csv_put_integer(writer, "calls", shape->calls);
    if (!csv_end_row(writer))
      break;
  }
  return csv_finish(writer);
}
