/* `gemmlab fit`: from the measurements of `calibrate` to a table of coefficients. It needs no GPU. */
#include "bench/cli/commands.h"
#include "bench/cli/named_files.h"
#include "bench/cli/options.h"
#include "bench/fit/corrections.h"
#include "bench/fit/least_squares.h"
#include "bench/fit/regret.h"
#include "cost/correction.h"
#include "harness/base/numbers.h"
#include "harness/base/output_file.h"

#include <ctype.h>
#include <stdlib.h>

static const struct option own_options[] = {
    {"judge", required_argument, NULL, 'j'}, {"worst", required_argument, NULL, 'w'}, {0}};

static const command_syntax syntax = {
    .usage =
        "usage: gemmlab fit MEASUREMENTS... [--out TABLE] [OPTIONS]\n\n"
        "Says how far best's choices are from the fastest variants in files of 'gemmlab calibrate'. With --out,\n"
        "it fits the cost models to these files, writes the table, and says it again for the new coefficients.\n"
        "The library's tables are kernels/cost/fitted_hopper.def and fitted_portable.def.\n\n"
        "  --judge FILE           also judge on these measurements, which the fit does not see\n"
        "  --worst N              list so many of the worst problems (5)\n",
    .own = own_options,
    .groups = WITH_OUT | WITH_OPERANDS,
};

static void write_corrections(FILE *out, const gemmlab_correction_table *table) {
  fputs("\n/* Strategy, type, variant, and a weight for each trait: see correction.h. */\n", out);
  for (const gemmlab_correction *row = table->rows; row < table->rows + table->count; row++) {
    fprintf(out, "CORRECTION(\"%s\", ", row->strategy);
    for (const char *letter = gemmlab_type_name(row->type); *letter; letter++)
      fputc(toupper(*letter), out);
    fprintf(out, ", %d", row->variant);
    for (int i = 0; i < GEMMLAB_TRAITS; i++)
      fprintf(out, ", %d", row->weights[i]);
    fputs(")\n", out);
  }
}

static bool write_table(output_file *file, const measurements *fitted) {
  const gemmlab_card *card = &fitted->problems[0].card;
  fprintf(
      file->stream,
      "/* Written by `gemmlab fit`, from %zu problems. A coefficient that is not here keeps its starting value. */\n",
      fitted->count);
  for (size_t i = 0; gemmlab_coefficient_at(i); i++) {
    const gemmlab_coefficient *coefficient = gemmlab_coefficient_at(i);
    if (coefficient->value[gemmlab_family_of(card)] != coefficient->start)
      fprintf(file->stream, "VALUE(\"%s\", %.4g)\n", coefficient->name,
              coefficient->value[gemmlab_family_of(card)]);
  }
  write_corrections(file->stream, &gemmlab_corrections[gemmlab_family_of(card)]);
  return output_commit(file);
}

static void print_judgement(FILE *out, const char *coefficients, const measurements *fitted,
                            const measurements *unseen, int64_t worst) {
  fprintf(out, "With %s coefficients:\n", coefficients);
  print_regrets(out, fitted, (size_t)worst);
  if (unseen->count == 0)
    return;
  fprintf(out, "With %s coefficients, on the problems of --judge:\n", coefficients);
  print_regrets(out, unseen, (size_t)worst);
}

static exit_status fit_and_write(const char *path, const measurements *fitted, const measurements *unseen,
                                 int64_t worst) {
  for (size_t i = 1; i < fitted->count; i++)
    if (gemmlab_family_of(&fitted->problems[i].card) != gemmlab_family_of(&fitted->problems[0].card))
      usage_error("a table is for one family of cards, and these files are of two");
  output_file table;
  if (!output_open(&table, path))
    return EXIT_ENVIRONMENT;
  FILE *screen = is_standard_stream(path) ? stderr : stdout;
  print_judgement(screen, "this build's", fitted, unseen, 0);
  fflush(screen);
  fit_coefficients(fitted);
  fit_corrections(fitted);
  print_judgement(screen, "the new", fitted, unseen, worst);
  return write_table(&table, fitted) ? EXIT_FINE : EXIT_ENVIRONMENT;
}

static void read_named(const char *purpose, const char *path, measurements *read) {
  name_input_file(purpose, path);
  require(measurements_read(path, read));
}

int command_fit(int argc, char **argv) {
  options options = default_options();
  measurements fitted = {0}, unseen = {0};
  int64_t worst = 5;
  for (int code; (code = next_option(argc, argv, &syntax, &options)) != -1;) {
    if (code == 'j')
      read_named("--judge", optarg, &unseen);
    else
      require(parse_integer("--worst", optarg, 0, 100000, &worst));
  }
  for (int i = optind; i < argc; i++)
    read_named("the measurements", argv[i], &fitted);
  if (fitted.count == 0)
    usage_error("fit needs a file of 'gemmlab calibrate'");
  exit_status status = EXIT_FINE;
  if (options.out)
    status = fit_and_write(options.out, &fitted, &unseen, worst);
  else
    print_judgement(stdout, "this build's", &fitted, &unseen, worst);
  measurements_free(&fitted);
  measurements_free(&unseen);
  return (int)status;
}
