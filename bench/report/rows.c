#include "bench/report/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void add_key(report_row *row, const key_column *key, const char *value) {
  char *text = key->form < KEY_SHAPE ? row->group : row->label;
  const size_t used = strlen(text), room = NAME_BYTES - used;
  const double size = row->saved.size;
  if (key->form == KEY_LENGTH && size > 1024 && size == ldexp(1, ilogb(size)))
    snprintf(text + used, room, "2^%d", ilogb(size));
  else
    snprintf(text + used, room, "%s%s%s", used ? " " : "", key->default_for ? key->prefix : "", value);
}

static bool read_row(const report_file *file, size_t index, report_row *row) {
  *row = (report_row){.file = file, .index = index, .ratio = NAN};
  if (!saved_row_read(file->table, index, file->kind, &row->saved))
    return false;
  for (size_t i = 0; file->kind->keys[i].name; i++)
    if (row->saved.keys[i])
      add_key(row, &file->kind->keys[i], row->saved.keys[i]);
  return row->saved.status != ROW_OK || number_at(file, index, file->kind->metrics.ratio, &row->ratio);
}

bool read_report_rows(const report_files *saved, report_rows *rows) {
  *rows = (report_rows){0};
  for (const report_file *file = saved->files; file < saved->files + saved->file_count; file++)
    for (size_t index = 0; !file->has_epochs && index < csv_row_count(file->table); index++) {
      rows->items = with_room(rows->items, rows->count, sizeof *rows->items);
      if (!read_row(file, index, &rows->items[rows->count]))
        return false;
      rows->count++;
    }
  return true;
}

void free_report_rows(report_rows *rows) {
  for (size_t i = 0; i < rows->count; i++)
    saved_row_free(&rows->items[i].saved);
  free(rows->items);
}
