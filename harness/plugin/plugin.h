/* A user's kernel file as a strategy. The parent compiles it; only workers load it. */
#pragma once

#include "harness/measure/worker.h"
#include "harness/plugin/kernel_file.h"

bool is_python_file(const char *path);

/* Whether the name ends in .cu or .py. */
bool is_kernel_file(const char *path);

/* The file's name without its folder and that ending. The caller frees it. */
char *plugin_name(const char *path);

/* Compiles the file and learns what it offers. Complains on failure. The request's texts must outlive the
 * plugin, which must not move. */
exit_status plugin_create(plugin *plugin, const plugin_request *request);
void plugin_destroy(plugin *plugin);

/* Importing PyTorch takes seconds, so where a Python file's text shows its types, it is first loaded by the
 * worker that will measure it. This does that, and complains on failure. */
exit_status plugin_load_in(const plugin *plugin, worker *worker);

/* Loads the file into this process. NULL, with gemmlab_last_error set, on failure. The strategy refuses sizes
 * that are not the declared multiples, and whatever a function's parameters cannot express. */
const gemmlab_strategy *plugin_strategy(const plugin *plugin);

/* After plugin_strategy: the multiples that the row-major m, n and k must be. */
const int64_t *plugin_multiples(const plugin *plugin);

/* The problem with the C that the file's function is known to give, and with scales if it needs them. */
gemmlab_problem plugin_fitted(const plugin *plugin, gemmlab_problem problem);

/* In a worker: whether only a call can show which output its function for this type gives. */
bool plugin_output_is_open(const plugin *plugin, gemmlab_type type);

/* Each kernel's registers, shared memory and spills. */
void print_resources(FILE *stream, const plugin *plugin);

/* Calls `take` with each option, and its value, that repeats the request but for its file and types. */
void list_request_options(const plugin_request *request,
                          void (*take)(void *context, const char *option, const char *value), void *context);
