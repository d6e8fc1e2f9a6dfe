/* Splits CSV text into records, for csv_reader. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct csv_cursor {
  const char *at; /* in text that ends with a NUL */
  size_t line;
} csv_cursor;

typedef struct csv_record {
  char *cells; /* one string after another, unquoted and trimmed */
  size_t line;
  size_t count, filled; /* the cells, and those up to the last that is not empty */
} csv_record;

/* Reads the record at the cursor into `buffer`, which has room for the rest of the text and a NUL. A space as
 * the separator means any run of blanks. Returns the end of what it wrote, or NULL for an unclosed quote. */
char *csv_take_record(csv_cursor *cursor, char separator, char *buffer, csv_record *record);

void csv_skip_line(csv_cursor *cursor);

/* "" past the record's last cell. */
const char *csv_record_cell(const csv_record *record, size_t index);
