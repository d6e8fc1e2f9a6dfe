/* Saved results, gathered for the report. A run is one folder's files, or all the files named one by one. */
#pragma once

#include "harness/csv_reader.h"

typedef enum saved_kind { SAVED_GEMM, SAVED_STEP, SAVED_REDUCE, SAVED_TRAIN } saved_kind;

typedef struct saved_file {
  size_t run;
  char *name; /* without its folder and ".csv" */
  saved_kind kind;
  csv_table *table;
} saved_file;

typedef struct saved_results {
  char **runs; /* their labels */
  size_t run_count;
  saved_file *files; /* in a folder, those that `make bench` writes come first */
  size_t file_count;
} saved_results;

/* `paths` are folders and files. Complains on failure. Call saved_free either way. */
bool saved_read(saved_results *saved, char *const paths[], size_t count);
void saved_free(saved_results *saved);

const char *saved_kind_name(saved_kind kind);

static inline const char *saved_text(const saved_file *file, size_t row, const char *column) {
  return csv_text(file->table, row, csv_column(file->table, column));
}

/* NAN for an empty or missing cell. Complains on anything else that is no number. */
bool saved_number(const saved_file *file, size_t row, const char *column, double *value);
