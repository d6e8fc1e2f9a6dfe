/* The rows of saved products, steps and reductions in one form, and the figures that compare them. */
#pragma once

#include "bench/report/files.h"
#include "harness/base/complain.h"

enum { NAME_BYTES = 160 };

typedef struct report_row {
  const report_file *file;
  size_t index; /* in the file */
  saved_row saved;
  char group[NAME_BYTES]; /* the type, the layers, or the operation and its type */
  char label[NAME_BYTES]; /* the shape, the batch or the length */
  double ratio;           /* NAN unless the status is ok */

  bool repeated;            /* the run has this row already, so it counts only within its own file */
  bool winner, file_winner; /* of its case: in the run, and in its file */
  double gain;              /* over the fastest of the case's earlier rows in the file */
  double vs_first;          /* over the same row of the first run */
} report_row;

typedef struct report_rows {
  report_row *items;
  size_t count;
} report_rows;

/* Complains on a bad cell. Call free_report_rows either way. */
bool read_report_rows(const report_files *saved, report_rows *rows);
void free_report_rows(report_rows *rows);

/* Sets `repeated`, the winners, `gain` and `vs_first`. */
void compare_report_rows(report_rows *rows);

/* Writes sources.csv, rows.csv and epochs.csv into `folder`, for the scripts in plots/. */
exit_status write_clean_files(const report_files *saved, const char *folder);
