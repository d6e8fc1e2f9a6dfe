#include "harness/plugin/plugin.h"

#include "common/status.h"
#include "harness/base/text.h"
#include "harness/measure/worker.h"
#include "harness/plugin/exports.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define LOADING_LIMIT_S 60.0

typedef void plain_function(int m, int n, int k, const void *a, const void *b, void *c, cudaStream_t stream);

typedef struct loaded_plugin {
  gemmlab_strategy strategy; /* first, so that a job's pointer to it leads back here */
  gemmlab_status (*own_plan)(gemmlab_job *job);
  plain_function *functions[GEMMLAB_TYPE_COUNT];
  int64_t multiples[3];
} loaded_plugin;

static const loaded_plugin *owner_of(const gemmlab_job *job) { return (const loaded_plugin *)job->strategy; }

static gemmlab_status plan(gemmlab_job *job) {
  const loaded_plugin *loaded = owner_of(job);
  const gemmlab_problem *p = &job->problem;
  const int64_t *multiples = loaded->multiples;
  if (p->m % multiples[0] != 0 || p->n % multiples[1] != 0 || p->k % multiples[2] != 0)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it needs multiples of %" PRId64 "x%" PRId64 "x%" PRId64,
                        multiples[0], multiples[1], multiples[2]);
  /* The user's code has no way to set a sentence, and an old one must not pass for its own. */
  gemmlab_fail(GEMMLAB_OK, "the file's own function returned a failure");
  return loaded->own_plan ? loaded->own_plan(job) : GEMMLAB_OK;
}

static const char *refuse_for_plain(const gemmlab_problem *p, const gemmlab_card *card) {
  (void)card;
  if (p->trans_a || p->trans_b)
    return "a plain function takes no transposes; a descriptor can";
  if (p->lda != p->k || p->ldb != p->n || p->ldc != p->n || p->alpha != 1 || p->beta != 0)
    return "a plain function computes only a dense C = A * B";
  return (p->m | p->n | p->k) > INT_MAX ? "a plain function takes sizes that fit an int" : NULL;
}

static gemmlab_status run_plain(const gemmlab_job *job, const gemmlab_operands *operands,
                                cudaStream_t stream) {
  const gemmlab_problem *p = &job->problem;
  owner_of(job)->functions[p->type]((int)p->m, (int)p->n, (int)p->k, operands->a, operands->b, operands->c,
                                    stream);
  return gemmlab_cuda_status(cudaGetLastError(), "a launch or another CUDA call in the file failed");
}

static gemmlab_status adopt_functions(loaded_plugin *loaded, void *library, int file) {
  loaded->strategy =
      (gemmlab_strategy){.version = GEMMLAB_STRATEGY_VERSION, .refuse = refuse_for_plain, .run = run_plain};
  char name[16], found[EXPORT_NAME_BYTES];
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
    snprintf(name, sizeof name, "gemm_%s", gemmlab_type_name(type));
    loaded->functions[type] = (plain_function *)dlsym(library, name);
    loaded->strategy.types |= loaded->functions[type] ? GEMMLAB_TYPE_BIT(type) : 0;
  }
  if (loaded->strategy.types != 0)
    return GEMMLAB_OK;
  if (find_exports(file, "_Z?gemm_*", found) > 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its gemm_ function needs extern \"C\" in front");
  return gemmlab_fail(
      GEMMLAB_INVALID_ARGUMENT,
      "it exports no function gemm_f32, gemm_f64, gemm_i32, gemm_tf32, gemm_f16 or gemm_bf16, "
      "and no descriptor gemmlab_strategy_NAME; each needs extern \"C\" in front");
}

static gemmlab_status adopt_descriptor(loaded_plugin *loaded, const gemmlab_strategy *descriptor) {
  if (descriptor->version != GEMMLAB_STRATEGY_VERSION)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its descriptor has version %d, and this gemmlab reads %d",
                        descriptor->version, GEMMLAB_STRATEGY_VERSION);
  if (!descriptor->run || !(descriptor->types & GEMMLAB_ALL_TYPES))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its descriptor needs `run` and `types`");
  loaded->strategy = *descriptor;
  loaded->strategy.flags &= GEMMLAB_ON_HOST;
  loaded->own_plan = descriptor->plan;
  return GEMMLAB_OK;
}

static gemmlab_status adopt_multiples(const plugin *plugin, void *library) {
  const int *declared = dlsym(library, "gemm_multiples");
  for (int i = 0; i < 3; i++) {
    const int own = declared ? declared[i] : 1;
    if (own < 1)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                          "gemm_multiples holds %d; each of the three is at least 1", own);
    plugin->loaded->multiples[i] = plugin->multiples[i] > 0 ? plugin->multiples[i] : own;
  }
  return GEMMLAB_OK;
}

static gemmlab_status load(const plugin *plugin) {
  char path[32], descriptor[EXPORT_NAME_BYTES];
  snprintf(path, sizeof path, "/proc/self/fd/%d", plugin->compiled.library);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s; --nvcc-flag=-lNAME links a library", dlerror());
  loaded_plugin *loaded = plugin->loaded;
  const int descriptors = find_exports(plugin->compiled.library, "gemmlab_strategy_*", descriptor);
  if (descriptors > 1)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "it exports %d descriptors; give each a file", descriptors);
  GEMMLAB_TRY(descriptors == 1 ? adopt_descriptor(loaded, dlsym(library, descriptor))
                               : adopt_functions(loaded, library, plugin->compiled.library));
  GEMMLAB_TRY(adopt_multiples(plugin, library));
  loaded->strategy.plan = plan;
  loaded->strategy.name = plugin->name;
  return GEMMLAB_OK;
}

const gemmlab_strategy *plugin_strategy(const plugin *plugin) {
  return plugin->loaded->strategy.plan == plan || load(plugin) == GEMMLAB_OK ? &plugin->loaded->strategy
                                                                             : NULL;
}

/* Loading runs the file's static constructors, so even a look at it needs a worker. */
typedef struct inspection {
  plugin plugin;
  char failure[512];
} inspection;

static bool inspect(void *context) {
  inspection *seen = context;
  worker_suspect(0, LOADING_LIMIT_S);
  const gemmlab_strategy *strategy = plugin_strategy(&seen->plugin);
  if (!strategy) {
    snprintf(seen->failure, sizeof seen->failure, "%s", gemmlab_last_error());
    return true;
  }
  seen->plugin.types = strategy->types;
  seen->plugin.on_host = strategy->flags & GEMMLAB_ON_HOST;
  memcpy(seen->plugin.multiples, seen->plugin.loaded->multiples, sizeof seen->plugin.multiples);
  return true;
}

static exit_status learn_offer(plugin *plugin, const char *path) {
  inspection *seen = shared_memory(sizeof *seen);
  seen->plugin = *plugin;
  worker worker = {0};
  const task_report report = worker_run(&worker, inspect, seen);
  worker_stop(&worker);
  exit_status status = EXIT_FINE;
  if (report.end != TASK_DONE) {
    complain("%s: the process that loaded it %s", path,
             report.end == TASK_DIED ? report.death : "did not finish");
    status = EXIT_FAULT;
  } else if (*seen->failure) {
    complain("%s: %s", path, seen->failure);
    status = EXIT_USAGE;
  }
  *plugin = seen->plugin;
  shared_memory_free(seen, sizeof *seen);
  return status;
}

char *plugin_name(const char *path) {
  const char *name = basename(path);
  const size_t length = strlen(name);
  const bool has_suffix = length > 3 && strcasecmp(name + length - 3, ".cu") == 0;
  return must_have(strndup(name, has_suffix ? length - 3 : length));
}

static char *selector_of(const plugin_request *request) {
  char *text = NULL;
  size_t size;
  FILE *stream = must_have(open_memstream(&text, &size));
  fputs("--kernel-file ", stream);
  write_text(stream, TEXT_SHELL, request->path);
  for (size_t i = 0; i < request->flag_count; i++) {
    fputs(" --nvcc-flag ", stream);
    write_text(stream, TEXT_SHELL, request->flags[i]);
  }
  const int64_t *multiples = request->multiples;
  if (multiples[0] > 0)
    fprintf(stream, " --multiples %" PRId64 "x%" PRId64 "x%" PRId64, multiples[0], multiples[1],
            multiples[2]);
  fclose(stream);
  return must_have(text);
}

exit_status plugin_create(plugin *plugin, const plugin_request *request) {
  *plugin = (struct plugin){.name = plugin_name(request->path),
                            .selector = selector_of(request),
                            .loaded = must_have(calloc(1, sizeof *plugin->loaded))};
  memcpy(plugin->multiples, request->multiples, sizeof plugin->multiples);
  const exit_status status = compile_kernel_file(request->path, request->arch, request->flags,
                                                 request->flag_count, &plugin->compiled);
  return status == EXIT_FINE ? learn_offer(plugin, request->path) : status;
}

void plugin_destroy(plugin *plugin) {
  /* dlopen knows a library by its path, so a loaded file keeps its descriptor's number to itself. */
  if (plugin->compiled.library >= 0 && plugin->loaded->strategy.plan != plan)
    close(plugin->compiled.library);
  free(plugin->compiled.kernels);
  free(plugin->loaded);
  free(plugin->selector);
  free(plugin->name);
}
