/* The winners that `gemmlab tune` measured, which `best` prefers to its own choice. docs/choice.md has the
 * format. */
#pragma once

#include "core/best.h"

/* The columns that a file must have, in any order. The library also reads those of the features. */
#define GEMMLAB_TUNING_COLUMNS "type,m,n,k,trans,choice,release,card"

/* The `card` column: all that the choice depends on. */
typedef struct gemmlab_card_name {
  char text[96];
} gemmlab_card_name;
gemmlab_card_name gemmlab_name_card(const gemmlab_card *card);

typedef struct gemmlab_tuning gemmlab_tuning;

/* Fails only if the file cannot be read. The caller frees the tuning with free(). */
gemmlab_status gemmlab_tuning_read(const char *path, gemmlab_tuning **tuning);

typedef struct gemmlab_tuning_counts {
  bool has_header;
  size_t usable, other_card, other_release, damaged; /* rows */
} gemmlab_tuning_counts;
gemmlab_tuning_counts gemmlab_tuning_count(const gemmlab_tuning *tuning, const gemmlab_card *card);

/* From the last usable row for this problem, in the file of gemmlab_use_tuning or GEMMLAB_TUNING. False if
 * there is none. */
bool gemmlab_tuned_choice(const gemmlab_problem *problem, const gemmlab_card *card, gemmlab_choice *choice);
