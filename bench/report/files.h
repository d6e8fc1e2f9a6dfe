/* Saved results, gathered for the report. A run is one folder's files, or all the files named one by one. */
#pragma once

#include "harness/results/saved_results.h"

typedef struct report_file {
  size_t run;
  char *name; /* without its folder and ".csv" */
  bool has_epochs;
  const result_kind *kind; /* of its rows, unless they are epochs */
  csv_table *table;
} report_file;

typedef struct report_files {
  char **runs; /* their labels */
  size_t run_count;
  report_file *files; /* in a folder, those that `make bench` writes come first */
  size_t file_count;
} report_files;

/* `paths` are folders and files. Complains on failure. Call free_report_files either way. */
bool read_report_files(report_files *saved, char *const paths[], size_t count);
void free_report_files(report_files *saved);

static inline const char *text_at(const report_file *file, size_t row, const char *column) {
  return csv_text(file->table, row, csv_column(file->table, column));
}

/* NAN for an empty or missing cell. Complains on anything else that is no plausible number. */
bool number_at(const report_file *file, size_t row, const char *column, double *value);
