/* gemmlab plot: reads saved results, works out the figures that compare them, and hands them to plots/. */
#include "bench/report/plot.h"

#include "bench/cli/commands.h"
#include "bench/cli/options.h"
#include "bench/report/rows.h"
#include "harness/base/home.h"
#include "harness/base/interrupt.h"
#include "harness/base/process.h"
#include "harness/base/temporary_folder.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char USAGE[] =
    "usage: gemmlab plot DIR... [--out DIR | --terminal | --markdown FILE]\n"
    "Draws saved results, with no GPU: report.html, and figures/ with each figure as SVG and PNG.\n"
    "All the CSV files in a folder make one run, as do files named one by one. Several runs are compared.\n"
    "  --out DIR        where to write (default: the first folder)\n"
    "  --terminal       print the curves as text instead\n"
    "  --markdown FILE  fill the marked tables in FILE instead; may be repeated\n";

static const struct option OWN_OPTIONS[] = {
    {"out", required_argument, NULL, 'o'},
    {"terminal", no_argument, NULL, 't'},
    {"markdown", required_argument, NULL, 'm'},
    {0},
};

/* What plots/report.py is to make, and where. */
typedef struct request {
  const char *form;
  word_list targets;
} request;

static request read_request(int argc, char **argv) {
  const command_syntax syntax = {.usage = USAGE, .own = OWN_OPTIONS, .groups = WITH_OPERANDS};
  options unused = default_options();
  request wanted = {.form = "page"};
  for (int code, first = 0; (code = next_option(argc, argv, &syntax, &unused)) != -1; first = code) {
    if (first && (code != 'm' || first != 'm'))
      usage_error("give only one of --out, --terminal and --markdown");
    wanted.form = code == 't' ? "terminal" : code == 'm' ? "markdown" : "page";
    if (code != 't')
      add_word(&wanted.targets, optarg);
  }
  if (optind == argc)
    usage_error("plot needs a folder of results, such as results/latest");
  return wanted;
}

static exit_status run_script(const request *wanted, const char *data_folder) {
  char *script = formatted("%s/share/gemmlab/plots/report.py", gemmlab_home());
  const char *const start[] = {"python3", "-B", "-Xutf8", script, data_folder, wanted->form};
  const size_t start_count = sizeof start / sizeof *start;
  const char **words = must_have(calloc(start_count + wanted->targets.count + 1, sizeof *words));
  for (size_t i = 0; i < start_count + wanted->targets.count; i++)
    words[i] = i < start_count ? start[i] : wanted->targets.items[i - start_count];

  int status = EXIT_ENVIRONMENT;
  if (access(script, R_OK) != 0)
    complain("cannot read %s: %s; `make install` puts it there", script, strerror(errno));
  else if ((status = process_run(words, STDOUT_FILENO, STDERR_FILENO)) == PROCESS_NOT_STARTED)
    complain("cannot start python3: %s. For the plots: apt install python3-matplotlib gnuplot-nox",
             strerror(errno));
  free((void *)words);
  free(script);
  return status == EXIT_FINE || status == EXIT_USAGE ? (exit_status)status : EXIT_ENVIRONMENT;
}

static exit_status report(const report_files *saved, const request *wanted) {
  interrupts_defer();
  char *folder = temporary_folder_create();
  exit_status status = folder ? write_clean_files(saved, folder) : EXIT_ENVIRONMENT;
  if (status == EXIT_FINE)
    status = run_script(wanted, folder);
  temporary_folder_remove(folder);
  interrupts_resume();
  return status;
}

bool plot_learning_curve(const char *csv_path) {
  char *path = (char *)csv_path;
  const request wanted = {.form = "learning", .targets = {&path, 1}};
  report_files saved;
  const bool drawn = read_report_files(&saved, &path, 1) && report(&saved, &wanted) == EXIT_FINE;
  free_report_files(&saved);
  return drawn;
}

int command_plot(int argc, char **argv) {
  request wanted = read_request(argc, argv);
  report_files saved;
  exit_status status = EXIT_USAGE;
  if (read_report_files(&saved, argv + optind, (size_t)(argc - optind))) {
    struct stat first;
    if (wanted.targets.count == 0)
      add_word(&wanted.targets, stat(argv[optind], &first) == 0 && S_ISDIR(first.st_mode)
                                    ? argv[optind]
                                    : dirname(argv[optind]));
    status = report(&saved, &wanted);
  }
  free_report_files(&saved);
  return status;
}
