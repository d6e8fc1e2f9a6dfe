/* What compare and gate print and write: a table, Markdown, JUnit XML, JSON and CSV. */
#pragma once

#include "harness/base/output_file.h"
#include "harness/csv/csv_writer.h"
#include "harness/results/compare.h"

#include <getopt.h>

typedef enum report_file { REPORT_MARKDOWN, REPORT_JUNIT, REPORT_JSON, REPORT_FILE_COUNT } report_file;

/* The options that both commands take. A file's `val` is its report_file plus one. */
enum { OPTION_MIN_SLOWDOWN = REPORT_FILE_COUNT + 1, OPTION_ALLOW_OTHER_CARD };
#define JUDGING_OPTIONS                                                                                      \
  {"markdown", required_argument, NULL, REPORT_MARKDOWN + 1},                                                \
      {"junit", required_argument, NULL, REPORT_JUNIT + 1},                                                  \
      {"json", required_argument, NULL, REPORT_JSON + 1},                                                    \
      {"min-slowdown", required_argument, NULL, OPTION_MIN_SLOWDOWN}, {                                      \
    "allow-other-card", no_argument, NULL, OPTION_ALLOW_OTHER_CARD                                           \
  }
#define JUDGING_USAGE                                                                                        \
  "  --min-slowdown PERCENT   less than this is no regression (3)\n"                                         \
  "  --allow-other-card       compare times from different cards\n"                                          \
  "  --markdown FILE          write a summary for a CI job\n"                                                \
  "  --junit FILE             write JUnit XML\n"                                                             \
  "  --json FILE              write the new times for github-action-benchmark\n"

typedef struct comparison_report {
  comparison_limits limits;
  const char *paths[REPORT_FILE_COUNT];
  output_file files[REPORT_FILE_COUNT];
  csv_writer *csv;
  FILE *table;
  /* The command that measures a row again, up to the row's selection. NULL for the one that wrote the row. */
  const char *rerun;
  bool rerun_is_whole; /* it needs no selection */
} comparison_report;

comparison_report default_comparison_report(void);

/* Takes one of JUDGING_OPTIONS, with its argument in optarg. Bad usage ends the program. */
void take_judging_option(comparison_report *report, int code);

/* A percentage such as "3" or "3%", as a fraction. Bad usage ends the program. */
double parse_percent(const char *what, const char *text);

/* Opens the files, so that a bad path fails before any work. `csv_path` may be NULL. */
bool open_comparison_report(comparison_report *report, const char *csv_path);

/* Sorts the comparisons, writes everything, and returns the command's exit status. */
exit_status finish_comparison_report(comparison_report *report, comparison_list *list);
