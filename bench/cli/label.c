#include "bench/cli/label.h"

#include "harness/base/complain.h"

#include <stdio.h>

label problem_label(const gemmlab_problem *p) {
  const shape sides = {.m = p->m, .n = p->n, .k = p->k, .trans_a = p->trans_a, .trans_b = p->trans_b};
  const features extras = features_of(p);
  label made;
  snprintf(made.text, sizeof made.text, is_plain(extras) ? "%s" : "%s (%.80s)", shape_as_size(&sides).text,
           features_text(extras).text);
  return made;
}

void require_plain_shapes(const char *command, const shape_list *shapes) {
  for (const shape *each = shapes->items; each < shapes->items + shapes->count; each++)
    if (!is_plain(each->features))
      usage_error("%s takes plain products only, not %s (%s)", command, shape_as_size(each).text,
                  features_text(each->features).text);
}
