#include "harness/csv/csv_writer.h"

#include "harness/base/complain.h"
#include "harness/base/output_file.h"
#include "harness/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct cell {
  const char *column;
  char *text;
  bool is_number;
} cell;

struct csv_writer {
  output_file file;
  char *column_names;
  cell *cells;
  size_t cell_count;
  bool has_failed;
};

csv_writer *csv_create(const char *path, const char *header) {
  csv_writer *writer = must_have(calloc(1, sizeof *writer));
  writer->column_names = must_have(strdup(header));
  for (char *rest = writer->column_names; rest;) {
    const char *column = strsep(&rest, ",");
    writer->cells = with_room(writer->cells, writer->cell_count, sizeof *writer->cells);
    writer->cells[writer->cell_count++] = (cell){.column = column, .text = must_have(strdup(column))};
  }
  if (output_open(&writer->file, path) && csv_end_row(writer))
    return writer;
  csv_abandon(writer);
  return NULL;
}

/* Takes `text` over. */
static void put(csv_writer *writer, const char *column, char *text, bool is_number) {
  for (cell *cell = writer->cells; cell < writer->cells + writer->cell_count; cell++)
    if (strcmp(cell->column, column) == 0) {
      free(cell->text);
      cell->text = text;
      cell->is_number = is_number;
      return;
    }
  complain("internal error: the CSV has no column '%s'", column);
  abort();
}

void csv_put_text(csv_writer *writer, const char *column, const char *text) {
  put(writer, column, text ? must_have(strdup(text)) : NULL, false);
}

void csv_put_integer(csv_writer *writer, const char *column, int64_t value) {
  put(writer, column, formatted("%" PRId64, value), true);
}

void csv_put_real(csv_writer *writer, const char *column, double value) {
  put(writer, column, isfinite(value) ? formatted("%.6g", value) : NULL, true);
}

bool csv_end_row(csv_writer *writer) {
  char *row;
  size_t length;
  FILE *stream = must_have(open_memstream(&row, &length));
  for (size_t i = 0; i < writer->cell_count; i++) {
    cell *cell = &writer->cells[i];
    if (cell->text && cell->is_number)
      fputs(cell->text, stream);
    else if (cell->text)
      write_text(stream, TEXT_CSV, cell->text);
    fputc(i + 1 < writer->cell_count ? ',' : '\n', stream);
    free(cell->text);
    cell->text = NULL;
  }
  fclose(stream);
  writer->has_failed = writer->has_failed || !output_append(&writer->file, row, length);
  free(row);
  return !writer->has_failed;
}

bool csv_finish(csv_writer *writer) {
  const bool whole = !writer->has_failed && output_commit(&writer->file);
  csv_abandon(writer);
  return whole;
}

void csv_abandon(csv_writer *writer) {
  if (!writer)
    return;
  output_abandon(&writer->file);
  for (size_t i = 0; i < writer->cell_count; i++)
    free(writer->cells[i].text);
  free(writer->cells);
  free(writer->column_names);
  free(writer);
}
