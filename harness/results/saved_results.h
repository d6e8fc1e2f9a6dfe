/* Rows read back from the CSV files of run, step and reduce. Failures are reported through complain. */
#pragma once

#include "harness/measure/result.h"
#include "harness/results/result_kind.h"
#include "harness/workload/shapes.h"

#include <stdio.h>

typedef struct saved_row {
  const result_kind *kind;
  char *name; /* the whole key, as in "best f32 64x32x128:NT warm" */
  char *kernel, *cache;
  char *keys[MOST_KEYS]; /* the values of the kind's key columns; NULL for a default */
  double size;           /* the side of a cube of as much work, the batch or the length */
  bool is_square;
  row_status status;
  double time_us, low_us, high_us; /* time_us is NAN unless the status is ok */
  char *device, *note;
  bool was_disturbed; /* the card's clock was far below its usual one */
  size_t copies;      /* how many rows with a time had this key; see saved_results_add */
  double slowest_us;  /* of those */
} saved_row;

/* Reads a results file, and tells which command wrote it. NULL on failure. */
csv_table *read_results_table(const char *path, const result_kind **kind);

/* On failure the row is left empty. */
bool saved_row_read(const csv_table *table, size_t index, const result_kind *kind, saved_row *row);
void saved_row_free(saved_row *row);

/* Start from {0}. The rows are sorted by name. */
typedef struct saved_results {
  saved_row *rows;
  size_t count;
  void (*before_reading)(const char *path); /* optional: sees each file, also those in a folder */
  const char
      *assumed_inputs; /* optional: of products in files that have no such column, in place of uniform */
} saved_results;

/* Adds a file's rows, or those of the gemm*.csv, ordinary*.csv, step*.csv and reduce*.csv in a folder. Of
 * rows with the same key one is kept: a faulty one, else the fastest. */
bool saved_results_add(saved_results *results, const char *path);

void saved_results_free(saved_results *results);

/* NULL if there is no such row. */
const saved_row *saved_results_find(const saved_results *results, const char *name);

/* The row of `kernel` in the same case as `row`, or NULL. */
const saved_row *saved_results_beside(const saved_results *results, const saved_row *row, const char *kernel);

/* Whether options alone select this row. They do not for inputs from a data set, such as mnist:5. */
bool row_can_be_selected(const saved_row *row);

/* Writes the options that select this row, each after a space, quoted for a shell. */
void write_row_selection(FILE *stream, const saved_row *row);
