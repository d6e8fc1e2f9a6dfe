/* Writes results as CSV, by column name, through an output_file: rows reach PATH.partial as they end.
 *
 * Numbers have a decimal point, since the program never leaves the C locale. Text is quoted as RFC 4180 asks
 * and made valid UTF-8. Text that a spreadsheet would run as a formula (it starts with one of = + - @) or
 * that starts with an apostrophe gets an apostrophe in front, which csv_read takes off again. Failures are
 * reported through complain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct csv_writer csv_writer;

/* `header` is the column names, joined by commas. `path` may be "-". NULL on failure. */
csv_writer *csv_create(const char *path, const char *header);

/* These set a cell of the current row, in any order. A cell that is not set stays empty, as does NULL text
 * and a number that is not finite. `column` must be in the header. */
void csv_put_text(csv_writer *writer, const char *column, const char *text);
void csv_put_integer(csv_writer *writer, const char *column, int64_t value);
void csv_put_real(csv_writer *writer, const char *column, double value); /* six significant digits */

/* Writes the row out. On failure (a full disk, a closed pipe) the file keeps the whole rows before it. */
bool csv_end_row(csv_writer *writer);

/* Renames the file into place, unless a write has failed, and frees the writer. */
bool csv_finish(csv_writer *writer);

/* Frees the writer, keeping PATH.partial and the older file. NULL is allowed. */
void csv_abandon(csv_writer *writer);
