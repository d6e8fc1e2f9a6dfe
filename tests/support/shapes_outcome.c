#include "tests/support/shapes_outcome.h"

#include "harness/base/complain.h"
#include "tests/support/scratch_file.h"

#include <inttypes.h>
#include <stdio.h>

const char *outcome_of(bool is_read, shape_list *list) {
  static char text[4096];
  FILE *stream = fmemopen(text, sizeof text, "w");
  fputs(is_read ? "" : last_complaint(), stream);
  for (size_t i = 0; is_read && i < list->count; i++) {
    const shape *shape = &list->items[i];
    fprintf(stream, "%s%s", i ? " " : "", shape_as_size(shape).text);
    if (shape->type_bit)
      fprintf(stream, "/%s", gemmlab_type_name((gemmlab_type)__builtin_ctz(shape->type_bit)));
    if (!is_plain(shape->features))
      fprintf(stream, "[%s]", features_text(shape->features).text);
    if (shape->calls != 1)
      fprintf(stream, "*%" PRId64, shape->calls);
    if (shape->name)
      fprintf(stream, "(%s)", shape->name);
  }
  fputc('\0', stream);
  fclose(stream);
  shapes_free(list);
  return text;
}

const char *outcome_with(const char *text, reading_options options) {
  shape_list list = {0};
  complain("none");
  return outcome_of(shapes_add_file(&list, scratch_file("s.csv", text), &options), &list);
}

const char *outcome_of_file(const char *text) { return outcome_with(text, (reading_options){0}); }
