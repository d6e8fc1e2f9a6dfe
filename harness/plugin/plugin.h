/* A user's kernel file as a strategy. The parent compiles it; only workers load it. */
#pragma once

#include "gemmlab.h"
#include "harness/plugin/compiler.h"

/* What loading the file shows. The types are GEMMLAB_TYPE_BIT. */
typedef struct plugin_offer {
  unsigned types;
  unsigned beta_types; /* whose functions take alpha and beta */
  bool on_host;
  bool returns_result;  /* one of its functions does, rather than fill C */
  int64_t multiples[3]; /* that the row-major m, n and k must be; at least 1 */
  char reading[2048];   /* how its functions were understood, as indented lines */
} plugin_offer;

typedef struct plugin {
  plugin_request request;
  char *name;
  char *selector; /* the shell words that ask for it again */
  compilation compiled;
  plugin_offer offer;
  struct loaded_plugin *loaded;
} plugin;

bool is_python_file(const char *path);

/* Whether the name ends in .cu or .py. */
bool is_kernel_file(const char *path);

/* The file's name without its folder and that ending. The caller frees it. */
char *plugin_name(const char *path);

/* Compiles the file and learns what it offers. Complains on failure. The request's texts must outlive the
 * plugin, which must not move. */
exit_status plugin_create(plugin *plugin, const plugin_request *request);
void plugin_destroy(plugin *plugin);

/* Loads the file into this process. NULL, with gemmlab_last_error set, on failure. The strategy refuses sizes
 * that are not the declared multiples, and whatever a function's parameters cannot express. */
const gemmlab_strategy *plugin_strategy(const plugin *plugin);

/* Each kernel's registers, shared memory and spills. */
void print_resources(FILE *stream, const plugin *plugin);

/* Calls `take` with each option, and its value, that repeats the request but for its file and types. */
void list_request_options(const plugin_request *request,
                          void (*take)(void *context, const char *option, const char *value), void *context);
