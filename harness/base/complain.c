#include "harness/base/complain.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static char sentence[8192];

bool complain(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(sentence, sizeof sentence, format, arguments);
  va_end(arguments);
  fprintf(stderr, "gemmlab: %s\n", sentence);
  return false;
}

void usage_error(const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  complain("%s", text);
  exit(EXIT_USAGE);
}

const char *last_complaint(void) { return sentence; }

void *must_have(void *memory) {
  if (!memory) {
    complain("out of host memory");
    exit(EXIT_ENVIRONMENT);
  }
  return memory;
}

void *with_room(void *items, size_t count, size_t item_size) {
  const bool is_full = (count & (count - 1)) == 0; /* the capacity is always a power of two */
  return is_full ? must_have(reallocarray(items, count ? 2 * count : 1, item_size)) : items;
}

char *formatted(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return must_have(length < 0 ? NULL : text);
}
