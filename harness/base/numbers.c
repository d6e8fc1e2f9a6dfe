#include "harness/base/numbers.h"

#include "harness/base/complain.h"
#include "harness/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Reads the digits at *text, and moves past them. */
static bool take_digits(const char **text, int64_t *value) {
  if (!isdigit((unsigned char)**text))
    return false;
  char *end;
  errno = 0;
  *value = strtoll(*text, &end, 10);
  *text = end;
  return errno == 0;
}

static bool take_integer(const char **text, int64_t *value) {
  if (!take_digits(text, value))
    return false;
  if (**text != '^')
    return true;
  ++*text;
  int64_t base = *value, exponent;
  if (!take_digits(text, &exponent) || exponent > 63)
    return false;
  for (*value = 1; exponent > 0; exponent--)
    if (__builtin_mul_overflow(*value, base, value))
      return false;
  return true;
}

bool parse_integer(const char *what, const char *text, int64_t least, int64_t most, int64_t *value) {
  const char *rest = text;
  int64_t parsed;
  if (!take_integer(&rest, &parsed) || *rest || parsed < least || parsed > most)
    return complain("%s: '%.80s' is not a whole number from %" PRId64 " to %" PRId64, what, text, least,
                    most);
  *value = parsed;
  return true;
}

bool parse_real(const char *what, const char *text, double least, double most, double *value) {
  char *end;
  const double parsed = strtod(text, &end);
  if (end == text || *end || !(parsed >= least && parsed <= most))
    return complain("%s: '%.80s' is not a number from %g to %g%s", what, text, least, most,
                    strchr(text, ',') ? " (decimals follow a point)" : "");
  *value = parsed;
  return true;
}

typedef struct range {
  int64_t first, last, step;
  bool adds;
} range;

static bool read_range(const char *text, range *range) {
  *range = (struct range){.step = 2};
  if (!take_integer(&text, &range->first))
    return false;
  range->last = range->first;
  if (strncmp(text, "..", 2) != 0)
    return !*text;
  text += 2;
  if (!take_integer(&text, &range->last))
    return false;
  if (!*text)
    return true;
  const char operation = *text++;
  range->adds = operation == '+';
  return (range->adds || operation == '*') && take_integer(&text, &range->step) && !*text &&
         range->step >= (range->adds ? 1 : 2);
}

bool parse_range(const char *what, const char *text, int64_t most, integer_list *list) {
  range range;
  if (!read_range(text, &range) || range.first < 1 || range.last < range.first || range.last > most)
    return complain("%s: '%.80s' is neither a whole number from 1 to %" PRId64
                    " nor a rising range of them, such as 64..1024 (doubling), 100..500+100 or 10..1000*10",
                    what, text, most);
  for (int64_t value = range.first; value <= range.last;) {
    if (list->count == LIST_MAX_ITEMS)
      return complain("%s: '%.80s' goes past the limit of %d values", what, text, LIST_MAX_ITEMS);
    list->items = with_room(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = value;
    if (range.adds ? __builtin_add_overflow(value, range.step, &value)
                   : __builtin_mul_overflow(value, range.step, &value))
      break;
  }
  return true;
}

static bool has_comma_between_thousands(const char *text) {
  for (const char *comma = strstr(text, ",0"); comma; comma = strstr(comma + 1, ",0"))
    if (strspn(comma + 1, "0123456789") == 3)
      return true;
  return false;
}

bool parse_items(const char *what, const char *text, bool (*take)(char *item, void *context), void *context) {
  if (has_comma_between_thousands(text))
    return complain("%s: '%.80s' could be read two ways; write numbers without a comma between thousands",
                    what, text);
  if (!text[strspn(text, ", ")])
    return complain("%s: '%.80s' lists nothing", what, text);
  char *copy = must_have(strdup(text));
  bool is_taken = true;
  for (char *rest = copy; rest && is_taken;) {
    char *item = trimmed(strsep(&rest, ","));
    is_taken = !*item || take(item, context);
  }
  free(copy);
  return is_taken;
}

typedef struct list_reading {
  const char *what;
  int64_t most;
  integer_list *list;
} list_reading;

static bool take_range(char *item, void *context) {
  const list_reading *reading = context;
  return parse_range(reading->what, item, reading->most, reading->list);
}

bool parse_integers(const char *what, const char *text, int64_t most, integer_list *list) {
  return parse_items(what, text, take_range, &(list_reading){what, most, list});
}
