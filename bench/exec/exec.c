#include "bench/cli/commands.h"
#include "bench/cli/options.h"
#include "bench/cli/tuning_note.h"
#include "bench/exec/account.h"
#include "dropin/settings.h"
#include "harness/base/home.h"
#include "harness/base/process.h"
#include "harness/base/temporary_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define LIBRARY_NAME "libgemmlab_cublas.so"

enum { QUIET = 1, FMA, COMPARE, TAKE_ALL, MEMORY };

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab exec [OPTIONS] -- COMMAND...\n\n"
        "Runs the command, and computes the matrix products that it and its child processes give to cuBLAS\n"
        "wherever that is safe and expected to be faster. Ends with the command's exit status.\n\n"
        "  --quiet              do not say at the end what was taken and what was passed on\n"
        "  --fma                compute f32 with multiply-adds alone, never split over the tensor cores\n"
        "  --compare            run the first calls of each shape both ways; report differences and times\n"
        "  --take-all           also take the products for which cuBLAS is expected to be as fast\n"
        "  --memory MIB         the most device memory to use as workspace (1/32 of the card's)\n",
    .own = (const struct option[]){{"quiet", no_argument, NULL, QUIET},
                                   {"fma", no_argument, NULL, FMA},
                                   {"compare", no_argument, NULL, COMPARE},
                                   {"take-all", no_argument, NULL, TAKE_ALL},
                                   {"memory", required_argument, NULL, MEMORY},
                                   {0}},
    .groups = WITH_COMMAND};

static void append_to_variable(const char *name, const char *separator, const char *word) {
  const char *before = getenv(name);
  char *value = before && *before ? formatted("%s%s%s", before, separator, word) : formatted("%s", word);
  setenv(name, value, true);
  free(value);
}

/* Returns whether --quiet was given; the library gets the others. */
static bool take_options(int argc, char **argv) {
  options unused = default_options();
  bool given[MEMORY + 1] = {false};
  int64_t memory_mib = 0;
  for (int code; (code = next_option(argc, argv, &syntax, &unused)) != -1; given[code] = true)
    if (code == MEMORY)
      require(parse_integer("--memory", optarg, 1, INT32_MAX, &memory_mib));
  if (optind == argc)
    usage_error("exec needs a command: gemmlab exec -- COMMAND...");
  if (given[QUIET] && given[COMPARE])
    usage_error("--quiet would hide what --compare finds");
  unsetenv(SETTINGS_VARIABLE);
  for (const struct option *own = syntax.own; own->name; own++)
    if (given[own->val] && own->val != QUIET) {
      char *word =
          own->has_arg ? formatted("%s=%" PRId64, own->name, memory_mib) : formatted("%s", own->name);
      append_to_variable(SETTINGS_VARIABLE, ",", word);
      free(word);
    }
  return given[QUIET];
}

static bool preload_library(const char *folder) {
  static const char separators[] = " :"; /* LD_PRELOAD cannot quote them */
  char *path = formatted("%s/lib/" LIBRARY_NAME, gemmlab_home()),
       *link = formatted("%s/" LIBRARY_NAME, folder);
  const char *preloaded = strpbrk(path, separators) ? link : path;
  bool is_ready = access(path, R_OK) == 0 && (preloaded == path || symlink(path, link) == 0);
  if (!is_ready)
    complain("cannot preload %s: %s", path, strerror(errno));
  else if (strpbrk(preloaded, separators))
    is_ready = complain("cannot preload %s: both its path and TMPDIR hold a space or a colon", path);
  else
    append_to_variable("LD_PRELOAD", ":", preloaded);
  free(path);
  free(link);
  return is_ready;
}

static const exec_report *share_report(const char *folder) {
  char *path = formatted("%s/report", folder);
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  void *report = MAP_FAILED;
  /* With holes in the file, a full disk would kill the process that fills one. */
  if (file >= 0 && (errno = posix_fallocate(file, 0, sizeof(exec_report))) == 0)
    report = mmap(NULL, sizeof(exec_report), PROT_READ, MAP_SHARED, file, 0);
  if (report == MAP_FAILED)
    complain("cannot write %s: %s", path, strerror(errno));
  setenv(REPORT_VARIABLE, path, true);
  close(file);
  free(path);
  return report == MAP_FAILED ? NULL : report;
}

int command_exec(int argc, char **argv) {
  const bool is_quiet = take_options(argc, argv);
  char *folder = temporary_folder_create();
  if (!folder)
    return EXIT_ENVIRONMENT;
  /* The command may change its working folder. */
  char *tuning = getenv("GEMMLAB_TUNING") ? realpath(getenv("GEMMLAB_TUNING"), NULL) : NULL;
  if (tuning)
    setenv("GEMMLAB_TUNING", tuning, true);
  const exec_report *report = preload_library(folder) ? share_report(folder) : NULL;
  const int status = report ? process_run_in_front((const char *const *)argv + optind) : EXIT_ENVIRONMENT;
  temporary_folder_remove(folder);
  free(tuning);
  if (!report || is_quiet)
    return status;
  print_account(report, status == 0);
  /* Not before: asking for the card would hold some of its memory while the command runs. */
  gemmlab_card card;
  if (getenv("GEMMLAB_TUNING") && report->calls[TAKEN] > 0 && gemmlab_current_card(&card) == GEMMLAB_OK)
    note_tuning(&card);
  return status;
}
