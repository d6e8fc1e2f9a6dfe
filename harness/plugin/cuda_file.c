/* A compiled CUDA file: a descriptor, or host functions and kernels that are called by their signatures. */
#include "common/status.h"
#include "harness/base/features.h"
#include "harness/check/element.h"
#include "harness/plugin/adapter.h"
#include "harness/plugin/exports.h"
#include "harness/plugin/loaded.h"
#include "harness/plugin/signature.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

/* For an exported gemm_ function that the adapter could not name, such as one in a namespace. */
#define DOCUMENTED_TYPE "void (int, int, int, void const*, void const*, void*, CUstream_st*)"

typedef struct cuda_function {
  adapted_function adapted;
  signature signature;
  sizes_function *launch_sizes; /* NULL for a host function */
} cuda_function;

static const cuda_function *function_of(const gemmlab_job *job) {
  return (const cuda_function *)owner_of(job)->functions + job->problem.type;
}

/* ---- Calling ---- */

typedef struct arguments {
  uint64_t values[ROLE_COUNT]; /* CUDA's hosts are little-endian, so a narrow one is at the start */
  void *addresses[ROLE_COUNT];
} arguments;

static void fill_arguments(arguments *filled, const signature *read, const function_view *view,
                           cudaStream_t stream) {
  const gemmlab_problem *p = &view->problem;
  const int64_t sizes[] = {p->m, p->n, p->k, p->lda, p->ldb, p->ldc};
  const void *const pointers[ROLE_COUNT] = {[ROLE_A] = view->operands.a,
                                            [ROLE_B] = view->operands.b,
                                            [ROLE_C] = view->operands.c,
                                            [ROLE_SCALE_A] = view->operands.scale_a,
                                            [ROLE_SCALE_B] = view->operands.scale_b,
                                            [ROLE_STREAM] = stream};
  for (int i = 0; i < read->count; i++) {
    const parameter *each = &read->parameters[i];
    if (each->role == ROLE_ALPHA || each->role == ROLE_BETA)
      filled->values[i] = element_bits(each->real_type, each->role == ROLE_ALPHA ? p->alpha : p->beta);
    else
      filled->values[i] =
          each->role <= ROLE_LDC ? (uint64_t)sizes[each->role] : (uintptr_t)pointers[each->role];
    filled->addresses[i] = &filled->values[i];
  }
}

static void call_as_documented(void *address, void **values) {
  typedef void documented(int m, int n, int k, void *a, void *b, void *c, void *stream);
  ((documented *)address)(*(int *)values[0], *(int *)values[1], *(int *)values[2], *(void **)values[3],
                          *(void **)values[4], *(void **)values[5], *(void **)values[6]);
}

static dim3 as_dim3(const long long *extents) {
  unsigned parts[3];
  for (int i = 0; i < 3; i++) /* the launch refuses 0 */
    parts[i] = extents[i] > 0 && extents[i] <= INT_MAX ? (unsigned)extents[i] : 0;
  return (dim3){parts[0], parts[1], parts[2]};
}

static gemmlab_status launch(const cuda_function *function, const gemmlab_problem *p, void **values,
                             cudaStream_t stream) {
  launch_sizes sizes;
  function->launch_sizes(p->m, p->n, p->k, &sizes);
  const long long *grid = sizes.grid, *block = sizes.block;
  const cudaError_t error = cudaLaunchKernel(function->adapted.address, as_dim3(grid), as_dim3(block), values,
                                             (size_t)sizes.shared_bytes, stream);
  if (error == cudaSuccess)
    return GEMMLAB_OK;
  cudaGetLastError();
  return gemmlab_fail(
      GEMMLAB_CUDA_ERROR,
      "the launch with grid %lld,%lld,%lld, block %lld,%lld,%lld and %lld bytes of dynamic shared "
      "memory was refused: %s",
      grid[0], grid[1], grid[2], block[0], block[1], block[2], sizes.shared_bytes, cudaGetErrorString(error));
}

static gemmlab_status run_function(const gemmlab_job *job, const gemmlab_operands *operands,
                                   cudaStream_t stream) {
  const cuda_function *function = function_of(job);
  const function_view view = view_of(job, operands);
  arguments filled;
  fill_arguments(&filled, &function->signature, &view, stream);
  if (function->launch_sizes)
    return launch(function, &view.problem, filled.addresses, stream);
  function->adapted.call(function->adapted.address, filled.addresses);
  return gemmlab_cuda_status(cudaGetLastError(), "a launch or another CUDA call in the file failed");
}

/* A kernel must opt in to more than 48 KiB. If the card has less than it asks for, the launch says so. */
static void allow_shared_memory(const cuda_function *function, const gemmlab_problem *p) {
  launch_sizes sizes;
  function->launch_sizes(p->m, p->n, p->k, &sizes);
  struct cudaFuncAttributes now;
  const void *kernel = function->adapted.address;
  if (cudaFuncGetAttributes(&now, kernel) == cudaSuccess &&
      sizes.shared_bytes > now.maxDynamicSharedSizeBytes)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, (int)sizes.shared_bytes);
  cudaGetLastError();
}

static gemmlab_status plan_function(gemmlab_job *job) {
  const cuda_function *function = function_of(job);
  const signature *read = &function->signature;
  GEMMLAB_TRY(refuse_for_function(job, false, read->takes_strides, read->takes_beta));
  const function_view view = view_of(job, &(gemmlab_operands){0});
  arguments filled;
  fill_arguments(&filled, read, &view, NULL);
  for (int i = 0; i < read->count; i++)
    if (read->parameters[i].role <= ROLE_LDC && filled.values[i] >> read->parameters[i].integer_bits)
      return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it takes sizes that fit its %s", read->parameters[i].type);
  if (function->launch_sizes)
    allow_shared_memory(function, &view.problem);
  return GEMMLAB_OK;
}

/* ---- Loading ---- */

/* Puts the function's name before the last failure's sentence. */
static gemmlab_status blame(const char *name) {
  char *reason = formatted("%s", gemmlab_last_error());
  gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s %s", name, reason);
  free(reason);
  return GEMMLAB_INVALID_ARGUMENT;
}

static gemmlab_status find_launch(cuda_function *function, const plugin *plugin, void *library,
                                  const char *name) {
  const bool has_launch = entry_has_launch(&plugin->request.entry);
  bool is_kernel = false;
  for (size_t i = 0; i < plugin->compiled.kernel_count; i++)
    is_kernel |= kernel_is_named(&plugin->compiled.kernels[i], name, has_launch);
  if (is_kernel && !has_launch)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "is a __global__ kernel, so it needs its launch, such as "
                                                  "--grid '(n+31)/32,(m+31)/32' --block 32,32");
  if (!is_kernel && has_launch)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "is a host function, and --grid, --block and --shared-bytes "
                        "are for a __global__ kernel that --entry names");
  function->launch_sizes = is_kernel ? (sizes_function *)dlsym(library, "gemmlab_launch_sizes") : NULL;
  return GEMMLAB_OK;
}

static void print_reading(FILE *reading, const char *name, const cuda_function *function,
                          const plugin *plugin, unsigned types) {
  const entry_request *entry = &plugin->request.entry;
  fprintf(reading, "  %s%s", function->launch_sizes ? "__global__ " : "", name);
  signature_print(reading, &function->signature);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    if (types & GEMMLAB_TYPE_BIT(type)) {
      const char *output = out_type_name((features){.out_type = plugin->outputs->of[type]});
      fprintf(reading, *output ? ", %s with %s output" : ", %s", gemmlab_type_name(type), output);
    }
  fprintf(reading, ", layout %s\n", entry->layout.name ? entry->layout.name : "NN");
  if (function->launch_sizes)
    fprintf(reading, "    grid (%s), block (%s), dynamic shared bytes %s\n", entry->grid ? entry->grid : "1",
            entry->block ? entry->block : "1", entry->shared_bytes ? entry->shared_bytes : "0");
}

static gemmlab_status adopt_function(loaded_plugin *loaded, void *library, const char *name,
                                     adapted_function adapted, FILE *reading) {
  const plugin_request *request = &loaded->plugin->request;
  cuda_function function = {.adapted = adapted};
  char *type = adapted.type ? demangled(adapted.type) : formatted(DOCUMENTED_TYPE);
  const gemmlab_status status = signature_read(&function.signature, type);
  free(type);
  const unsigned types =
      status == GEMMLAB_OK ? choose_entry_types(request, name, function.signature.types) : 0;
  if (types == 0 || find_launch(&function, loaded->plugin, library, name) != GEMMLAB_OK)
    return blame(name);
  const unsigned c_types = function.signature.c_types & ~GEMMLAB_TYPE_BIT(GEMMLAB_TF32);
  const bool c_is_typed = __builtin_popcount(c_types) == 1;
  for (gemmlab_type each = 0; each < GEMMLAB_TYPE_END; each++) {
    if (!(types & GEMMLAB_TYPE_BIT(each)))
      continue;
    ((cuda_function *)loaded->functions)[each] = function;
    settle_scales(loaded->plugin, each, function.signature.takes_scales);
    if (c_is_typed || !gemmlab_is_8_bit(each))
      settle_output(loaded->plugin, each, c_is_typed ? (gemmlab_type)__builtin_ctz(c_types) : each);
  }
  loaded->strategy.types |= types;
  loaded->offer.beta_types |= function.signature.takes_beta ? types : 0;
  print_reading(reading, name, &function, loaded->plugin, types);
  fputs(scales_reading(types, function.signature.takes_scales), reading);
  if (!adapted.type)
    fputs("    its parameters could not be read, so these are assumed\n", reading);
  return GEMMLAB_OK;
}

/* Beside a function with C linkage, one with C++ linkage is taken for a helper. */
static gemmlab_status adopt_short_forms(loaded_plugin *loaded, void *library, adapted_function *adapted,
                                        FILE *reading) {
  char names[GEMMLAB_TYPE_END][16];
  void *exported[GEMMLAB_TYPE_END];
  bool exports_any = false;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    snprintf(names[type], sizeof names[type], "gemm_%s", gemmlab_type_name(type));
    exported[type] = dlsym(library, names[type]);
    exports_any |= exported[type] != NULL;
  }
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    if (exports_any && adapted[type].address != exported[type])
      adapted[type] = (adapted_function){.address = exported[type], .call = call_as_documented};
    if (adapted[type].address)
      GEMMLAB_TRY(adopt_function(loaded, library, names[type], adapted[type], reading));
  }
  return loaded->strategy.types != 0
             ? GEMMLAB_OK
             : gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY,
                            "it has no function " SHORT_FORMS ", "
                            "and no descriptor gemmlab_strategy_NAME; name a function with --entry");
}

static gemmlab_status adopt_functions(loaded_plugin *loaded, void *library, FILE *reading) {
  loaded->strategy = (gemmlab_strategy){.version = GEMMLAB_STRATEGY_VERSION,
                                        .flags = GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_SCALING,
                                        .run = run_function};
  loaded->own_plan = plan_function;
  loaded->functions = must_have(calloc(GEMMLAB_TYPE_END, sizeof(cuda_function)));
  adapted_function adapted[GEMMLAB_TYPE_END] = {0};
  adapt_function *adapt = (adapt_function *)dlsym(library, "gemmlab_adapt");
  if (adapt)
    adapt(adapted);
  const char *entry = loaded->plugin->request.entry.name;
  if (!entry)
    return adopt_short_forms(loaded, library, adapted, reading);
  return adapted->address ? adopt_function(loaded, library, entry, *adapted, reading)
                          : gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY, "%s is not a function", entry);
}

static gemmlab_status adopt_descriptor(loaded_plugin *loaded, const gemmlab_strategy *descriptor) {
  const entry_request *entry = &loaded->plugin->request.entry;
  if (descriptor->version != GEMMLAB_STRATEGY_VERSION)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its descriptor has version %d, and this gemmlab reads %d",
                        descriptor->version, GEMMLAB_STRATEGY_VERSION);
  if (!descriptor->run || !(descriptor->types & EVERY_TYPE))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its descriptor needs `run` and `types`");
  if (entry_has_launch(entry) || entry->layout.column_major)
    return gemmlab_fail(
        GEMMLAB_INVALID_ARGUMENT,
        "a descriptor is row-major and launches its own kernels; name a function with --entry");
  loaded->strategy = *descriptor;
  loaded->offer.features =
      descriptor->flags & (GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE |
                           GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_SCALING);
  loaded->strategy.flags &= GEMMLAB_ON_HOST | GEMMLAB_TAKES_SCALARS | loaded->offer.features;
  loaded->own_plan = descriptor->plan;
  return GEMMLAB_OK;
}

gemmlab_status load_cuda_file(loaded_plugin *loaded, FILE *reading) {
  const plugin *plugin = loaded->plugin;
  char path[32], descriptor[EXPORT_NAME_BYTES];
  snprintf(path, sizeof path, "/proc/self/fd/%d", plugin->compiled.library);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s; --nvcc-flag=-lNAME links a library", dlerror());
  const int *multiples = dlsym(library, "gemm_multiples");
  for (int i = 0; i < 3 && multiples; i++)
    loaded->offer.multiples[i] = multiples[i];
  const int descriptors = plugin->request.entry.name
                              ? 0
                              : find_exports(plugin->compiled.library, "gemmlab_strategy_*", descriptor);
  if (descriptors > 1)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "it exports %d descriptors; give each a file", descriptors);
  if (descriptors == 0)
    return adopt_functions(loaded, library, reading);
  fprintf(reading, "  the descriptor %s\n", descriptor);
  return adopt_descriptor(loaded, dlsym(library, descriptor));
}
