#include "bench/cli/commands.h"
#include "bench/cli/options.h"
#include "build_info.h"
#include "dropin/settings.h"
#include "gemmlab.h"
#include "harness/base/complain.h"
#include "harness/base/memory_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
  const char *name;
  int (*run)(int argc, char **argv);
  const char *summary;
} commands[] = {
    {"run", command_run, "check and time matrix products"},
    {"check", command_check, "check them on hard shapes and inputs, with no timing"},
    {"exec", command_exec, "run a program with gemmlab in the place of cuBLAS, where that is faster"},
    {"record", command_record, "run a program, and list its matrix products as a shapes file"},
    {"shapes", command_shapes, "turn logs, traces or a model's config.json into a shapes file"},
    {"step", command_step, "check and time one training step of a network"},
    {"train", command_train, "train a network on MNIST-format data"},
    {"reduce", command_reduce, "check and time sums"},
    {"compare", command_compare, "judge two saved results"},
    {"gate", command_gate, "judge two programs, by running them in turn"},
    {"plot", command_plot, "draw the figures and the report from saved results"},
    {"tune", command_tune, "time best's rivals on your shapes, and keep the winners for it"},
    {"calibrate", command_calibrate, "time best's rivals on many shapes, for fit"},
    {"fit", command_fit, "fit best's cost models to those times"},
    {"overhead", command_overhead, "time what a call costs the host, beside cuBLAS"},
    {"list", command_list, "show the strategies"},
    {"info", command_info, "show the card"},
};

#define COMMAND_COUNT (sizeof commands / sizeof *commands)

static void print_usage(FILE *stream) {
  fputs("usage: gemmlab COMMAND [OPTIONS]\n\n", stream);
  for (size_t i = 0; i < COMMAND_COUNT; i++)
    fprintf(stream, "  %-11s%s\n", commands[i].name, commands[i].summary);
  fputs("\n'gemmlab COMMAND --help' lists a command's options, and 'gemmlab --version' names the build.\n\n"
        "Exit status: 0 fine; 1 a wrong result, crash, time-out or regression; 2 bad usage or input;\n"
        "3 the environment (no GPU where one was asked for, a failed write); 4 inconclusive.\n",
        stream);
}

static int dispatch(int argc, char **argv) {
  if (argc == 0) {
    print_usage(stderr);
    return EXIT_USAGE;
  }
  if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 || strcmp(argv[0], "help") == 0) {
    print_usage(stdout);
    return EXIT_FINE;
  }
  if (strcmp(argv[0], "--version") == 0) {
    printf("gemmlab %s (commit %s, for %s)\n", GEMMLAB_VERSION, build_commit, build_arch);
    return EXIT_FINE;
  }
  const char *names[COMMAND_COUNT];
  for (size_t i = 0; i < COMMAND_COUNT; i++)
    names[i] = commands[i].name;
  return commands[choose_word("command", argv[0], names, COMMAND_COUNT)].run(argc, argv);
}

/* Or the next file or socket to be opened would take its number, and receive what is printed. */
static void open_closed_standard_streams(void) {
  for (int descriptor = 0; descriptor <= 2; descriptor++)
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", O_RDWR);
}

static void (*const before_libraries)(int, char **, char **)
    __attribute__((used, section(".preinit_array"))) = fit_threads_to_memory_limit;

int main(int argc, char **argv) {
  open_closed_standard_streams();
  reserve_blas_buffer();
  /* Where libgemmlab_cublas.so is left preloaded, what is measured or recorded as cuBLAS must still be
   * cuBLAS. */
  setenv(SETTINGS_VARIABLE, "off", true);
  /* A closed pipe or a limit on file size then fails the write, which can be reported. */
  signal(SIGPIPE, SIG_IGN);
  signal(SIGXFSZ, SIG_IGN);
  const int status = dispatch(argc - 1, argv + 1);
  if (status != EXIT_FINE || (fflush(stdout) == 0 && !ferror(stdout)))
    return status;
  complain("cannot write to standard output: %s", strerror(errno));
  return EXIT_ENVIRONMENT;
}
