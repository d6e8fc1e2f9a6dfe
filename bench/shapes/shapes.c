#include "bench/cli/commands.h"
#include "bench/cli/named_files.h"
#include "bench/cli/selection.h"
#include "harness/workload/shapes_csv.h"

#include <unistd.h>

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab shapes FILE... [OPTIONS]\n\n"
        "Prints the products in the files as one shapes file, row-major. A file may be a CSV of m, n and k,\n"
        "a cuBLASLt log, a TunableOp file, a PyTorch profiler's trace or a Hugging Face config.json, and may\n"
        "be compressed with gzip. - is standard input.\n\n",
    .groups = WITH_WORKLOADS | WITH_OUT | WITH_OPERANDS};

int command_shapes(int argc, char **argv) {
  options options = default_options();
  next_option(argc, argv, &syntax, &options);
  if (optind == argc)
    usage_error("shapes needs a file to read; see 'gemmlab shapes --help'");
  for (int i = optind; i < argc; i++) {
    name_input_file("the inputs", argv[i]);
    add_word(&options.shape_files, argv[i]);
  }
  shape_list list = select_shapes(&options, NULL);
  const bool is_written = write_shapes_csv(options.out ? options.out : "-", &list);
  shapes_free(&list);
  /* cuBLASLt's exit handlers have nothing to do here, yet take far more memory than reading a log does. */
  _exit(is_written ? EXIT_FINE : EXIT_ENVIRONMENT);
}
