#include "bench/cli/commands.h"
#include "bench/cli/options.h"
#include "bench/shapes/log_pipe.h"
#include "harness/base/output_file.h"
#include "harness/base/process.h"
#include "harness/workload/shapes_csv.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab record --out FILE -- COMMAND...\n\n"
        "Runs the command, and writes the matrix products that it and its child processes gave to cuBLAS or\n"
        "cuBLASLt as a shapes file, also after Ctrl-C or a crash. Ends with the command's exit status.\n\n",
    .groups = WITH_OUT | WITH_COMMAND};

static int run_logged(char **command, const char *log_path) {
  setenv("CUBLASLT_LOG_LEVEL", "2", true);
  setenv("CUBLASLT_LOG_FILE", log_path, true);
  unsetenv("CUBLASLT_LOG_MASK");
  return process_run_in_front((const char *const *)command);
}

static void say_what_was_recorded(const shape_list *list, const char *path) {
  int64_t calls = 0;
  for (size_t i = 0; i < list->count; i++)
    calls += list->items[i].calls;
  if (list->count == 0)
    complain("note: no product was recorded; only those that go through cuBLAS or cuBLASLt are seen");
  else
    complain("recorded %zu product%s in %" PRId64 " call%s, to %s", list->count, list->count == 1 ? "" : "s",
             calls, calls == 1 ? "" : "s", is_standard_stream(path) ? "standard output" : path);
}

/* Found before the command runs, and with no trace left. */
static bool can_write(const char *path) {
  struct stat target;
  if (stat(path, &target) == 0 && S_ISFIFO(target.st_mode)) /* opening it twice would end its reader */
    return true;
  output_file file;
  if (!output_open(&file, path))
    return false;
  if (file.partial_path)
    unlink(file.partial_path);
  output_abandon(&file);
  return true;
}

int command_record(int argc, char **argv) {
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  if (!options.out || optind == argc)
    usage_error("record needs a file and a command: gemmlab record --out FILE -- COMMAND...");
  tally tally = {.source = argv[optind]};
  log_pipe pipe;
  if (!can_write(options.out) || !log_pipe_open(&pipe, &tally))
    return EXIT_ENVIRONMENT;
  const int status = run_logged(argv + optind, pipe.path);
  if (log_pipe_close(&pipe))
    complain("note: %s left a process running that uses cuBLAS; its later products are not recorded",
             argv[optind]);
  shape_list list = {0};
  const bool is_whole = tally_finish(&tally, &list);
  /* A command that was mistyped does not cost an earlier recording. */
  const bool keeps_older = status != 0 && list.count == 0 && access(options.out, F_OK) == 0;
  const bool is_written = !keeps_older && write_shapes_csv(options.out, &list);
  if (keeps_older)
    complain("note: no product was recorded, so %s is left as it was", options.out);
  if (is_written)
    say_what_was_recorded(&list, options.out);
  shapes_free(&list);
  tally_free(&tally);
  return status != 0 || (is_written && is_whole) ? status : EXIT_ENVIRONMENT;
}
