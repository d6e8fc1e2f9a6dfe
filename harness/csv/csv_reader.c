#include "harness/csv/csv_reader.h"

#include "harness/base/complain.h"
#include "harness/base/text.h"
#include "harness/base/written_number.h"
#include "harness/csv/csv_record.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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

/* ---- The file ---- */

static char *read_stream(FILE *stream, size_t *size) {
  char *text, block[1 << 16];
  FILE *copy = must_have(open_memstream(&text, size));
  for (size_t total = 0, count; total <= CSV_MAX_BYTES && (count = fread(block, 1, sizeof block, stream));)
    total += fwrite(block, 1, count, copy);
  fclose(copy);
  return must_have(text);
}

static char *read_text(const char *path) {
  FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
  struct stat file;
  if (!stream || fstat(fileno(stream), &file) != 0) {
    complain("cannot read %s: %s", path, strerror(errno));
    return NULL;
  }
  size_t size = (size_t)file.st_size;
  char *text = size <= CSV_MAX_BYTES ? read_stream(stream, &size) : NULL;
  bool is_text = false;
  if (ferror(stream))
    complain("cannot read %s: %s", path, strerror(errno));
  else if (!text || size > CSV_MAX_BYTES)
    complain("%s is larger than the limit of %d MiB", path, CSV_MAX_BYTES >> 20);
  else if (strlen(text) != size)
    complain("%s is not UTF-8 text (it may be UTF-16, or a workbook): save it as CSV UTF-8", path);
  else if (!text[strspn(text, " \t\r\n")])
    complain("%s is empty", path);
  else
    is_text = true;
  if (stream != stdin)
    fclose(stream);
  if (!is_text)
    free(text);
  return is_text ? text : NULL;
}

/* ---- The header ---- */

static bool same_name(const char *left, const char *right) {
  for (;; left++, right++) {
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

static bool read_table(csv_table *table, const char *text, const char *required) {
  csv_cursor cursor = {text, 1};
  header_match match = {0};
  char *end = find_header(table, &cursor, ",;\t|", required, &match);
  if (!end) /* Spaces come last, since a title may name the columns in passing. */
    end = find_header(table, &cursor, " ", required, &match);
  if (!end && match.found > 0)
    return complain("%s:%zu: no column '%s'; the header needs %s", table->path, match.line, match.missing,
                    required);
  if (!end)
    return complain("%s: no header with the columns %s in its first %d lines", table->path, required,
                    HEADER_WITHIN_LINES);
  if (!check_header(table))
    return false;
  while (*cursor.at) {
    if (is_comment(cursor.at, match.starts_with_required)) {
      csv_skip_line(&cursor);
      continue;
    }
    csv_record row;
    if (!(end = csv_take_record(&cursor, table->separator, end, &row)))
      return complain("%s:%zu: a quote is never closed", table->path, row.line);
    if (row.filled > 0 && !repeats_header(table, &row) && !add_row(table, &row))
      return false;
  }
  return true;
}

csv_table *csv_read(const char *path, const char *required) {
  char *text = read_text(path);
  if (!text)
    return NULL;
  csv_table *table = must_have(calloc(1, sizeof *table));
  table->path = must_have(strdup(path));
  table->cells = must_have(malloc(strlen(text) + 1));
  const bool is_read = read_table(table, text, required);
  free(text);
  if (!is_read)
    csv_free(table);
  return is_read ? table : NULL;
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

const char *csv_column_name(const csv_table *table, int column) {
  return csv_record_cell(&table->header, (size_t)column);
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
