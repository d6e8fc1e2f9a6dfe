/* The CSV files that the scripts in plots/ read: one dialect, fixed columns, every derived figure included.
 * plots/results.py describes the columns. */
#pragma once

#include "bench/report/files.h"
#include "harness/base/complain.h"

/* Writes sources.csv, rows.csv, epochs.csv and means.csv into `folder`. */
exit_status write_clean_files(const report_files *saved, const char *folder);
