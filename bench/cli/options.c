#include "bench/cli/options.h"

#include "bench/cli/named_files.h"
#include "harness/base/numbers.h"
#include "harness/base/text.h"
#include "harness/measure/machine.h"
#include "harness/workload/shapes.h"
#include "harness/workload/type_names.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_OPTIONS = 64, FIRST_SHARED_CODE = 256, HELP_CODE = FIRST_SHARED_CODE - 1 + MOST_OPTIONS };
#define HOUR_S 3600.0
#define DAY_S 86400.0

void require(bool parsed) {
  if (!parsed)
    exit(EXIT_USAGE);
}

void add_word(word_list *list, const char *word) {
  list->items = (char **)with_room((void *)list->items, list->count, sizeof *list->items);
  list->items[list->count++] = must_have(strdup(word));
}

void add_words(word_list *list, const char *text, const char *separators) {
  char *copy = must_have(strdup(text)), *rest = copy;
  while (rest) {
    const char *word = trimmed(strsep(&rest, separators));
    if (*word)
      add_word(list, word);
  }
  free(copy);
}

size_t choose_word(const char *what, const char *word, const char *const choices[], size_t count) {
  char list[1024] = "";
  for (size_t i = 0, used = 0; i < count; i++) {
    if (strcasecmp(word, choices[i]) == 0)
      return i;
    if (used < sizeof list)
      used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", choices[i]);
  }
  usage_error("%s '%.200s' is unknown; the choices are %s", what, word, list);
}

void add_names(const char *option, word_list *list, const char *text) {
  const size_t before = list->count;
  add_words(list, text, ",; ");
  if (list->count == before)
    usage_error("%s '%s' names nothing", option, text);
}

static void set_out(options *options, const char *text) {
  if (!*text)
    usage_error("--out needs a file's name, or - for standard output");
  name_output_file("--out", text);
  options->out = text;
}

static void set_seed(options *options, const char *text) {
  int64_t seed;
  require(parse_integer("--seed", text, 0, INT64_MAX, &seed));
  options->seed = (uint64_t)seed;
}

static void set_device(options *options, const char *text) {
  int64_t device;
  require(parse_integer("--device", text, 0, INT_MAX, &device));
  options->device = (int)device;
  options->needs_gpu = true;
}

static void set_timeout(options *options, const char *text) {
  require(parse_real("--timeout", text, 0.001, DAY_S, &options->timeout_s));
  options->timeout_is_named = true;
}

static void set_cpu_budget(options *options, const char *text) {
  require(parse_real("--cpu-budget", text, 0, DAY_S, &options->cpu_budget_s));
}

static void set_min_time(options *options, const char *text) {
  require(parse_real("--min-time", text, 0, HOUR_S, &options->sampling.min_time_s));
}

static void set_sustain(options *options, const char *text) {
  require(parse_real("--sustain", text, 0, HOUR_S, &options->sampling.sustain_s));
}

static void set_details(options *options, const char *text) {
  (void)text;
  options->details = true;
}

static void add_inputs(options *options, const char *text) { options->inputs |= parse_input_set(text); }

static void set_caches(options *options, const char *text) {
  const char *modes[CACHE_MODE_COUNT];
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    modes[mode] = cache_mode_name(mode);
  word_list words = {0};
  add_names("--cache", &words, text);
  options->caches = 0;
  for (size_t i = 0; i < words.count; i++) {
    options->caches |= CACHE_BIT(choose_word("cache mode", words.items[i], modes, CACHE_MODE_COUNT));
    free(words.items[i]);
  }
  free((void *)words.items);
}

static void set_multiples(options *options, const char *text) {
  shape_list list = {0};
  require(shapes_add_sizes(&list, text));
  if (list.count != 1)
    usage_error("--multiples '%s' must be one N or MxNxK", text);
  const int64_t multiples[] = {list.items->m, list.items->n, list.items->k};
  memcpy(options->multiples, multiples, sizeof multiples);
  shapes_free(&list);
}

static void add_kernel_file(options *options, const char *text) {
  name_input_file("--kernel-file", text);
  add_word(&options->kernel_files, text);
  options->needs_gpu = true;
}

static const char *not_blank(const char *option, const char *text) {
  if (!text[strspn(text, " \t")])
    usage_error("%s needs a value", option);
  return text;
}

static void set_entry(options *options, const char *text) {
  options->entry.name = not_blank("--entry", text);
}
static void set_grid(options *options, const char *text) { options->entry.grid = not_blank("--grid", text); }
static void set_block(options *options, const char *text) {
  options->entry.block = not_blank("--block", text);
}
static void set_shared_bytes(options *options, const char *text) {
  options->entry.shared_bytes = not_blank("--shared-bytes", text);
}
static void set_row_name(options *options, const char *text) {
  options->row_name = not_blank("--name", text);
}

static void set_layout(options *options, const char *text) {
  static const char *const names[] = {"NN", "NT", "TN", "TT", "column"};
  const size_t bits = choose_word("layout", text, names, sizeof names / sizeof *names);
  options->entry.layout = (operand_layout){
      .name = names[bits], .trans_a = bits & 2, .trans_b = bits & 1, .column_major = bits & 4};
}

static void add_kernels(options *options, const char *text) {
  add_names("--kernels", &options->kernels, text);
}
static void add_flag(options *options, const char *text) { add_word(&options->nvcc_flags, text); }
static void add_flags(options *options, const char *text) { add_words(&options->nvcc_flags, text, " \t\n"); }
static void add_types(options *options, const char *text) { add_names("--types", &options->types, text); }
static void add_sizes(options *options, const char *text) { add_word(&options->sizes, text); }
static void add_shapes(options *options, const char *text) {
  name_input_file("--shapes", text);
  add_word(&options->shape_files, text);
}

static void add_trans(options *options, const char *text) {
  add_names("--trans", &options->transposes, text);
}
static void set_shard(options *options, const char *text) { options->shard = text; }

static void set_column_major(options *options, const char *text) {
  (void)text;
  options->column_major = true;
}

/* Keeps the option's words, and returns its name. */
static const char *shape_option(options *options, const char *name, const char *text) {
  add_word(&options->shape_options, name);
  if (text)
    add_word(&options->shape_options, text);
  return name;
}

static void set_batched(options *options, const char *text) {
  int64_t batch;
  require(parse_integer(shape_option(options, "--batched", text), text, 1, FEATURES_MAX_COUNT, &batch));
  options->features.batch = batch > 1 ? batch : 0;
  options->named_features.batch = true;
}

static void set_groups(options *options, const char *text) {
  require(parse_integer(shape_option(options, "--groups", text), text, 1, FEATURES_MAX_COUNT,
                        &options->features.groups));
  options->named_features.groups = true;
}

static void set_out_type(options *options, const char *text) {
  const char *name = shape_option(options, "--out-type", text);
  gemmlab_type type;
  if (!type_from_name(text, &type) || !out_type_from_type(type, &options->features.out_type))
    usage_error("%s '%.200s' is not " OUT_TYPE_CHOICES, name, text);
  options->named_features.out_type = true;
}

static void set_epilogue(options *options, const char *text) {
  const char *name = shape_option(options, "--epilogue", text);
  if (!epilogue_from_name(not_blank(name, text), &options->features))
    usage_error("%s '%.200s' is not " EPILOGUE_CHOICES, name, text);
  options->named_features.epilogue = true;
}

static void add_scalings(options *options, const char *text) {
  word_list words = {0};
  add_names(shape_option(options, "--scaling", text), &words, text);
  for (size_t i = 0; i < words.count; i++) {
    gemmlab_scaling scaling;
    if (!scaling_from_name(words.items[i], &scaling))
      usage_error("--scaling '%.200s' is not " SCALING_CHOICES, words.items[i]);
    options->scalings |= 1U << scaling;
    free(words.items[i]);
  }
  free((void *)words.items);
}

static void add_tokens(options *options, const char *text) {
  require(
      parse_integers(shape_option(options, "--tokens", text), text, FEATURES_MAX_COUNT, &options->tokens));
}

static void set_training(options *options, const char *text) {
  shape_option(options, "--training", text);
  options->training = true;
}

static const struct {
  unsigned group;
  const char *name, *argument;
  void (*take)(options *options, const char *text);
  const char *help;
} shared[] = {
    {WITH_KERNELS, "kernels", "A,B", add_kernels, "the strategies, by name; NAME:N forces a variant"},
    {WITH_SHAPES, "types", "A,B", add_types,
     "f32, f64, i32, tf32, f16, bf16, e4m3, i8; overrides a file's types"},
    {WITH_SHAPES, "sizes", "LIST", add_sizes,
     "N, MxNxK or MxNxK:NT; a side may be a range: 64..1024, 8..64+8"},
    {WITH_SHAPES, "shapes", "FILE", add_shapes,
     "a CSV file of m,n,k, or anything that 'gemmlab shapes' reads"},
    {WITH_SHAPES | WITH_WORKLOADS, "column-major", NULL, set_column_major,
     "the CSV files are in BLAS's convention"},
    {WITH_SHAPES | WITH_WORKLOADS, "tokens", "LIST", add_tokens,
     "for a model's config.json: the tokens in one pass"},
    {WITH_SHAPES | WITH_WORKLOADS, "training", NULL, set_training,
     "for a model's config.json: add each layer's two gradients"},
    {WITH_SHAPES, "batched", "N", set_batched, "make each shape a batch of N products"},
    {WITH_SHAPES, "groups", "N", set_groups, "cut each shape's rows into N runs, each with a B of its own"},
    {WITH_SHAPES, "out-type", "T", set_out_type,
     "the type of C: " OUT_TYPE_CHOICES " (the inputs'; e4m3: bf16, i8: i32)"},
    {WITH_SHAPES, "scaling", "A,B", add_scalings, "the scales of 8-bit inputs: " SCALING_CHOICES},
    {WITH_SHAPES, "epilogue", "E", set_epilogue, EPILOGUE_CHOICES},
    {WITH_SHAPES, "trans", "A,B", add_trans, "every shape with each of these transposes: NN, NT, TN, TT"},
    {WITH_SHAPES, "shard", "I/N", set_shard, "only every Nth shape, from the Ith on; I counts from 1"},
    {WITH_INPUTS, "inputs", "A,B", add_inputs,
     "classes of values, 'ordinary' or 'hard' (uniform); see 'check --help'"},
    {WITH_KERNEL_FILES, "kernel-file", "FILE", add_kernel_file,
     "a kernel of your own, in CUDA or Python; may be repeated"},
    {WITH_KERNEL_FILES, "entry", "NAME", set_entry,
     "its host function or kernel, such as sgemm or 'sgemm<32>'"},
    {WITH_KERNEL_FILES, "grid", "X,Y,Z", set_grid, "for a __global__ entry: C expressions in m, n and k"},
    {WITH_KERNEL_FILES, "block", "X,Y,Z", set_block, "likewise; missing parts are 1"},
    {WITH_KERNEL_FILES, "shared-bytes", "N", set_shared_bytes, "its dynamic shared memory, likewise (0)"},
    {WITH_KERNEL_FILES, "layout", "L", set_layout, "how its operands lie: NN, NT, TN, TT or column (NN)"},
    {WITH_KERNEL_FILES, "name", "NAME", set_row_name, "for its rows, in place of the file's name"},
    {WITH_KERNEL_FILES, "nvcc-flag", "FLAG", add_flag, "one more argument for nvcc; may be repeated"},
    {WITH_KERNEL_FILES, "nvcc-flags", "'A B'", add_flags, "several, split at spaces"},
    {WITH_KERNEL_FILES, "multiples", "MxNxK", set_multiples,
     "your kernels take only multiples of these sizes"},
    {WITH_CACHE, "cache", "A,B", set_caches, "the timing modes: warm, cold, and for products rotating"},
    {WITH_CACHE, "min-time", "S", set_min_time,
     "sample each kernel for at least so many seconds a case and mode"},
    {WITH_CACHE, "sustain", "S", set_sustain,
     "time each kernel after so many seconds of its own steady load"},
    {WITH_CACHE, "details", NULL, set_details, "print every case, and every note"},
    {WITH_KERNELS, "timeout", "S", set_timeout, "seconds for one check or sample of a kernel (20)"},
    {WITH_KERNELS, "cpu-budget", "S", set_cpu_budget, "skip CPU cases whose call takes more seconds (0.4)"},
    {WITH_SEED, "seed", "N", set_seed, "of the random values (1)"},
    {WITH_DEVICE, "device", "N", set_device, "the GPU, as CUDA numbers them (0)"},
    {WITH_OUT, "out", "FILE", set_out, "write CSV there; - for standard output"},
};

#define SHARED_COUNT (sizeof shared / sizeof *shared)

options default_options(void) {
  return (options){.seed = 1,
                   .device = DEFAULT_DEVICE,
                   .timeout_s = 20,
                   .cpu_budget_s = 0.4,
                   .caches = CACHE_BIT(CACHE_WARM)};
}

static _Noreturn void print_help(const command_syntax *syntax) {
  fputs(syntax->usage, stdout);
  for (size_t i = 0; i < SHARED_COUNT; i++)
    if (syntax->groups & shared[i].group) {
      char synopsis[32];
      snprintf(synopsis, sizeof synopsis, "%s %s", shared[i].name,
               shared[i].argument ? shared[i].argument : "");
      printf("  --%-21s%s\n", synopsis, shared[i].help);
    }
  exit(fflush(stdout) == 0 ? EXIT_FINE : EXIT_ENVIRONMENT);
}

static size_t gather(const command_syntax *syntax, struct option all[MOST_OPTIONS]) {
  size_t count = 0;
  for (const struct option *own = syntax->own; own && own->name; own++)
    all[count++] = *own;
  for (size_t i = 0; i < SHARED_COUNT; i++)
    if (syntax->groups & shared[i].group)
      all[count++] = (struct option){shared[i].name, shared[i].argument ? required_argument : no_argument,
                                     NULL, FIRST_SHARED_CODE + (int)i};
  all[count++] = (struct option){"help", no_argument, NULL, HELP_CODE};
  return count;
}

static _Noreturn void reject_option(const char *command, const char *word, const struct option *all,
                                    size_t count) {
  char list[1024] = "";
  for (size_t i = 0, used = 0; i < count && used < sizeof list; i++)
    used += (size_t)snprintf(list + used, sizeof list - used, "%s--%s", i ? ", " : "", all[i].name);
  usage_error("%s does not take '%.200s'; its options are %s", command, word, list);
}

int next_option(int argc, char **argv, const command_syntax *syntax, options *options) {
  struct option all[MOST_OPTIONS] = {0};
  const size_t count = gather(syntax, all);
  for (;;) {
    const int word = optind,
              code = getopt_long(argc, argv, syntax->groups & WITH_COMMAND ? "+:" : ":", all, NULL);
    /* In "-xy", getopt stays on the word after rejecting x. */
    const char *last = argv[optind > word || optind == argc ? optind - 1 : optind];
    if (code == HELP_CODE || (code == '?' && strcmp(last, "-h") == 0))
      print_help(syntax);
    if (code == ':')
      usage_error("%s needs a value", last);
    if (code == '?')
      reject_option(argv[0], last, all, count);
    if (code == -1 && optind < argc && !(syntax->groups & (WITH_OPERANDS | WITH_COMMAND)))
      reject_option(argv[0], argv[optind], all, count);
    if (code == -1 && options->caches & CACHE_BIT(CACHE_ROTATING) && !(syntax->groups & WITH_SHAPES))
      usage_error("--cache rotating is for matrix products; %s is timed warm or cold", argv[0]);
    if (code < FIRST_SHARED_CODE)
      return code;
    shared[code - FIRST_SHARED_CODE].take(options, optarg);
  }
}
