#include "harness/workload/csv_columns.h"

#include "harness/base/complain.h"
#include "harness/base/text.h"
#include "harness/base/written_number.h"
#include "harness/workload/type_names.h"

#include <stdlib.h>
#include <string.h>

/* ---- What a cell may hold ---- */

bool answer_from_text(const char *text, bool *answer) {
  static const char *const answers[][2] = {{"N", "T"},    {"N", "C"}, {"false", "true"},
                                           {"no", "yes"}, {"0", "1"}, {"0.0", "1.0"}};
  for (size_t i = 0; i < sizeof answers / sizeof *answers; i++)
    for (int each = 0; each < 2; each++)
      if (strcasecmp(text, answers[i][each]) == 0) {
        *answer = each;
        return true;
      }
  return false;
}

bool operand_from_text(const char *text, operand_cell *operand) {
  const char *colon = strchr(text, ':');
  if (!colon || colon == text)
    return false;
  snprintf(operand->type, sizeof operand->type, "%.*s", (int)(colon - text), text);
  const char *order = colon + 1;
  operand->is_column_major =
      !strcasecmp(order, "column") || !strcasecmp(order, "col") || !strcasecmp(order, "n");
  return operand->is_column_major || !strcasecmp(order, "row") || !strcasecmp(order, "t");
}

bool is_type_name(const char *text) {
  return type_from_name(text, &(gemmlab_type){0}) || lacking_type_name(text);
}

static bool is_answer(const char *text) { return answer_from_text(text, &(bool){0}); }
static bool is_operand(const char *text) { return operand_from_text(text, &(operand_cell){0}); }
static bool is_number(const char *text) { return read_written_number(text).is_number; }

/* ---- Finding columns ---- */

typedef struct search {
  const csv_table *table;
  bool is_used[CSV_MAX_COLUMNS];
} search;

static int use(search *search, int column) {
  if (column != CSV_NO_COLUMN)
    search->is_used[column] = true;
  return column;
}

static int named(search *search, const char *name) { return use(search, csv_column(search->table, name)); }

/* The first free column of `names` in which some cell `fits`. A column of such a name may be about something
 * else: `type` may be the kind of layer, and `B` a batch or an operand. */
static int fitting(search *search, const char *names, bool (*fits)(const char *text)) {
  char *copy = must_have(strdup(names));
  int found = CSV_NO_COLUMN;
  for (char *rest = copy; rest && found == CSV_NO_COLUMN;) {
    const int column = csv_column(search->table, strsep(&rest, ","));
    const bool is_free = column != CSV_NO_COLUMN && !search->is_used[column];
    for (size_t row = 0; is_free && found == CSV_NO_COLUMN && row < csv_row_count(search->table); row++)
      if (fits(csv_text(search->table, row, column)))
        found = column;
  }
  free(copy);
  return use(search, found);
}

static int named_or_fitting(search *search, const char *name, const char *others,
                            bool (*fits)(const char *)) {
  const int column = named(search, name);
  return column != CSV_NO_COLUMN ? column : fitting(search, others, fits);
}

static bool has_text(const csv_table *table, int column) {
  for (size_t row = 0; row < csv_row_count(table); row++)
    if (*csv_text(table, row, column))
      return true;
  return false;
}

static void find_types(search *search, csv_columns *columns, const char *path) {
  columns->a = fitting(search, "A", is_operand);
  columns->b = fitting(search, "B", is_operand);
  columns->c = fitting(search, "D,C", is_operand);
  columns->type = fitting(search, "a_type", is_type_name);
  columns->b_type = fitting(search, "b_type", is_type_name);
  /* d_type and dtype are one name here. Beside a_type it is the output's. */
  const bool names_operands = columns->type != CSV_NO_COLUMN;
  columns->out_type =
      named_or_fitting(search, "out_type", names_operands ? "d_type,c_type" : "out_dtype", is_type_name);
  if (!names_operands && columns->a == CSV_NO_COLUMN)
    columns->type = fitting(search, "type,dtype,data_type,precision", is_type_name);
  const int plain = csv_column(search->table, "type");
  if (plain != CSV_NO_COLUMN && !search->is_used[plain] && has_text(search->table, plain) &&
      columns->type == CSV_NO_COLUMN)
    complain("note: the column '%s' of %s names no element type, so it is ignored",
             csv_column_name(search->table, use(search, plain)), path);
}

static void note_ignored(const search *search, const char *path) {
  char *names;
  size_t length, count = 0;
  FILE *stream = must_have(open_memstream(&names, &length));
  for (int column = 0; column < csv_column_count(search->table); column++) {
    const char *name = csv_column_name(search->table, column);
    const bool is_empty_type =
        column == csv_column(search->table, "type") && !has_text(search->table, column);
    if (search->is_used[column] || is_empty_type || (!*name && !has_text(search->table, column)))
      continue;
    fputs(count++ ? ", " : "", stream);
    if (*name)
      write_text(stream, TEXT_PLAIN, name);
    else
      fprintf(stream, "number %d", column + 1);
  }
  fclose(stream);
  if (count > 0)
    complain("note: %s: ignored the column%s %s", path, count > 1 ? "s" : "", names);
  free(names);
}

csv_columns find_columns(const csv_table *table, const char *path) {
  search search = {.table = table};
  csv_columns columns = {.shape = shape_columns_of(table)};
  const shape_columns *own = &columns.shape;
  const int plain[] = {own->m, own->n, own->k, own->trans, own->groups, own->epilogue};
  for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
    use(&search, plain[i]);
  columns.name = named(&search, "name");
  columns.calls = named(&search, "calls");
  columns.shape.scaling = named(&search, "scaling");
  find_types(&search, &columns, path);
  columns.shape.batch = fitting(&search, "batch,batch_count,B", is_number);
  if (columns.shape.batch == CSV_NO_COLUMN && !has_text(table, csv_column(table, "batch")))
    named(&search, "batch");
  columns.trans_a =
      named_or_fitting(&search, "transA", "a_t,ta,transposeA,A transpose,a_trans,opA", is_answer);
  columns.trans_b =
      named_or_fitting(&search, "transB", "b_t,tb,transposeB,B transpose,b_trans,opB", is_answer);
  columns.is_hipblaslt = csv_column(table, "grouped_gemm") != CSV_NO_COLUMN;
  columns.compute_type = named(&search, "compute_type");
  columns.activation = named(&search, "activation_type");
  columns.bias = named(&search, "bias_vector");
  columns.may_be_from_blas = columns.is_hipblaslt || csv_column(table, "lda") != CSV_NO_COLUMN ||
                             columns.trans_a != csv_column(table, "transA");
  note_ignored(&search, path);
  return columns;
}
