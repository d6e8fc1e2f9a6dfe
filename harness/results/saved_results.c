#include "harness/results/saved_results.h"

#include "harness/base/complain.h"
#include "harness/base/text.h"
#include "harness/base/written_number.h"
#include "harness/csv/csv_reader.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_FORMAT = 2 };

/* ---- One row ---- */

typedef struct source_row {
  const csv_table *table;
  size_t index;
} source_row;

static const char *text_of(source_row from, const char *column) {
  return csv_text(from.table, from.index, csv_column(from.table, column));
}

static char *lower_case_of(source_row from, const char *column) {
  char *text = must_have(strdup(text_of(from, column)));
  for (char *at = text; *at; at++)
    *at = (char)tolower((unsigned char)*at);
  return text;
}

static bool reject(source_row from, const char *column, const char *why) {
  return csv_reject(from.table, from.index, csv_column(from.table, column), why);
}

static bool read_count(source_row from, const char *column, int64_t *count) {
  return csv_integer(from.table, from.index, csv_column(from.table, column), 1, INT64_MAX, count);
}

static int integer_or_zero(source_row from, const char *column) {
  return (int)fmin(read_written_number(text_of(from, column)).value, 1e6);
}

static bool read_time(source_row from, const char *column, double *time_us) {
  return csv_real(from.table, from.index, csv_column(from.table, column), time_us) &&
         ((*time_us >= 1e-6 && *time_us <= 1e12) ||
          reject(from, column, "a time must be from 1e-6 to 1e12 microseconds"));
}

static bool holds_default(source_row from, const key_column *key) {
  char *type = lower_case_of(from, "type");
  const char *text = text_of(from, key->name);
  const bool is_default = key->default_for && (!*text || strcasecmp(text, key->default_for(type)) == 0);
  free(type);
  return is_default;
}

static bool read_shape(source_row from, saved_row *row, char **value) {
  shape shape;
  if (!shape_from_row(from.table, from.index, &shape))
    return false;
  row->size =
      cbrt(fmax(1, (double)shape.features.batch) * (double)shape.m * (double)shape.n * (double)shape.k);
  row->is_square = shape.m == shape.n && shape.n == shape.k && !shape.trans_a && !shape.trans_b;
  *value = formatted("%s", shape_as_size(&shape).text);
  return true;
}

static bool read_key(source_row from, const key_column *key, saved_row *row, char **value) {
  int64_t count;
  if (holds_default(from, key))
    return true;
  if (key->form == KEY_SHAPE)
    return read_shape(from, row, value);
  if (key->form < KEY_SHAPE) {
    *value = lower_case_of(from, key->name);
    return true;
  }
  if (!read_count(from, key->name, &count))
    return false;
  *value = formatted("%" PRId64, count);
  if (!key->default_for)
    row->size = (double)count;
  else if (strcmp(*value, key->default_for("")) != 0)
    row->is_square = false;
  else { /* the default, written as a spreadsheet may: 1.0 */
    free(*value);
    *value = NULL;
  }
  return true;
}

static bool read_status_and_times(source_row from, saved_row *row) {
  for (row->status = ROW_OK; strcasecmp(text_of(from, "status"), row_status_name(row->status)) != 0;
       row->status++)
    if (row->status == ROW_TIMEOUT)
      return reject(from, "status", "expected ok, skipped, wrong, crashed or timeout");
  if (row->status != ROW_OK)
    return true;
  if (!read_time(from, "time_us", &row->time_us))
    return false;
  row->low_us = row->high_us = row->slowest_us = row->time_us;
  row->copies = 1;
  row->was_disturbed =
      integer_or_zero(from, "throttled") > 0 &&
      clock_is_too_low(integer_or_zero(from, "clock_mhz"), integer_or_zero(from, "rated_mhz"));
  return (!*text_of(from, "time_lo_us") || read_time(from, "time_lo_us", &row->low_us)) &&
         (!*text_of(from, "time_hi_us") || read_time(from, "time_hi_us", &row->high_us));
}

static char *name_with_kernel(const saved_row *row, const char *kernel) {
  char *name;
  size_t length;
  FILE *stream = must_have(open_memstream(&name, &length));
  fputs(kernel, stream);
  for (size_t i = 0; row->kind->keys[i].name; i++)
    if (row->keys[i])
      fprintf(stream, " %s%s", row->kind->keys[i].prefix, row->keys[i]);
  fprintf(stream, " %s", row->cache);
  fclose(stream);
  return name;
}

static bool read_row(source_row from, saved_row *row) {
  int64_t format = NEWEST_FORMAT;
  if (!csv_row_is_whole(from.table, from.index))
    return reject(from, "kernel", "the row has fewer cells than the header; was the file cut short?");
  if (!*text_of(from, "status")) /* before the format, which a row of totals adds up */
    return reject(from, "status", "this row is no measurement; remove it");
  if (*text_of(from, "format") && !read_count(from, "format", &format))
    return false;
  if (format > NEWEST_FORMAT)
    return reject(from, "format", "a newer gemmlab wrote this file");
  row->kernel = must_have(strdup(text_of(from, "kernel")));
  row->cache = lower_case_of(from, "cache");
  row->device = must_have(strdup(text_of(from, "device")));
  row->note = must_have(strdup(text_of(from, "note")));
  for (size_t i = 0; row->kind->keys[i].name; i++)
    if (!read_key(from, &row->kind->keys[i], row, &row->keys[i]))
      return false;
  if (!read_status_and_times(from, row))
    return false;
  row->name = name_with_kernel(row, row->kernel);
  return true;
}

void saved_row_free(saved_row *row) {
  char *texts[] = {row->name, row->kernel, row->cache, row->device, row->note};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    free(texts[i]);
  for (size_t i = 0; i < MOST_KEYS; i++)
    free(row->keys[i]);
  *row = (saved_row){0};
}

bool saved_row_read(const csv_table *table, size_t index, const result_kind *kind, saved_row *row) {
  *row = (saved_row){.kind = kind, .time_us = NAN};
  if (read_row((source_row){table, index}, row))
    return true;
  saved_row_free(row);
  return false;
}

static void write_option(FILE *stream, const char *option, const char *value) {
  if (!*value)
    return;
  fprintf(stream, " %s ", option);
  write_text(stream, TEXT_SHELL, value);
}

bool row_can_be_selected(const saved_row *row) {
  for (size_t i = 0; row->kind->keys[i].name; i++) {
    const key_column *key = &row->kind->keys[i];
    if (row->keys[i] && (!key->option || (key->form == KEY_WORD && strchr(row->keys[i], ':'))))
      return false;
  }
  return true;
}

void write_row_selection(FILE *stream, const saved_row *row) {
  write_option(stream, "--kernels", row->kernel);
  for (size_t i = 0; row->kind->keys[i].name; i++) {
    if (!row->keys[i])
      continue;
    char *value = must_have(strdup(row->keys[i]));
    for (char *dash = value; row->kind->keys[i].form == KEY_LAYERS && (dash = strchr(dash, '-'));)
      *dash = ',';
    write_option(stream, row->kind->keys[i].option, value);
    free(value);
  }
  write_option(stream, "--cache", row->cache);
}

/* ---- Files ---- */

static bool find_kind(const csv_table *table, const char *path, const result_kind **kind) {
  for (*kind = RESULT_KINDS; *kind < RESULT_KINDS + RESULT_KIND_COUNT; ++*kind) {
    bool has_all = true;
    for (int i = 0; i < 3 && (*kind)->marks[i]; i++)
      has_all &= csv_column(table, (*kind)->marks[i]) != CSV_NO_COLUMN;
    if (has_all)
      return true;
  }
  return complain(
      "%s holds no results of run, step or reduce: it needs the columns m,n,k or layers,batch or op,n", path);
}

csv_table *read_results_table(const char *path, const result_kind **kind) {
  csv_table *table = csv_read(path, "kernel,status,time_us");
  if (table && find_kind(table, path, kind))
    return table;
  csv_free(table);
  return NULL;
}

static void assume_inputs(saved_row *row, const char *inputs) {
  for (size_t i = 0; row->kind->keys[i].name; i++) {
    const key_column *key = &row->kind->keys[i];
    if (key->option && strcmp(key->name, "inputs") == 0 && strcmp(inputs, key->default_for("")) != 0)
      row->keys[i] = formatted("%s", inputs);
  }
  free(row->name);
  row->name = name_with_kernel(row, row->kernel);
}

static bool add_file(saved_results *results, const char *path) {
  if (results->before_reading)
    results->before_reading(path);
  const result_kind *kind = NULL;
  csv_table *table = read_results_table(path, &kind);
  bool is_read = table;
  for (size_t i = 0; is_read && i < csv_row_count(table); i++) {
    results->rows = with_room(results->rows, results->count, sizeof *results->rows);
    is_read = saved_row_read(table, i, kind, &results->rows[results->count]);
    if (is_read && results->assumed_inputs && csv_column(table, "inputs") == CSV_NO_COLUMN)
      assume_inputs(&results->rows[results->count], results->assumed_inputs);
    results->count += is_read;
  }
  csv_free(table);
  return is_read;
}

static int is_results_file(const struct dirent *entry) {
  return fnmatch("@(gemm|ordinary|step|reduce)*.csv", entry->d_name, FNM_EXTMATCH) == 0;
}

static bool add_path(saved_results *results, const char *path) {
  struct dirent **entries;
  const int count = scandir(path, &entries, is_results_file, alphasort);
  if (count < 0)
    return add_file(results, path);
  bool is_read = count > 0 || complain("%s has no gemm*.csv, ordinary*.csv, step*.csv or reduce*.csv", path);
  for (int i = 0; i < count; i++) {
    char *file = formatted("%s/%s", path, entries[i]->d_name);
    is_read = is_read && add_file(results, file);
    free(file);
    free(entries[i]);
  }
  free(entries);
  return is_read;
}

static int by_name(const void *left, const void *right) {
  return strcmp(((const saved_row *)left)->name, ((const saved_row *)right)->name);
}

static bool is_preferred_to(const saved_row *row, const saved_row *other) {
  if (row->status == ROW_OK && other->status == ROW_OK)
    return row->time_us < other->time_us;
  return row->status > ROW_SKIPPED || (row->status == ROW_OK && other->status == ROW_SKIPPED);
}

/* Leaves one of the two in `kept`, and frees the other. */
static void merge_copy(saved_row *kept, saved_row *copy) {
  const size_t copies = kept->copies + copy->copies;
  const double slowest_us = fmax(kept->slowest_us, copy->slowest_us);
  if (is_preferred_to(copy, kept)) {
    saved_row_free(kept);
    *kept = *copy;
  } else {
    saved_row_free(copy);
  }
  kept->copies = copies;
  kept->slowest_us = slowest_us;
}

bool saved_results_add(saved_results *results, const char *path) {
  if (!add_path(results, path))
    return false;
  if (results->count == 0)
    return true;
  qsort(results->rows, results->count, sizeof *results->rows, by_name);
  saved_row *last = results->rows;
  for (saved_row *row = last + 1; row < results->rows + results->count; row++)
    if (by_name(row, last) != 0)
      *++last = *row;
    else
      merge_copy(last, row);
  results->count = (size_t)(last + 1 - results->rows);
  return true;
}

void saved_results_free(saved_results *results) {
  for (size_t i = 0; i < results->count; i++)
    saved_row_free(&results->rows[i]);
  free(results->rows);
  *results = (saved_results){0};
}

const saved_row *saved_results_find(const saved_results *results, const char *name) {
  const saved_row key = {.name = (char *)name};
  return results->count ? bsearch(&key, results->rows, results->count, sizeof key, by_name) : NULL;
}

const saved_row *saved_results_beside(const saved_results *results, const saved_row *row,
                                      const char *kernel) {
  char *name = name_with_kernel(row, kernel);
  const saved_row *found = saved_results_find(results, name);
  free(name);
  return found;
}
