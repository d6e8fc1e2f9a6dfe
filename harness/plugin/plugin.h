/* A user's kernel file as a strategy. The parent compiles it; only workers load it. */
#pragma once

#include "gemmlab.h"
#include "harness/plugin/compiler.h"

typedef struct plugin_request {
  const char *path;
  int arch;
  char *const *flags;
  size_t flag_count;
  const int64_t *multiples; /* three; one that is not 0 replaces the file's own */
} plugin_request;

typedef struct plugin {
  char *name;
  char *selector; /* the shell words that ask for it again */
  compilation compiled;
  unsigned types;
  bool on_host;
  int64_t multiples[3]; /* of m, n and k, that it needs; at least 1 */
  struct loaded_plugin *loaded;
} plugin;

/* The file's name without its folder and .cu. The caller frees it. */
char *plugin_name(const char *path);

/* Compiles the file and learns what it offers. Complains on failure. */
exit_status plugin_create(plugin *plugin, const plugin_request *request);
void plugin_destroy(plugin *plugin);

/* Loads the file into this process. NULL, with gemmlab_last_error set, on failure. The strategy refuses sizes
 * that are not the declared multiples, and for plain functions anything but a dense C = A * B. */
const gemmlab_strategy *plugin_strategy(const plugin *plugin);
