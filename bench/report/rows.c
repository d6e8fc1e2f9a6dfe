#include "bench/report/rows.h"

#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

static void name_product(report_row *row) {
  shape shape;
  shape_from_row(row->file->table, row->index, &shape);
  snprintf(row->group, sizeof row->group, "%s", row->saved.type);
  snprintf(row->label, sizeof row->label, "%s", row->saved.size);
  row->square = shape.m == shape.n && shape.n == shape.k && !shape.trans_a && !shape.trans_b;
  row->size = cbrt((double)shape.m * (double)shape.n * (double)shape.k);
}

static void name_step(report_row *row) {
  snprintf(row->group, sizeof row->group, "%s", row->saved.size);
  snprintf(row->label, sizeof row->label, "%s", row->saved.extra);
  row->size = strtod(row->label, NULL);
}

static void name_reduction(report_row *row) {
  const long long n = strtoll(row->saved.size, NULL, 10);
  snprintf(row->group, sizeof row->group, "%s %s", row->saved.extra, row->saved.type);
  row->size = (double)n;
  if (n > 1024 && (n & (n - 1)) == 0)
    snprintf(row->label, sizeof row->label, "2^%d", ilogb(row->size));
  else
    snprintf(row->label, sizeof row->label, "%lld", n);
}

static bool read_row(const report_file *file, size_t index, report_row *row) {
  static void (*const NAMERS[])(report_row *) = {
      [KIND_GEMM] = name_product, [KIND_STEP] = name_step, [KIND_REDUCE] = name_reduction};
  *row = (report_row){.file = file, .index = index, .time_us = NAN, .ratio = NAN};
  if (!saved_row_read(file->table, index, file->kind, &row->saved))
    return false;
  NAMERS[file->kind](row);
  if (row->saved.status != ROW_OK)
    return true;
  row->time_us = row->saved.time_us;
  return number_at(file, index, file->kind == KIND_REDUCE ? "vs_cub" : "vs_cublas", &row->ratio);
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
