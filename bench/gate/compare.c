/* gemmlab compare: judges saved results against saved results. It needs no GPU. */
#include "bench/cli/commands.h"
#include "bench/cli/named_files.h"
#include "bench/cli/options.h"
#include "bench/gate/comparison_report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] =
    "usage: gemmlab compare BASE.csv NEW.csv\n"
    "       gemmlab compare BASE.csv... vs NEW.csv...\n"
    "Judges saved results of run, step or reduce. A folder stands for the files that `make bench` writes.\n"
    "Exits 1 if a row is broken or surely slower, and 4 if one process a side cannot tell: then use gate.\n"
    "  --sure-slowdown PERCENT  more than this is a regression (15)\n" JUDGING_USAGE;

static void name_results_file(const char *path) { name_input_file("the results to compare", path); }

static saved_results read_side(char **paths, int count) {
  saved_results results = {.before_reading = name_results_file};
  for (int i = 0; i < count; i++)
    require(saved_results_add(&results, paths[i]));
  if (results.count == 0)
    usage_error("%s has a header and no rows", paths[0]);
  return results;
}

static unsigned kinds_in(const saved_results *results) {
  unsigned kinds = 0;
  for (size_t i = 0; i < results->count; i++)
    kinds |= 1U << (results->rows[i].kind - RESULT_KINDS);
  return kinds;
}

static exit_status compare_paths(char **paths, int count, comparison_report *report, const char *csv_path) {
  int divider = 0;
  while (divider < count && strcmp(paths[divider], "vs") != 0)
    divider++;
  const bool is_divided = divider < count;
  if (is_divided ? divider == 0 || divider == count - 1 : count != 2)
    usage_error("compare takes BASE.csv NEW.csv, or several files a side as BASE.csv... vs NEW.csv...");
  const int base_count = is_divided ? divider : 1, first_new = base_count + is_divided;
  saved_results base = read_side(paths, base_count), new = read_side(paths + first_new, count - first_new);
  if (!(kinds_in(&base) & kinds_in(&new)))
    usage_error("%s and %s hold results of different commands", paths[0], paths[first_new]);
  comparison_list comparisons = compare_results(&base, &new, &report->limits);
  const exit_status status = open_comparison_report(report, csv_path)
                                 ? finish_comparison_report(report, &comparisons)
                                 : EXIT_ENVIRONMENT;
  free(comparisons.items);
  saved_results_free(&base);
  saved_results_free(&new);
  return status;
}

int command_compare(int argc, char **argv) {
  static const struct option own[] = {{"sure-slowdown", required_argument, NULL, 's'}, JUDGING_OPTIONS, {0}};
  const command_syntax syntax = {.usage = USAGE, .own = own, .groups = WITH_OUT | WITH_OPERANDS};
  options options = default_options();
  comparison_report report = default_comparison_report();
  for (int code; (code = next_option(argc, argv, &syntax, &options)) != -1;)
    if (code == 's')
      report.limits.sure_slowdown = parse_percent("--sure-slowdown", optarg);
    else
      take_judging_option(&report, code);
  report.limits.sure_slowdown = fmax(report.limits.sure_slowdown, report.limits.min_slowdown);
  return compare_paths(argv + optind, argc - optind, &report, options.out);
}
