/* Reads CSV as people save it: with a BOM, any line ending, quotes, commas, semicolons, tabs or bars between
 * cells, blank rows, '#' comments and a title above the header. Cells are trimmed. Failures are reported
 * through complain, with the file and the line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CSV_MAX_BYTES (256 << 20)
#define CSV_MAX_ROWS 1000000
#define CSV_MAX_COLUMNS 256
#define CSV_NO_COLUMN (-1)

typedef struct csv_table csv_table;

/* The header is the first row that has every column of `required`, a list joined by commas. `path` may be
 * "-". NULL on failure. A table may have no rows. */
csv_table *csv_read(const char *path, const char *required);
void csv_free(csv_table *table);

/* As csv_read, of `size` bytes that a NUL follows. */
csv_table *csv_parse(const char *path, const char *text, size_t size, const char *required);

/* Whether csv_parse would find a header in a text that starts so. It does not complain. */
bool csv_has_header(const char *text, const char *required);

size_t csv_row_count(const csv_table *table);
int csv_column_count(const csv_table *table);
const char *csv_column_name(const csv_table *table, int column); /* as written */

/* Whether the row has a cell for every column. The last row of a file that was cut short has not. */
bool csv_row_is_whole(const csv_table *table, size_t row);

/* Names match whatever their letter case, spaces, '_' and '-'. CSV_NO_COLUMN if there is none. */
int csv_column(const csv_table *table, const char *name);

/* "" for CSV_NO_COLUMN. Valid until csv_free. */
const char *csv_text(const csv_table *table, size_t row, int column);

/* These fail on an empty cell, and on a number that could be read two ways. */
bool csv_integer(const csv_table *table, size_t row, int column, int64_t least, int64_t most, int64_t *value);
bool csv_real(const csv_table *table, size_t row, int column, double *value);

/* Complains "FILE:LINE: COLUMN is 'TEXT': why", and returns false. */
bool csv_reject(const csv_table *table, size_t row, int column, const char *why);
