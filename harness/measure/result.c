#include "harness/measure/result.h"

#include "harness/base/complain.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *cache_mode_name(cache_mode mode) {
  static const char *const names[] = {
      [CACHE_WARM] = "warm", [CACHE_COLD] = "cold", [CACHE_ROTATING] = "rotating"};
  return names[mode];
}

char *cache_modes_text(unsigned caches) {
  char *text;
  size_t size;
  FILE *stream = must_have(open_memstream(&text, &size));
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (caches & CACHE_BIT(mode))
      fprintf(stream, "%s%s", caches & (CACHE_BIT(mode) - 1) ? "," : "", cache_mode_name(mode));
  fclose(stream);
  return text;
}

const char *row_status_name(row_status status) {
  static const char *const names[] = {[ROW_OK] = "ok",
                                      [ROW_SKIPPED] = "skipped",
                                      [ROW_WRONG] = "wrong",
                                      [ROW_CRASHED] = "crashed",
                                      [ROW_TIMEOUT] = "timeout"};
  return names[status];
}

bool result_fail(result *result, row_status status, const char *format, ...) {
  char note[NOTE_BYTES]; /* an argument may be the old note */
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(note, sizeof note, format, arguments);
  va_end(arguments);
  snprintf(result->note, sizeof result->note, "%s", note);
  result->status = status;
  return false;
}

void result_remark(result *result, const char *format, ...) {
  char remark[NOTE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(remark, sizeof remark, format, arguments);
  va_end(arguments);
  const size_t used = strlen(result->note);
  if (!strstr(result->note, remark))
    snprintf(result->note + used, sizeof result->note - used, "%s%s", used ? "; " : "", remark);
}
