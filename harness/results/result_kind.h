/* What the rows of each command hold. Code that reads saved results asks this, and names no kind. */
#pragma once

enum { MOST_KEYS = 8, RESULT_KIND_COUNT = 3 };

#define PHASE_COLUMNS "phase_forward_us,phase_head_us,phase_backward_us,phase_update_us"

/* Words and layers (784-100-10) sort rows into groups. The others tell the cases of a group apart. A shape is
 * the columns m, n, k and trans. A length is a count that reports show as 2^N where they can. */
typedef enum key_form { KEY_WORD, KEY_LAYERS, KEY_SHAPE, KEY_COUNT, KEY_LENGTH } key_form;

typedef struct key_column {
  const char *name, *option; /* the option that selects a value, if any does */
  key_form form;
  const char *prefix; /* what stands before its value in a row's name */
  /* What an absent or empty cell means for a row of this type. NULL for a column that format 1 has. Names
   * leave this value out, so that rows of every format match. */
  const char *(*default_for)(const char *type);
} key_column;

typedef struct result_kind {
  const char *name, *command; /* of its file, without .csv, and what writes it */
  const char *marks[3];       /* the columns by which a file is known */
  struct {
    const char *rate, *ratio, *share; /* work a second, against the baseline, and of the card's limit */
  } metrics;
  key_column keys[MOST_KEYS + 1]; /* besides kernel and cache; they end with one that has no name */
} result_kind;

extern const result_kind RESULT_KINDS[RESULT_KIND_COUNT];
