#include "harness/workload/tally.h"

#include "common/problem.h"
#include "harness/base/complain.h"
#include "harness/workload/type_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REMARKS = 32, MOST_EXAMPLES = 8, LEAST_BETWEEN_MERGES = 4096 };

typedef struct remark {
  char words[128];
  bool is_kept, has_more_examples;
  int64_t calls;
  shape examples[MOST_EXAMPLES];
  size_t example_count;
} remark;

/* ---- Remarks ---- */

static remark *remark_for(tally *tally, const char *words, bool is_kept) {
  if (tally->remark_count >= MOST_REMARKS && !is_kept)
    words = "of yet other kinds";
  for (remark *each = tally->remarks; each < tally->remarks + tally->remark_count; each++)
    if (strncmp(each->words, words, sizeof each->words - 1) == 0)
      return each;
  tally->remarks = with_room(tally->remarks, tally->remark_count, sizeof *tally->remarks);
  remark *added = &tally->remarks[tally->remark_count++];
  *added = (remark){.is_kept = is_kept};
  snprintf(added->words, sizeof added->words, "%s", words);
  return added;
}

static void count(remark *remark, const shape *shape) {
  remark->calls += shape ? shape->calls : 1;
  if (!shape)
    return;
  for (size_t i = 0; i < remark->example_count; i++)
    if (shape_has_same_product(&remark->examples[i], shape))
      return;
  remark->has_more_examples = remark->example_count == MOST_EXAMPLES;
  if (!remark->has_more_examples)
    remark->examples[remark->example_count++] = *shape;
}

void tally_leave_out(tally *tally, const shape *shape, const char *why) {
  count(remark_for(tally, why, false), shape);
}

void tally_simplify(tally *tally, const shape *shape, const char *how) {
  count(remark_for(tally, how, true), shape);
}

static void say(const char *source, const remark *remark) {
  char *examples;
  size_t length;
  FILE *stream = must_have(open_memstream(&examples, &length));
  for (size_t i = 0; i < remark->example_count; i++) {
    const shape *example = &remark->examples[i];
    fprintf(stream, "%s%" PRId64 "x%" PRId64 "x%" PRId64 ":%s", i ? ", " : ": ", example->m, example->n,
            example->k, shape_trans(example));
    if (!is_plain(example->features))
      fprintf(stream, " (%s)", features_text(example->features).text);
  }
  fputs(remark->has_more_examples ? ", and more" : "", stream);
  fclose(stream);
  complain("note: %s: %s %" PRId64 " call%s %s%s", source, remark->is_kept ? "kept" : "left out",
           remark->calls, remark->calls == 1 ? "" : "s", remark->words, examples);
  free(examples);
}

/* ---- Types ---- */

static const char *plain_name(const char *name) {
  gemmlab_type type;
  if (type_from_name(name, &type))
    return gemmlab_type_name(type);
  return lacking_type_name(name) ? lacking_type_name(name) : name;
}

/* Sets the shape's type and output type, if gemmlab runs that pair with the shape's epilogue. */
static bool set_types(shape *shape, operand_types types) {
  gemmlab_type a = GEMMLAB_F32, b, c;
  features these = shape->features;
  const bool has_type = *types.a;
  if ((has_type && !type_from_name(types.a, &a)) || (*types.b && !(type_from_name(types.b, &b) && b == a)))
    return false;
  if (*types.c && !(type_from_name(types.c, &c) &&
                    ((has_type && c == a && !gemmlab_is_8_bit(a)) || out_type_from_type(c, &these.out_type))))
    return false;
  const gemmlab_problem smallest =
      shape_problem(&(struct shape){.m = 1, .n = 1, .k = 1, .features = these}, a);
  if (has_type && gemmlab_check_problem(&smallest) != GEMMLAB_OK)
    return false;
  shape->features = has_type ? features_for_type(these, a) : these;
  shape->type_bit = has_type ? GEMMLAB_TYPE_BIT(a) : 0;
  return true;
}

static void leave_out_for_types(tally *tally, const shape *shape, operand_types types) {
  const char *a = plain_name(types.a), *b = plain_name(types.b), *c = plain_name(types.c);
  const bool has_other_b = *b && strcmp(a, b) != 0,
             has_other_c = *c && (strcmp(a, c) != 0 || strcmp(c, "e4m3") == 0 || strcmp(c, "i8") == 0);
  char why[128];
  snprintf(why, sizeof why, "that gemmlab cannot run, with %.20s%s%.20s inputs%s%.20s%s", *a ? a : "any",
           has_other_b ? " and " : "", has_other_b ? b : "", has_other_c ? " and " : "", has_other_c ? c : "",
           has_other_c ? " output" : "");
  tally_leave_out(tally, shape, why);
}

/* ---- Shapes ---- */

static void merge(tally *tally) {
  shapes_merge_repeats(&tally->shapes);
  tally->merged_count = tally->shapes.count;
  tally->is_full = !shapes_have_room(&tally->shapes, 0, tally->source);
}

static bool is_within(int64_t value, int64_t least, int64_t most) { return value >= least && value <= most; }

static bool is_within_limits(const shape *shape) {
  return is_within(shape->m, 1, SHAPE_MAX_SIDE) && is_within(shape->n, 1, SHAPE_MAX_SIDE) &&
         is_within(shape->k, 1, SHAPE_MAX_SIDE) && is_within(shape->features.batch, 0, FEATURES_MAX_COUNT) &&
         is_within(shape->features.groups, 0, FEATURES_MAX_COUNT);
}

void tally_add(tally *tally, shape shape, operand_types types) {
  shape.features.batch -= shape.features.batch == 1;
  if (tally->is_full)
    return;
  if (!is_within_limits(&shape)) {
    tally_leave_out(tally, &shape, "with a size of zero, or past the limit");
    return;
  }
  if (!set_types(&shape, types) && !tally->ignore_types) {
    leave_out_for_types(tally, &shape, types);
    return;
  }
  shape.type_bit = tally->ignore_types ? 0 : shape.type_bit;
  shape.name = shape.name && *shape.name ? must_have(strdup(shape.name)) : NULL;
  shapes_append(&tally->shapes, shape);
  /* Merging after growth by a fixed share keeps both the time and the memory in proportion. */
  if (tally->shapes.count > tally->merged_count + tally->merged_count / 4 + LEAST_BETWEEN_MERGES)
    merge(tally);
}

bool tally_has_met_any(const tally *tally) { return tally->shapes.count + tally->remark_count > 0; }

bool tally_finish(tally *tally, shape_list *list) {
  for (size_t i = 0; i < tally->remark_count; i++)
    say(tally->source, &tally->remarks[i]);
  for (size_t i = 0; i < tally->shapes.count && list->count > 0; i++)
    shapes_append(list, tally->shapes.items[i]);
  if (list->count == 0) { /* a long list is not copied */
    const shape_list empty = *list;
    *list = tally->shapes;
    tally->shapes = empty;
  }
  tally->shapes.count = 0;
  shapes_merge_repeats(list);
  return !tally->is_full && shapes_have_room(list, 0, tally->source);
}

void tally_free(tally *tally) {
  shapes_free(&tally->shapes);
  free(tally->remarks);
}
