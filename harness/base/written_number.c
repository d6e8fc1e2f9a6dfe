#include "harness/base/written_number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 64 };

static size_t digits_at(const char *text) { return strspn(text, "0123456789"); }

/* The length of the mark at `text`, if it is one that can stand between thousands and three digits follow. */
static size_t thousands_mark_at(const char *text) {
  static const char *const marks[] = {",", ".", " ", "'", "_", "\u00a0", "\u202f", "\u2019"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    const size_t length = strlen(marks[i]);
    if (strncmp(text, marks[i], length) == 0 && digits_at(text + length) == 3)
      return length;
  }
  return 0;
}

/* Appends the digits of the groups of thousands at *text to `plain`, and moves past them. A lone group after
 * a point or a comma is left to be read as decimals. */
static void take_thousands(const char **text, char *plain, written_number *number) {
  const char *first = *text;
  const size_t mark = thousands_mark_at(first);
  if (mark == 0)
    return;
  const char after = first[mark + 3];
  if (strchr(".,", *first) && after != '.' && after != ',') {
    number->is_ambiguous = after == '\0';
    return;
  }
  for (; thousands_mark_at(*text) == mark && strncmp(*text, first, mark) == 0; *text += mark + 3)
    strncat(plain, *text + mark, 3);
}

written_number read_written_number(const char *text) {
  written_number number = {0};
  char plain[LONGEST_NUMBER + 1] = "";
  const size_t sign = *text == '-' || *text == '+', leading = digits_at(text + sign);
  if (strnlen(text, LONGEST_NUMBER) == LONGEST_NUMBER)
    return number;
  memcpy(plain, text, sign + leading);
  const char *after_leading = text + sign + leading, *rest = after_leading;
  if (leading >= 1 && leading <= 3 && text[sign] != '0')
    take_thousands(&rest, plain, &number);
  size_t length = strlen(plain);
  if ((*rest == '.' || *rest == ',') && (rest == after_leading || *rest != *after_leading)) {
    number.decimal_mark = *rest++;
    plain[length++] = '.';
  }
  if (rest[strspn(rest, "0123456789eE+-")])
    return (written_number){0};
  memcpy(plain + length, rest, strlen(rest) + 1);
  char *end;
  number.value = strtold(plain, &end);
  number.is_number = end != plain && !*end && isfinite((double)number.value);
  return number.is_number ? number : (written_number){0};
}
