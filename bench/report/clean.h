/* The CSV files that the scripts in plots/ read: one dialect, fixed columns, every derived figure included.
 * plots/results.py describes the columns. */
#pragma once

#include "bench/report/saved.h"
#include "harness/complain.h"

/* Writes sources.csv, rows.csv, epochs.csv and means.csv into `folder`. */
exit_status write_clean_files(const saved_results *saved, const char *folder);
