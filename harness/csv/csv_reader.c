#include "harness/csv/csv_reader.h"

#include "harness/base/complain.h"
#include "harness/base/input_file.h"
#include "harness/base/text.h"
#include "harness/base/written_number.h"
#include "harness/csv/csv_record.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HEADER_WITHIN_LINES = 200, HEADER_WITHIN_BYTES = 1 << 16 };
enum { POINT_SEEN = 1, COMMA_SEEN = 2 };

struct csv_table {
  char *path;
  char *cells; /* of every record */
  char separator;
  csv_record header, *rows;
  size_t row_count;
  /* The decimal marks in numbers that can be read only one way. They settle the others. */
  unsigned char marks_in_column[CSV_MAX_COLUMNS], marks_in_file;
};

/* ---- The header ---- */

/* hipblaslt-bench numbers each header that it prints, as in "[0]:transA". */
static const char *after_index(const char *name) {
  const char *end = name + (*name == '[' ? 1 + strspn(name + 1, "0123456789") : 0);
  return end > name + 1 && *end == ']' && end[1] ? end + 1 + (end[1] == ':') : name;
}

static bool same_name(const char *left, const char *right) {
  for (left = after_index(left), right = after_index(right);; left++, right++) {
    left += strspn(left, " _-#");
    right += strspn(right, " _-#");
    if (tolower((unsigned char)*left) != tolower((unsigned char)*right))
      return false;
    if (!*left)
      return true;
  }
}

static int find_name(const csv_record *record, const char *name) {
  const char *cell = record->cells;
  for (size_t i = 0; i < record->filled; i++, cell += strlen(cell) + 1)
    if (same_name(cell, name))
      return (int)i;
  return CSV_NO_COLUMN;
}

typedef struct header_match {
  int found;
  bool starts_with_required;
  int rightmost; /* of the required columns */
  char missing[64];
  size_t line;
} header_match;

static header_match match_header(const csv_record *record, const char *required) {
  header_match match = {.line = record->line};
  char *names = must_have(strdup(required));
  for (char *rest = names; rest;) {
    const char *name = strsep(&rest, ",");
    const int column = find_name(record, name);
    match.found += column != CSV_NO_COLUMN;
    match.rightmost = column > match.rightmost ? column : match.rightmost;
    match.starts_with_required |= column == 0;
    if (column == CSV_NO_COLUMN && !*match.missing)
      snprintf(match.missing, sizeof match.missing, "%s", name);
  }
  free(names);
  return match;
}

/* Tries each of `separators` on each of the first lines. Leaves the header at the start of the table's cells
 * and the cursor below it, and returns the header's end; or NULL. `best` is the nearest that any line came.
 */
static char *find_header(csv_table *table, csv_cursor *cursor, const char *separators, const char *required,
                         header_match *best) {
  for (csv_cursor line = *cursor; *line.at && line.line <= HEADER_WITHIN_LINES; csv_skip_line(&line))
    for (const char *separator = separators; *separator; separator++) {
      csv_cursor below = line;
      char *end = csv_take_record(&below, *separator, table->cells, &table->header);
      if (below.at - cursor->at > HEADER_WITHIN_BYTES && end)
        return NULL;
      const header_match match = end ? match_header(&table->header, required) : (header_match){0};
      if (match.found > best->found)
        *best = match;
      if (end && !*match.missing) {
        table->separator = *separator;
        *cursor = below;
        return end;
      }
    }
  return NULL;
}

static char *find_any_header(csv_table *table, csv_cursor *cursor, const char *required, header_match *best) {
  char *end = find_header(table, cursor, ",;\t|", required, best);
  /* Spaces come last, since a title may name the columns in passing. */
  return end ? end : find_header(table, cursor, " ", required, best);
}

bool csv_has_header(const char *text, const char *required) {
  csv_table table = {.cells = must_have(malloc(strlen(text) + 1))};
  const bool is_found = find_any_header(&table, &(csv_cursor){text, 1}, required, &(header_match){0});
  free(table.cells);
  return is_found;
}

static bool check_header(const csv_table *table) {
  const csv_record *header = &table->header;
  if (header->filled > CSV_MAX_COLUMNS)
    return complain("%s:%zu: more than the limit of %d columns", table->path, header->line, CSV_MAX_COLUMNS);
  for (int i = 0; i < (int)header->filled; i++) {
    const char *name = csv_column_name(table, i);
    if (!same_name(name, "") && find_name(header, name) != i)
      return complain("%s:%zu: two columns are named '%.60s'", table->path, header->line, name);
  }
  return true;
}

/* ---- The rows ---- */

static bool repeats_header(const csv_table *table, const csv_record *record) {
  if (record->filled != table->header.filled)
    return false;
  for (size_t i = 0; i < record->filled; i++)
    if (!same_name(csv_record_cell(record, i), csv_record_cell(&table->header, i)))
      return false;
  return true;
}

static unsigned char mark_bit(char mark) { return mark == '.' ? POINT_SEEN : mark == ',' ? COMMA_SEEN : 0; }

static void note_decimal_marks(csv_table *table, const csv_record *row) {
  const char *cell = row->cells;
  for (size_t i = 0; i < row->filled; i++, cell += strlen(cell) + 1) {
    if (!strpbrk(cell, ".,"))
      continue;
    const written_number number = read_written_number(cell);
    if (!number.is_ambiguous)
      table->marks_in_column[i] |= mark_bit(number.decimal_mark);
    table->marks_in_file |= table->marks_in_column[i];
  }
}

static bool add_row(csv_table *table, const csv_record *row) {
  if (row->filled > table->header.count || row->filled > CSV_MAX_COLUMNS)
    return complain(
        "%s:%zu: %zu cells under a header of %zu; a number or a name with '%c' in it needs quotes",
        table->path, row->line, row->filled, table->header.count, table->separator);
  if (table->row_count == CSV_MAX_ROWS)
    return complain("%s has more than the limit of %d rows", table->path, CSV_MAX_ROWS);
  note_decimal_marks(table, row);
  table->rows = with_room(table->rows, table->row_count, sizeof *table->rows);
  table->rows[table->row_count++] = *row;
  return true;
}

/* Where the first column may be a label, "#1" is one. */
static bool is_comment(const char *line, bool starts_with_required) {
  line += strspn(line, " ");
  return *line == '#' && (starts_with_required || !isdigit((unsigned char)line[1]));
}

/* Such a comment may be a row that was put aside, or one whose first cell starts with '#'. */
static bool looks_like_row(const csv_table *table, const char *comment, int number_column) {
  char *line = must_have(strndup(comment, strcspn(comment, "\r\n"))), *cells = must_have(strdup(line));
  csv_record row;
  const bool has_number = csv_take_record(&(csv_cursor){line, 1}, table->separator, cells, &row) &&
                          read_written_number(csv_record_cell(&row, (size_t)number_column)).is_number;
  free(cells);
  free(line);
  return has_number;
}

static void note_doubtful_comments(const csv_table *table, csv_cursor first, size_t count) {
  char line[60];
  snprintf(line, sizeof line, "%.*s", (int)strcspn(first.at, "\r\n"), first.at);
  complain(
      "note: %s:%zu: '%s' is left out as a comment (%zu in all look like rows); a name that starts with '#' needs quotes",
      table->path, first.line, line, count);
}

static bool read_table(csv_table *table, const char *text, const char *required) {
  csv_cursor cursor = {text, 1};
  header_match match = {0};
  char *end = find_any_header(table, &cursor, required, &match);
  if (!end && match.found > 0)
    return complain("%s:%zu: no column '%s'; the header needs %s", table->path, match.line, match.missing,
                    required);
  if (!end)
    return complain("%s: no header with the columns %s in its first %d lines", table->path, required,
                    HEADER_WITHIN_LINES);
  if (!check_header(table))
    return false;
  size_t doubtful = 0;
  csv_cursor first_doubtful = {0};
  while (*cursor.at) {
    if (is_comment(cursor.at, match.starts_with_required)) {
      if (looks_like_row(table, cursor.at, match.rightmost) && doubtful++ == 0)
        first_doubtful = cursor;
      csv_skip_line(&cursor);
      continue;
    }
    csv_record row;
    if (!(end = csv_take_record(&cursor, table->separator, end, &row)))
      return complain("%s:%zu: a quote is never closed", table->path, row.line);
    if (row.filled > 0 && !repeats_header(table, &row) && !add_row(table, &row))
      return false;
  }
  if (doubtful > 0)
    note_doubtful_comments(table, first_doubtful, doubtful);
  return true;
}

static bool is_text(const char *path, const char *text, size_t size) {
  if (strlen(text) != size)
    return complain("%s is not UTF-8 text (it may be UTF-16, or a workbook): save it as CSV UTF-8", path);
  return text[strspn(text, " \t\r\n")] || complain("%s is empty", path);
}

csv_table *csv_parse(const char *path, const char *text, size_t size, const char *required) {
  if (!is_text(path, text, size))
    return NULL;
  csv_table *table = must_have(calloc(1, sizeof *table));
  table->path = must_have(strdup(path));
  table->cells = must_have(malloc(size + 1));
  if (read_table(table, text, required))
    return table;
  csv_free(table);
  return NULL;
}

csv_table *csv_read(const char *path, const char *required) {
  input_file input;
  if (!input_open(&input, path))
    return NULL;
  csv_table *table =
      input_fill_all(&input, CSV_MAX_BYTES) ? csv_parse(path, input.text, input.length, required) : NULL;
  input_close(&input);
  return table;
}

void csv_free(csv_table *table) {
  if (!table)
    return;
  free(table->path);
  free(table->cells);
  free(table->rows);
  free(table);
}

/* ---- The cells ---- */

size_t csv_row_count(const csv_table *table) { return table->row_count; }

int csv_column_count(const csv_table *table) { return (int)table->header.filled; }

const char *csv_column_name(const csv_table *table, int column) {
  return after_index(csv_record_cell(&table->header, (size_t)column));
}

bool csv_row_is_whole(const csv_table *table, size_t row) {
  return table->rows[row].count >= table->header.filled;
}

int csv_column(const csv_table *table, const char *name) { return find_name(&table->header, name); }

const char *csv_text(const csv_table *table, size_t row, int column) {
  const char *cell = column == CSV_NO_COLUMN ? "" : csv_record_cell(&table->rows[row], (size_t)column);
  return cell + (cell[0] == '\'' && needs_apostrophe(cell[1]));
}

bool csv_reject(const csv_table *table, size_t row, int column, const char *why) {
  return complain("%s:%zu: %.60s is '%.60s': %s", table->path, table->rows[row].line,
                  csv_column_name(table, column), csv_text(table, row, column), why);
}

static bool reject_ambiguous(const csv_table *table, size_t row, int column) {
  return csv_reject(
      table, row, column,
      "it could be read two ways, with decimals or with thousands; write it without a mark between "
      "thousands");
}

/* An unquoted 1,024 falls into two cells, and shifts the rest into columns that may be free to take them. */
static bool is_split_at_thousands(const csv_table *table, size_t row, int column) {
  const char *cell = csv_text(table, row, column);
  if (table->separator != ',' || column < 1 || cell[0] != '0' || strlen(cell) != 3)
    return false;
  char joined[16];
  snprintf(joined, sizeof joined, "%.8s,%s", csv_text(table, row, column - 1), cell);
  return read_written_number(joined).is_ambiguous;
}

bool csv_integer(const csv_table *table, size_t row, int column, int64_t least, int64_t most,
                 int64_t *value) {
  const written_number number = read_written_number(csv_text(table, row, column));
  if (number.is_ambiguous || is_split_at_thousands(table, row, column))
    return reject_ambiguous(table, row, column);
  if (!number.is_number || number.value != floorl(number.value) || number.value < least ||
      number.value > most) {
    char why[96];
    snprintf(why, sizeof why, "expected a whole number from %" PRId64 " to %" PRId64, least, most);
    return csv_reject(table, row, column, why);
  }
  *value = (int64_t)number.value;
  return true;
}

static bool is_decimal_mark(const csv_table *table, int column, char mark) {
  if (table->marks_in_column[column])
    return table->marks_in_column[column] == mark_bit(mark);
  return table->separator == ',' && mark == '.' ? table->marks_in_file != COMMA_SEEN
                                                : table->marks_in_file == mark_bit(mark);
}

bool csv_real(const csv_table *table, size_t row, int column, double *value) {
  const written_number number = read_written_number(csv_text(table, row, column));
  if (!number.is_number)
    return csv_reject(table, row, column, "expected a number");
  if (number.is_ambiguous && !is_decimal_mark(table, column, number.decimal_mark))
    return reject_ambiguous(table, row, column);
  *value = (double)number.value;
  return true;
}
