/* Where a reader puts the products of one input: equal ones are merged as they come, and those that gemmlab
 * cannot run are counted, to be named at the end. */
#pragma once

#include "harness/workload/shapes.h"

/* Start from {.source = ...}. */
typedef struct tally {
  const char *source;
  bool ignore_types; /* the user names the types, so the input's own decide nothing */
  shape_list shapes;
  size_t merged_count;
  bool is_full; /* past SHAPES_MAX, which has been said */
  struct remark *remarks;
  size_t remark_count;
} tally;

/* As the input spells them. An empty one is not stated. */
typedef struct operand_types {
  const char *a, *b, *c;
} operand_types;

#define WITH_OTHER_SCALES "that gemmlab cannot run, with another layout of scales"

/* Copies the shape's name. */
void tally_add(tally *tally, shape shape, operand_types types);

/* Counts calls that are left out. `why` follows "3 calls", as in "with complex inputs". `shape` may be NULL.
 */
void tally_leave_out(tally *tally, const shape *shape, const char *why);

/* Counts a call that is kept in a simpler form. `how` follows "3 calls are kept". */
void tally_simplify(tally *tally, const shape *shape, const char *how);

/* Whether a product was met, be it kept or not. */
bool tally_has_met_any(const tally *tally);

/* Names what was left out or simplified, and merges the shapes into `list`. Fails past SHAPES_MAX. */
bool tally_finish(tally *tally, shape_list *list);

void tally_free(tally *tally);
