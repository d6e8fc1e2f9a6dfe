#include "bench/cli/selection.h"

#include "core/best.h"
#include "harness/base/numbers.h"
#include "harness/measure/supervisor.h"
#include "harness/plugin/plugin.h"
#include "harness/workload/type_names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#define STRATEGY(name) extern const gemmlab_strategy gemmlab_strategy_##name;
#include "cpu_strategy_list.h"
#undef STRATEGY

enum { MOST_STRATEGIES = 256, MOST_SOURCE_BYTES = 64 << 20 };

static int by_rung(const void *left, const void *right) {
  return (*(const gemmlab_strategy *const *)left)->rung - (*(const gemmlab_strategy *const *)right)->rung;
}

const gemmlab_strategy *strategy_at(size_t index) {
  const gemmlab_strategy *on_cpu[] = {
#define STRATEGY(name) &gemmlab_strategy_##name,
#include "cpu_strategy_list.h"
#undef STRATEGY
  };
  if (gemmlab_strategy_at(index))
    return gemmlab_strategy_at(index);
  size_t in_library = 0;
  while (gemmlab_strategy_at(in_library))
    in_library++;
  const size_t count = sizeof on_cpu / sizeof *on_cpu;
  qsort((void *)on_cpu, count, sizeof *on_cpu, by_rung);
  return index - in_library < count ? on_cpu[index - in_library] : NULL;
}

static bool is_listed(const kernel_list *list, const char *name) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i].name, name) == 0)
      return true;
  return false;
}

static void append(kernel_list *list, kernel kernel) {
  list->items = with_room(list->items, list->count, sizeof *list->items);
  list->items[list->count++] = kernel;
}

static void add_strategy(kernel_list *list, const gemmlab_strategy *strategy, int variant) {
  const bool on_host = strategy->flags & GEMMLAB_ON_HOST;
  const char *name =
      variant == GEMMLAB_ANY_VARIANT ? strategy->name : formatted("%s:%d", strategy->name, variant);
  if (!is_listed(list, name))
    append(list, (kernel){.name = name,
                          .on_host = on_host,
                          .baseline = strategy->flags & GEMMLAB_BASELINE && !on_host,
                          .strategy = strategy,
                          .variant = variant});
}

static void add_named(kernel_list *list, const char *word) {
  const char *names[MOST_STRATEGIES];
  size_t count = 0;
  for (; count < MOST_STRATEGIES && strategy_at(count); count++)
    names[count] = strategy_at(count)->name;
  if (strcasecmp(word, "all") == 0) {
    for (size_t i = 0; i < count; i++)
      add_strategy(list, strategy_at(i), GEMMLAB_ANY_VARIANT);
    return;
  }
  const char *colon = strchrnul(word, ':');
  char *name = must_have(strndup(word, (size_t)(colon - word)));
  const gemmlab_strategy *strategy = strategy_at(choose_word("kernel", name, names, count));
  free(name);
  int64_t variant = GEMMLAB_ANY_VARIANT;
  char what[96];
  snprintf(what, sizeof what, "the variant of %s", strategy->name);
  if (*colon)
    require(parse_integer(what, colon + 1, 0, gemmlab_variant_count(strategy) - 1, &variant));
  add_strategy(list, strategy, (int)variant);
}

static void check_source(const char *path) {
  struct stat file;
  if (stat(path, &file) != 0 || access(path, R_OK) != 0)
    usage_error("--kernel-file %s: %s", path, strerror(errno));
  if (!S_ISREG(file.st_mode) || file.st_size > MOST_SOURCE_BYTES)
    usage_error("--kernel-file %s must be a file of at most %d MiB", path, MOST_SOURCE_BYTES >> 20);
}

static void add_file(kernel_list *list, const char *path) {
  check_source(path);
  const char *name = plugin_name(path);
  if (is_listed(list, name))
    usage_error("--kernel-file %s: two kernels would be named '%s'; rename the file", path, name);
  append(list, (kernel){.name = name, .foreign = true, .variant = GEMMLAB_ANY_VARIANT});
}

static int architecture_of(int device) {
  machine machine;
  if (!machine_inspect(&machine, device))
    exit(EXIT_ENVIRONMENT);
  if (!machine.has_gpu) {
    complain("--kernel-file needs a GPU: %s", machine.why_no_gpu);
    exit(EXIT_ENVIRONMENT);
  }
  return machine.card.arch;
}

static void compile_files(kernel *kernels, const options *options) {
  plugin_request request = {.arch = architecture_of(options->device),
                            .flags = options->nvcc_flags.items,
                            .flag_count = options->nvcc_flags.count,
                            .multiples = options->multiples};
  for (size_t i = 0; i < options->kernel_files.count; i++) {
    request.path = options->kernel_files.items[i];
    fprintf(stderr, "compiling %s\n", request.path);
    plugin *plugin = must_have(malloc(sizeof *plugin));
    const exit_status status = plugin_create(plugin, &request);
    if (status != EXIT_FINE)
      exit(status);
    kernels[i].plugin = plugin;
    kernels[i].on_host = plugin->on_host;
  }
}

kernel_list select_kernels(options *options, const char *defaults) {
  const bool has_files = options->kernel_files.count > 0;
  if (!has_files && (options->nvcc_flags.count > 0 || options->multiples[0] > 0))
    usage_error("--nvcc-flag, --nvcc-flags and --multiples go with --kernel-file");
  word_list names = options->kernels;
  if (names.count == 0)
    add_words(&names, defaults, ",");
  kernel_list list = {0};
  for (size_t i = 0; i < names.count; i++)
    add_named(&list, names.items[i]);
  const size_t built_in = list.count;
  for (size_t i = 0; i < built_in && options->kernels.count > 0; i++)
    options->needs_gpu |= !list.items[i].on_host;
  for (size_t i = 0; i < options->kernel_files.count; i++)
    add_file(&list, options->kernel_files.items[i]);
  if (has_files)
    compile_files(list.items + built_in, options);
  return list;
}

unsigned select_types(const options *options, unsigned defaults) {
  const char *names[GEMMLAB_TYPE_COUNT + 1] = {[GEMMLAB_TYPE_COUNT] = "all"};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    names[type] = gemmlab_type_name(type);
  unsigned types = 0;
  for (size_t i = 0; i < options->types.count; i++) {
    gemmlab_type type;
    if (!type_from_name(options->types.items[i], &type))
      type = (gemmlab_type)choose_word("type", options->types.items[i], names, GEMMLAB_TYPE_COUNT + 1);
    types |= type == GEMMLAB_TYPE_COUNT ? GEMMLAB_ALL_TYPES : GEMMLAB_TYPE_BIT(type);
  }
  return types ? types : defaults;
}

static shape_list with_transposes(shape_list *plain, const word_list *words) {
  static const char *const names[] = {"NN", "NT", "TN", "TT"};
  unsigned wanted = 0;
  for (size_t i = 0; i < words->count; i++)
    wanted |= 1U << choose_word("transpose", words->items[i], names, 4);
  shape_list list = {0};
  for (size_t i = 0; i < plain->count; i++) {
    const shape *original = &plain->items[i];
    if (original->trans_a || original->trans_b)
      usage_error("--trans cannot apply to %s, which has transposes of its own",
                  shape_as_size(original).text);
    for (unsigned bits = 0; bits < 4; bits++) {
      if (!(wanted & 1U << bits))
        continue;
      list.items = with_room(list.items, list.count, sizeof *list.items);
      shape *copy = &list.items[list.count++];
      *copy = *original;
      copy->trans_a = bits & 2;
      copy->trans_b = bits & 1;
      copy->name = original->name ? must_have(strdup(original->name)) : NULL;
    }
  }
  shapes_free(plain);
  return list;
}

shape_list select_shapes(const options *options, const char *default_sizes) {
  if (options->column_major && options->shape_files.count == 0)
    usage_error("--column-major goes with --shapes");
  const unsigned flags = (options->column_major ? SHAPES_COLUMN_MAJOR : 0) |
                         (options->types.count > 0 ? SHAPES_IGNORE_TYPES : 0);
  shape_list list = {0};
  for (size_t i = 0; i < options->sizes.count; i++)
    require(shapes_add_sizes(&list, options->sizes.items[i]));
  for (size_t i = 0; i < options->shape_files.count; i++)
    require(shapes_add_file(&list, options->shape_files.items[i], flags));
  if (options->sizes.count + options->shape_files.count == 0)
    require(shapes_add_sizes(&list, default_sizes));
  if (options->transposes.count > 0)
    list = with_transposes(&list, &options->transposes);
  if (options->shard)
    require(shapes_keep_shard(&list, options->shard));
  return list;
}
