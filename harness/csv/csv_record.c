#include "harness/csv/csv_record.h"

#include <string.h>

static bool ends_line(char character) { return character == '\0' || character == '\n' || character == '\r'; }

static bool counts_as_new_line(const char *at) { return *at == '\n' || (*at == '\r' && at[1] != '\n'); }

/* The length of the blank at `at`. A byte order mark is one: joining files leaves them in the middle. */
static size_t blank_at(const char *at) {
  if (*at == ' ' || *at == '\t')
    return 1;
  return strncmp(at, "\u00a0", 2) == 0 ? 2 : strncmp(at, "\ufeff", 3) == 0 ? 3 : 0;
}

void csv_skip_line(csv_cursor *cursor) {
  cursor->at += strcspn(cursor->at, "\r\n");
  cursor->at += *cursor->at == '\r';
  cursor->at += *cursor->at == '\n';
  cursor->line++;
}

static void skip_blanks(csv_cursor *cursor, char separator) {
  while (blank_at(cursor->at) && (separator == ' ' || *cursor->at != separator))
    cursor->at += blank_at(cursor->at);
}

static char *take_quoted(csv_cursor *cursor, char *out) {
  for (cursor->at++; *cursor->at; *out++ = *cursor->at++) {
    const bool is_quote = *cursor->at == '"';
    cursor->at += is_quote;
    if (is_quote && *cursor->at != '"')
      return out;
    cursor->line += counts_as_new_line(cursor->at);
  }
  return NULL;
}

static char *trim_cell(char *cell, char *end) {
  *end = '\0';
  const char *first = cell;
  while (blank_at(first))
    first += blank_at(first);
  size_t length = 0;
  for (const char *at = first; *at;) {
    const size_t blank = blank_at(at);
    at += blank ? blank : 1;
    if (!blank)
      length = (size_t)(at - first);
  }
  memmove(cell, first, length);
  cell[length] = '\0';
  return cell + length + 1;
}

static char *take_cell(csv_cursor *cursor, char separator, char *cell) {
  skip_blanks(cursor, separator);
  char *out = *cursor->at == '"' ? take_quoted(cursor, cell) : cell;
  if (!out)
    return NULL;
  while (!ends_line(*cursor->at) && *cursor->at != separator && !(separator == ' ' && *cursor->at == '\t'))
    *out++ = *cursor->at++;
  return trim_cell(cell, out);
}

char *csv_take_record(csv_cursor *cursor, char separator, char *buffer, csv_record *record) {
  *record = (csv_record){.cells = buffer, .line = cursor->line};
  for (char *cell = buffer;; cursor->at++) {
    char *next = take_cell(cursor, separator, cell);
    if (!next)
      return NULL;
    record->count++;
    if (*cell)
      record->filled = record->count;
    cell = next;
    if (ends_line(*cursor->at)) {
      csv_skip_line(cursor);
      return next;
    }
  }
}

const char *csv_record_cell(const csv_record *record, size_t index) {
  if (index >= record->filled)
    return "";
  const char *cell = record->cells;
  while (index-- > 0)
    cell += strlen(cell) + 1;
  return cell;
}
