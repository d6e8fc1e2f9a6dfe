/* The options that several commands share. Bad usage is reported at once, and ends the program. */
#pragma once

#include "harness/base/complain.h"
#include "harness/base/features.h"
#include "harness/base/numbers.h"
#include "harness/check/inputs.h"
#include "harness/measure/stats.h"
#include "harness/plugin/request.h"

#include <getopt.h>
#include <stdint.h>

typedef enum option_group {
  WITH_OUT = 1 << 0,          /* --out */
  WITH_SEED = 1 << 1,         /* --seed */
  WITH_DEVICE = 1 << 2,       /* --device */
  WITH_KERNELS = 1 << 3,      /* --kernels --timeout --cpu-budget */
  WITH_CACHE = 1 << 4,        /* --cache --min-time --sustain --details */
  WITH_KERNEL_FILES = 1 << 5, /* --kernel-file, and the options that describe one */
  WITH_SHAPES = 1 << 6,       /* --types --sizes --shapes, and the options that change shapes */
  WITH_OPERANDS = 1 << 7,     /* arguments that are no options are left from argv[optind] on */
  WITH_INPUTS = 1 << 8,       /* --inputs */
  WITH_WORKLOADS = 1 << 9,    /* those of WITH_SHAPES that say how a file is read */
  WITH_COMMAND = 1 << 10,     /* the options end at the first other word, argv[optind] */
  WITH_MEASURING = WITH_OUT | WITH_SEED | WITH_DEVICE | WITH_KERNELS | WITH_CACHE,
} option_group;

typedef struct word_list {
  char **items;
  size_t count;
} word_list;

typedef struct options {
  const char *out; /* NULL for no CSV */
  uint64_t seed;
  int device;
  double timeout_s, cpu_budget_s;
  unsigned caches; /* CACHE_BIT of each mode to time; with none, cases are only checked */
  sampling sampling;
  bool details;
  word_list kernels;
  word_list kernel_files, nvcc_flags;
  int64_t multiples[3]; /* of m, n and k, that the kernel files need; 0 where none is declared */
  entry_request entry;
  const char *row_name; /* of the one kernel file */
  bool timeout_is_named;
  word_list types, sizes, shape_files, transposes;
  input_set inputs; /* none unless the user named some */
  bool column_major;
  features features; /* those that `named_features` lists replace each shape's own */
  struct {
    bool batch, groups, out_type, epilogue;
  } named_features;
  unsigned scalings;   /* a bit for each gemmlab_scaling that the user named; every shape is run with each */
  integer_list tokens; /* for a model's config.json, as is `training` */
  bool training;
  word_list shape_options; /* the words that gave the last five, for another gemmlab */
  const char *shard;
  bool needs_gpu; /* the user asked for one, so its absence is a failure */
} options;

typedef struct command_syntax {
  const char *usage;        /* for --help: the synopsis and the command's own options */
  const struct option *own; /* ends in zeros, with `val` from 1 to 255; may be NULL */
  unsigned groups;
} command_syntax;

/* Seed 1, warm, no CSV. */
options default_options(void);

/* As getopt_long: the `val` of the next of the command's own options, with its argument in optarg, or -1 at
 * the end. Shared options go into `options` on the way, and --help is answered. */
int next_option(int argc, char **argv, const command_syntax *syntax, options *options);

/* Exits with EXIT_USAGE unless a parser, which has complained already, succeeded. */
void require(bool parsed);

/* Appends a copy of `word`. */
void add_word(word_list *list, const char *word);

/* Appends the trimmed words between the `separators` in `text`. */
void add_words(word_list *list, const char *text, const char *separators);

/* Appends the names in an option's list; a usage error if it has none. */
void add_names(const char *option, word_list *list, const char *text);

/* The index of `word` among `choices`, in any letter case; else a usage error that names them. */
size_t choose_word(const char *what, const char *word, const char *const choices[], size_t count);
