/* A user's kernel file, and what is known of it. */
#pragma once

#include "gemmlab.h"
#include "harness/plugin/compiler.h"

/* What loading the file shows. The types are GEMMLAB_TYPE_BIT. */
typedef struct plugin_offer {
  unsigned types;
  unsigned beta_types; /* whose functions take alpha and beta */
  unsigned features;   /* the GEMMLAB_TAKES_ flags of a descriptor */
  bool on_host;
  int64_t multiples[3]; /* that the row-major m, n and k must be; at least 1 */
  char reading[2048];   /* how its functions were understood, as indented lines */
} plugin_offer;

/* What the functions' C is. The sets hold GEMMLAB_TYPE_BIT. */
typedef struct output_types {
  unsigned known; /* the others take any C, or have not shown theirs yet */
  gemmlab_out_type of[GEMMLAB_TYPE_END];
  unsigned scaled, unscaled; /* the 8-bit types whose functions take scales, and those that take none */
} output_types;

typedef struct plugin {
  plugin_request request;
  char *name;
  char *selector; /* the shell words that ask for it again */
  compilation compiled;
  plugin_offer offer;
  bool is_skimmed;               /* it has not been loaded yet, and the offer holds only its types */
  struct inspection *inspection; /* shared with the workers */
  output_types *outputs;         /* likewise */
  struct loaded_plugin *loaded;
} plugin;
