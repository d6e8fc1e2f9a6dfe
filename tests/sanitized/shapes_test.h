/* Assertions for the tests of the readers of shapes. */
#pragma once

#include "harness/base/complain.h"
#include "tests/support/scratch_file.h"
#include "tests/support/shapes_outcome.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline void assert_holds(const char *text, const char *part) {
  if (!strstr(text, part))
    fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static inline void mutate(char *text, unsigned short random[3]) {
  static const char alphabet[] = ",;\t\"\n\r .#:[]{}=_-0199eTN\xef";
  for (long edits = 1 + nrand48(random) % 3; edits > 0 && *text; edits--) {
    const size_t length = strlen(text), at = (size_t)nrand48(random) % length;
    const size_t span = (size_t)nrand48(random) % (length - at < 24 ? length - at : 24);
    const long kind = nrand48(random) % 4;
    if (kind == 0)
      memmove(text + at, text + at + span, length - at - span + 1);
    else if (kind == 1)
      memset(text + at, '9', span);
    else
      text[at] = alphabet[nrand48(random) % sizeof alphabet];
  }
}

/* Every mutation of `sample` gives valid shapes or a complaint, and some give each. */
static inline void assert_survives_mutation(const char *sample, reading_options options) {
  enum { TRIALS = 500 };
  unsigned short random[3] = {5};
  int accepted = 0;
  for (int i = 0; i < TRIALS; i++) {
    char *text = must_have(strdup(sample));
    mutate(text, random);
    shape_list list = {0};
    complain("none");
    const bool is_read = shapes_add_file(&list, scratch_file("mutated", text), &options);
    assert_true(is_read || strcmp(last_complaint(), "none") != 0);
    for (size_t j = 0; j < list.count; j++) {
      const shape *shape = &list.items[j];
      assert_in_range(shape->m, 1, SHAPE_MAX_SIDE);
      assert_in_range(shape->n, 1, SHAPE_MAX_SIDE);
      assert_in_range(shape->k, 1, SHAPE_MAX_SIDE);
      assert_true(shape->calls > 0 && shape->features.batch != 1 &&
                  !(shape->features.batch && shape->features.groups));
    }
    accepted += is_read && list.count > 0;
    shapes_free(&list);
    free(text);
  }
  assert_in_range(accepted, 10, TRIALS - 1);
}
