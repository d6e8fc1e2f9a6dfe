/* Numbers and lists of numbers in a command line. `what` names the option in a complaint, as in "--seed". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIST_MAX_ITEMS 1000000

/* Decimal digits, or a power such as 2^16, from `least` to `most`. */
bool parse_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value);

/* A finite number with a decimal point, from `least` to `most`. */
bool parse_real(const char *what, const char *text, double least, double most, double *value);

typedef struct integer_list {
  int64_t *items; /* the caller frees it */
  size_t count;
} integer_list;

/* Appends one item of such a list as parse_integers takes. */
bool parse_range(const char *what, const char *text, int64_t most, integer_list *list);

/* Calls `take` on each trimmed item between the commas of `text`, until one fails. Refuses "1,024". */
bool parse_items(const char *what, const char *text, bool (*take)(char *item, void *context), void *context);

/* Appends a comma-separated list of integers from 1 to `most`, in order, repeats kept. An item may be a
 * range: FIRST..LAST doubles, FIRST..LAST+STEP adds and FIRST..LAST*FACTOR multiplies, while LAST is not
 * passed. */
bool parse_integers(const char *what, const char *text, int64_t most, integer_list *list);
