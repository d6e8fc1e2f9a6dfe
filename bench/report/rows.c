#include "bench/report/rows.h"

#include "harness/complain.h"
#include "harness/result.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { NEWEST_FORMAT = 1 };

static bool reject(const report_row *row, const char *column, const char *why) {
  return csv_reject(row->file->table, row->index, csv_column(row->file->table, column), why);
}

static const char *text_of(const report_row *row, const char *column) {
  return saved_text(row->file, row->index, column);
}

static bool read_count(const report_row *row, const char *column, int64_t *count) {
  const csv_table *table = row->file->table;
  return csv_integer(table, row->index, csv_column(table, column), 0, INT64_MAX, count);
}

static bool read_shape(report_row *row) {
  int64_t m, n, k;
  if (!read_count(row, "m", &m) || !read_count(row, "n", &n) || !read_count(row, "k", &k))
    return false;
  const char *trans = text_of(row, "trans");
  char turned[4] = "";
  if (*trans && strcasecmp(trans, "NN") != 0)
    snprintf(turned, sizeof turned, " %c%c", toupper((unsigned char)trans[0]),
             toupper((unsigned char)trans[1]));
  if (m == n && n == k)
    snprintf(row->label, sizeof row->label, "%" PRId64 "%s", m, turned);
  else
    snprintf(row->label, sizeof row->label, "%" PRId64 "x%" PRId64 "x%" PRId64 "%s", m, n, k, turned);
  row->square = m == n && n == k && !*turned;
  row->size = fmax(1, cbrt((double)m * (double)n * (double)k));
  return true;
}

static bool read_case(report_row *row) {
  const saved_kind kind = row->file->kind;
  if (kind == SAVED_REDUCE)
    snprintf(row->group, sizeof row->group, "%s %s", text_of(row, "op"), text_of(row, "type"));
  else
    snprintf(row->group, sizeof row->group, "%s", text_of(row, kind == SAVED_STEP ? "layers" : "type"));
  for (char *letter = row->group; *letter; letter++)
    *letter = (char)tolower((unsigned char)*letter);
  if (kind == SAVED_GEMM)
    return read_shape(row);
  int64_t count;
  if (!read_count(row, kind == SAVED_STEP ? "batch" : "n", &count))
    return false;
  if (kind == SAVED_REDUCE && count > 1024 && (count & (count - 1)) == 0)
    snprintf(row->label, sizeof row->label, "2^%d", ilogb((double)count));
  else
    snprintf(row->label, sizeof row->label, "%" PRId64, count);
  row->size = fmax(1, (double)count);
  return true;
}

static bool read_words(report_row *row) {
  for (int status = ROW_OK; status <= ROW_TIMEOUT; status++)
    if (strcasecmp(text_of(row, "status"), row_status_name((row_status)status)) == 0)
      row->status = row_status_name((row_status)status);
  const char *cache = text_of(row, "cache");
  for (int mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (strcasecmp(*cache ? cache : "warm", cache_mode_name((cache_mode)mode)) == 0)
      row->cache = cache_mode_name((cache_mode)mode);
  row->kernel = text_of(row, "kernel");
  if (!*row->kernel)
    return reject(row, "kernel", "expected a name");
  if (!row->status)
    return reject(row, "status", "expected ok, skipped, wrong, crashed or timeout");
  return row->cache || reject(row, "cache", "expected warm or cold");
}

static bool read_row(report_row *row) {
  const saved_file *file = row->file;
  double format;
  if (!saved_number(file, row->index, "format", &format))
    return false;
  if (format > NEWEST_FORMAT)
    return reject(row, "format", "a newer gemmlab wrote this file");
  if (!read_words(row) || !read_case(row))
    return false;
  if (strcmp(row->status, row_status_name(ROW_OK)) != 0)
    return true;
  if (!saved_number(file, row->index, "time_us", &row->time_us))
    return false;
  if (!(row->time_us > 0))
    return reject(row, "time_us", "a row that is ok needs a time above 0");
  return saved_number(file, row->index, file->kind == SAVED_REDUCE ? "vs_cub" : "vs_cublas", &row->ratio);
}

bool read_report_rows(const saved_results *saved, report_rows *rows) {
  *rows = (report_rows){0};
  for (const saved_file *file = saved->files; file < saved->files + saved->file_count; file++)
    for (size_t index = 0; file->kind != SAVED_TRAIN && index < csv_row_count(file->table); index++) {
      report_row row = {
          .file = file, .index = index, .time_us = NAN, .ratio = NAN, .gain = NAN, .vs_first = NAN};
      if (!read_row(&row))
        return false;
      rows->items = with_room(rows->items, rows->count, sizeof row);
      rows->items[rows->count++] = row;
    }
  return true;
}
