#include "harness/plugin/plugin.h"

#include "common/status.h"
#include "harness/base/text.h"
#include "harness/plugin/candidates.h"
#include "harness/plugin/loaded.h"
#include "harness/plugin/python_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define LOADING_LIMIT_S 60.0

static gemmlab_status plan(gemmlab_job *job) {
  const loaded_plugin *loaded = owner_of(job);
  const gemmlab_problem *p = &job->problem;
  const int64_t *multiples = loaded->offer.multiples;
  if (p->m % multiples[0] != 0 || p->n % multiples[1] != 0 || p->k % multiples[2] != 0)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it needs multiples of %" PRId64 "x%" PRId64 "x%" PRId64,
                        multiples[0], multiples[1], multiples[2]);
  /* The user's code has no way to set a sentence, and an old one must not pass for its own. */
  gemmlab_fail(GEMMLAB_OK, "the file's own function returned a failure");
  return loaded->own_plan ? loaded->own_plan(job) : GEMMLAB_OK;
}

static gemmlab_status settle_multiples(int64_t multiples[3], const plugin_request *request) {
  for (int i = 0; i < 3; i++) {
    if (multiples[i] < 1)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                          "gemm_multiples holds %" PRId64 "; each of the three is at least 1", multiples[i]);
    multiples[i] = request->multiples[i] > 0 ? request->multiples[i] : multiples[i];
  }
  if (request->entry.layout.column_major) {
    const int64_t of_m = multiples[0];
    multiples[0] = multiples[1];
    multiples[1] = of_m;
  }
  return GEMMLAB_OK;
}

static gemmlab_status load(const plugin *plugin) {
  loaded_plugin *loaded = plugin->loaded;
  *loaded = (loaded_plugin){.plugin = plugin, .offer.multiples = {1, 1, 1}};
  plugin_offer *offer = &loaded->offer;
  FILE *reading = must_have(fmemopen(offer->reading, sizeof offer->reading - 1, "w"));
  const gemmlab_status status = is_python_file(plugin->request.path) ? load_python_file(loaded, reading)
                                                                     : load_cuda_file(loaded, reading);
  fclose(reading);
  GEMMLAB_TRY(status);
  GEMMLAB_TRY(settle_multiples(offer->multiples, &plugin->request));
  offer->types = loaded->strategy.types;
  offer->on_host = loaded->strategy.flags & GEMMLAB_ON_HOST;
  loaded->strategy.plan = plan;
  loaded->strategy.name = plugin->name;
  return GEMMLAB_OK;
}

const gemmlab_strategy *plugin_strategy(const plugin *plugin) {
  return plugin->loaded->strategy.plan == plan || load(plugin) == GEMMLAB_OK ? &plugin->loaded->strategy
                                                                             : NULL;
}

const int64_t *plugin_multiples(const plugin *plugin) { return plugin->loaded->offer.multiples; }

gemmlab_problem plugin_fitted(const plugin *plugin, gemmlab_problem problem) {
  const output_types *outputs = plugin->outputs;
  if (outputs->of[problem.type])
    problem.out_type = outputs->of[problem.type];
  if (problem.type == GEMMLAB_I8 && outputs->scaled & GEMMLAB_TYPE_BIT(GEMMLAB_I8)) {
    problem.scaling = problem.scaling ? problem.scaling : GEMMLAB_SCALING_TENSOR;
    problem.out_type = problem.out_type ? problem.out_type : GEMMLAB_OUT_BF16;
  }
  return problem;
}

bool plugin_output_is_open(const plugin *plugin, gemmlab_type type) {
  return plugin_strategy(plugin) &&
         plugin->loaded->returning_types & ~plugin->outputs->known & GEMMLAB_TYPE_BIT(type) &&
         gemmlab_type_size(type) <= 2;
}

/* Loading runs the file's own code, so even a look at it needs a worker. */
typedef struct inspection {
  const plugin *plugin;
  plugin_offer offer;
  gemmlab_status status;
  char failure[512];
} inspection;

static bool inspect(void *context) {
  inspection *seen = context;
  worker_suspect(0, LOADING_LIMIT_S);
  seen->status = load(seen->plugin);
  snprintf(seen->failure, sizeof seen->failure, "%s", gemmlab_last_error());
  seen->offer = seen->plugin->loaded->offer;
  return seen->plugin->is_skimmed && seen->status == GEMMLAB_OK; /* else the worker has done its work */
}

static exit_status inspect_in(const plugin *plugin, worker *worker) {
  const char *path = plugin->request.path;
  inspection *seen = plugin->inspection;
  const task_report report = worker_run(worker, inspect, seen);
  exit_status status = EXIT_FINE;
  if (report.end == TASK_INTERRUPTED) {
    status = EXIT_ENVIRONMENT;
  } else if (report.end != TASK_DONE) {
    complain("%s: the process that loaded it %s", path,
             report.end == TASK_DIED ? report.death : "did not finish");
    status = EXIT_FAULT;
  } else if (seen->status != GEMMLAB_OK) {
    complain("%s: %s", path, seen->failure);
    status = seen->status == GEMMLAB_NO_DEVICE ? EXIT_ENVIRONMENT : EXIT_USAGE;
  }
  if (seen->status == GEMMLAB_UNKNOWN_STRATEGY && !is_python_file(path))
    print_candidates(stderr, path, &plugin->compiled);
  return status;
}

static exit_status learn_offer(plugin *plugin) {
  const exit_status status = inspect_in(plugin, &(worker){0});
  plugin->offer = plugin->inspection->offer;
  return status;
}

exit_status plugin_load_in(const plugin *plugin, worker *worker) {
  if (!plugin->is_skimmed)
    return EXIT_FINE;
  const exit_status status = inspect_in(plugin, worker);
  if (status == EXIT_FINE)
    fputs(plugin->inspection->offer.reading, stderr);
  return status;
}

static bool ends_in(const char *path, const char *ending) {
  const char *name = basename(path), *dot = strrchr(name, '.');
  return dot && dot > name && strcasecmp(dot, ending) == 0;
}

bool is_python_file(const char *path) { return ends_in(path, ".py"); }

bool is_kernel_file(const char *path) { return ends_in(path, ".cu") || is_python_file(path); }

char *plugin_name(const char *path) {
  const char *name = basename(path);
  return must_have(strndup(name, strlen(name) - (is_kernel_file(path) ? strlen(".cu") : 0)));
}

void list_request_options(const plugin_request *request,
                          void (*take)(void *context, const char *option, const char *value), void *context) {
  const entry_request *entry = &request->entry;
  const char *const texts[][2] = {{"--entry", entry->name},
                                  {"--grid", entry->grid},
                                  {"--block", entry->block},
                                  {"--shared-bytes", entry->shared_bytes},
                                  {"--layout", entry->layout.name}};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    if (texts[i][1])
      take(context, texts[i][0], texts[i][1]);
  for (size_t i = 0; i < request->flag_count; i++)
    take(context, "--nvcc-flag", request->flags[i]);
  const int64_t *multiples = request->multiples;
  char *sizes = formatted("%" PRId64 "x%" PRId64 "x%" PRId64, multiples[0], multiples[1], multiples[2]);
  if (multiples[0] > 0)
    take(context, "--multiples", sizes);
  free(sizes);
}

static void put_option(void *stream, const char *option, const char *value) {
  fprintf(stream, " %s ", option);
  write_text(stream, TEXT_SHELL, value);
}

static char *selector_of(const plugin_request *request) {
  char *text = NULL;
  size_t size;
  FILE *stream = must_have(open_memstream(&text, &size));
  fputs("--kernel-file ", stream);
  write_text(stream, TEXT_SHELL, request->path);
  list_request_options(request, put_option, stream);
  fclose(stream);
  return must_have(text);
}

exit_status plugin_create(plugin *plugin, const plugin_request *request) {
  *plugin = (struct plugin){.request = *request,
                            .name = request->row_name ? formatted("%s", request->row_name)
                                                      : plugin_name(request->path),
                            .selector = selector_of(request),
                            .compiled.library = -1,
                            .loaded = must_have(calloc(1, sizeof *plugin->loaded))};
  plugin->inspection = shared_memory(sizeof *plugin->inspection);
  plugin->inspection->plugin = plugin;
  plugin->outputs = shared_memory(sizeof *plugin->outputs);
  if (is_python_file(request->path)) {
    plugin->offer.types = python_skim_types(request);
    plugin->is_skimmed = plugin->offer.types != 0;
    return plugin->is_skimmed ? EXIT_FINE : learn_offer(plugin);
  }
  const exit_status status = compile_kernel_file(request, &plugin->compiled);
  if (status == EXIT_USAGE && plugin->compiled.only_entry_fails)
    print_candidates(stderr, request->path, &plugin->compiled);
  return status == EXIT_FINE ? learn_offer(plugin) : status;
}

void plugin_destroy(plugin *plugin) {
  /* dlopen knows a library by its path, so a loaded file keeps its descriptor's number to itself. */
  if (plugin->compiled.library >= 0 && plugin->loaded->strategy.plan != plan)
    close(plugin->compiled.library);
  shared_memory_free(plugin->inspection, sizeof *plugin->inspection);
  shared_memory_free(plugin->outputs, sizeof *plugin->outputs);
  free(plugin->compiled.kernels);
  free(plugin->loaded->functions);
  free(plugin->loaded);
  free(plugin->selector);
  free(plugin->name);
}

void print_resources(FILE *stream, const plugin *plugin) {
  if (plugin->compiled.kernel_count > 0)
    fprintf(stream, "\nKernels of %s, as compiled\n", plugin->name);
  for (size_t i = 0; i < plugin->compiled.kernel_count; i++) {
    const kernel_resources *kernel = &plugin->compiled.kernels[i];
    fprintf(stream, "  %s: %ld registers, %ld bytes of static shared memory, %ld bytes of spills\n",
            kernel->name, kernel->registers, kernel->shared_bytes, kernel->spill_bytes);
  }
}
