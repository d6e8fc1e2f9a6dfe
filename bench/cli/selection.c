#include "bench/cli/selection.h"

#include "build_info.h"
#include "core/best.h"
#include "harness/base/numbers.h"
#include "harness/measure/supervisor.h"
#include "harness/plugin/plugin.h"
#include "harness/workload/type_names.h"
#include "harness/workload/workload_file.h"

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

static void add_file(kernel_list *list, const char *path, const char *row_name) {
  check_source(path);
  const char *name = row_name ? row_name : plugin_name(path);
  if (is_listed(list, name))
    usage_error("--kernel-file %s: two kernels would be named '%s'; rename the file", path, name);
  append(list, (kernel){.name = name, .foreign = true, .variant = GEMMLAB_ANY_VARIANT});
}

/* With no card, the newest that the program was built for. */
static int architecture_of(const machine *machine) {
  if (machine->has_gpu)
    return machine->card.arch;
  int newest = 0;
  for (const char *word = build_arch; word; word = strchr(word + 1, ' ')) {
    const int arch = (int)strtol(word, NULL, 10);
    newest = arch > newest ? arch : newest;
  }
  return newest;
}

plugin_request select_request(const options *options) {
  plugin_request request = {.flags = options->nvcc_flags.items,
                            .flag_count = options->nvcc_flags.count,
                            .entry = options->entry,
                            .types = select_types(options, 0),
                            .row_name = options->row_name,
                            .timeout_is_named = options->timeout_is_named};
  memcpy(request.multiples, options->multiples, sizeof request.multiples);
  return request;
}

static void compile_files(kernel *kernels, const options *options) {
  bool compiles = false;
  for (size_t i = 0; i < options->kernel_files.count; i++)
    compiles |= !is_python_file(options->kernel_files.items[i]);
  machine machine = {0};
  if (compiles && !machine_inspect(&machine, options->device))
    exit(EXIT_ENVIRONMENT);
  plugin_request request = select_request(options);
  request.arch = architecture_of(&machine);
  for (size_t i = 0; i < options->kernel_files.count; i++) {
    request.path = options->kernel_files.items[i];
    fprintf(stderr, "%s %s\n", is_python_file(request.path) ? "importing" : "compiling", request.path);
    plugin *plugin = must_have(malloc(sizeof *plugin));
    const exit_status status = plugin_create(plugin, &request);
    if (status != EXIT_FINE)
      exit(status);
    fputs(plugin->offer.reading, stderr);
    if (!machine.has_gpu)
      print_resources(stderr, plugin);
    kernels[i].plugin = plugin;
    kernels[i].on_host = plugin->offer.on_host;
    kernels[i].may_return_result = is_python_file(request.path);
  }
  if (compiles && !machine.has_gpu) {
    complain("running a --kernel-file needs a GPU: %s", machine.why_no_gpu);
    exit(EXIT_ENVIRONMENT);
  }
}

static void reject_without_file(void *context, const char *option, const char *value) {
  (void)context, (void)value;
  usage_error("%s goes with --kernel-file", option);
}

kernel_list select_kernels(options *options, const char *defaults) {
  const bool has_files = options->kernel_files.count > 0;
  const plugin_request request = select_request(options);
  if (!has_files)
    list_request_options(&request, reject_without_file, NULL);
  if (options->row_name && options->kernel_files.count != 1)
    usage_error("--name goes with one --kernel-file");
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
    add_file(&list, options->kernel_files.items[i], options->row_name);
  if (has_files)
    compile_files(list.items + built_in, options);
  return list;
}

static bool names_scales(const options *options) { return options->scalings > 1U << GEMMLAB_SCALING_DEFAULT; }

unsigned select_types(const options *options, unsigned defaults) {
  const char *names[GEMMLAB_TYPE_END + 1] = {[GEMMLAB_TYPE_END] = "all"};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    names[type] = gemmlab_type_name(type);
  unsigned types = 0;
  for (size_t i = 0; i < options->types.count; i++) {
    gemmlab_type type;
    if (!type_from_name(options->types.items[i], &type))
      type = (gemmlab_type)choose_word("type", options->types.items[i], names, GEMMLAB_TYPE_END + 1);
    types |= type == GEMMLAB_TYPE_END ? EVERY_TYPE : GEMMLAB_TYPE_BIT(type);
  }
  if (types && names_scales(options) && !(types & EIGHT_BIT_TYPES))
    usage_error("--scaling is for the 8-bit types, e4m3 and i8");
  return types ? types : defaults;
}

unsigned default_types(const options *options, unsigned offered) {
  return names_scales(options) ? EIGHT_BIT_TYPES & (offered & EIGHT_BIT_TYPES ? offered : ~0U) : offered;
}

static shape_list with_scalings(shape_list *given, unsigned scalings) {
  shape_list list = {0};
  for (gemmlab_scaling scaling = 0; scaling <= GEMMLAB_SCALING_BLOCK; scaling++)
    for (size_t i = 0; i < given->count && scalings >> scaling & 1; i++) {
      shape copy = given->items[i];
      copy.features.scaling = scaling;
      copy.name = copy.name ? must_have(strdup(copy.name)) : NULL;
      shapes_append(&list, copy);
    }
  shapes_free(given);
  shapes_merge_repeats(&list);
  return list;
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

static void apply_layout(shape_list *list, const operand_layout *layout) {
  for (shape *each = list->items; each < list->items + list->count; each++)
    if (!each->names_transposes) {
      each->trans_a = layout->trans_a;
      each->trans_b = layout->trans_b;
    }
}

static void apply_features(shape_list *list, const options *options) {
  const features *given = &options->features;
  for (shape *each = list->items; each < list->items + list->count; each++) {
    features *own = &each->features;
    own->batch = options->named_features.batch ? given->batch : own->batch;
    own->groups = options->named_features.groups ? given->groups : own->groups;
    own->out_type = options->named_features.out_type ? given->out_type : own->out_type;
    if (options->named_features.epilogue) {
      own->bias = given->bias;
      own->activation = given->activation;
    }
    if (own->batch && own->groups)
      usage_error("%s would have both a batch and groups; a product has one or the other",
                  shape_as_size(each).text);
  }
  shapes_merge_repeats(list);
}

static void add_files(shape_list *list, const options *options) {
  reading_options reading = {.column_major = options->column_major,
                             .ignore_types = options->types.count > 0,
                             .tokens = options->tokens,
                             .training = options->training};
  for (size_t i = 0; i < options->shape_files.count; i++)
    require(shapes_add_file(list, options->shape_files.items[i], &reading));
  if (options->shape_files.count > 0 && list->count == 0)
    usage_error("there is no product that gemmlab can run in %s",
                options->shape_files.count == 1 ? options->shape_files.items[0] : "these files");
  if ((options->tokens.count > 0 || options->training) && !reading.has_met_model)
    usage_error("%s goes with a model's config.json", options->training ? "--training" : "--tokens");
}

shape_list select_shapes(const options *options, const char *default_sizes) {
  if (options->column_major && options->shape_files.count == 0)
    usage_error("--column-major goes with --shapes");
  shape_list list = {0};
  for (size_t i = 0; i < options->sizes.count; i++)
    require(shapes_add_sizes(&list, options->sizes.items[i]));
  add_files(&list, options);
  if (options->sizes.count + options->shape_files.count == 0)
    require(shapes_add_sizes(&list, default_sizes));
  apply_features(&list, options);
  if (options->scalings)
    list = with_scalings(&list, options->scalings);
  if (options->transposes.count > 0)
    list = with_transposes(&list, &options->transposes);
  else
    apply_layout(&list, &options->entry.layout);
  if (options->shard)
    require(shapes_keep_shard(&list, options->shard));
  return list;
}
