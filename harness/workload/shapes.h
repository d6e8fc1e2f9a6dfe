/* The shapes that a run covers, from --sizes and from shapes files. Failures are reported through complain.
 */
#pragma once

#include "gemmlab.h"
#include "harness/base/features.h"
#include "harness/csv/csv_reader.h"
#include "harness/csv/csv_writer.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPE_MAX_SIDE ((int64_t)1 << 40)
#define SHAPE_MAX_CALLS ((int64_t)1 << 40)
#define SHAPES_MAX 1000000
#define DEFAULT_SIZES "16,32,64,128,256,500,512,1000,1024,2000"

/* Row-major: op(A) is m x k and op(B) is k x n. */
typedef struct shape {
  int64_t m, n, k;
  bool trans_a, trans_b;
  bool names_transposes; /* they were stated, even as NN */
  unsigned type_bit;     /* GEMMLAB_TYPE_BIT of its own type; 0 if it is for every type */
  features features;
  int64_t calls; /* its weight in a verdict; at least 1 */
  char *name;    /* the user's, or NULL; owned by the list */
} shape;

/* Start from {0}. Shapes keep their order; one that is listed again adds its calls to the first. */
typedef struct shape_list {
  shape *items;
  size_t count;
} shape_list;

/* `text` is a comma-separated list of N, MxNxK or MxNxK:NT (the transposes). Each side may be a range, as in
 * parse_integers: 64..1024 is five squares, and 1..32x4096x4096 six shapes. */
bool shapes_add_sizes(shape_list *list, const char *text);

/* The list takes the name over. */
void shapes_append(shape_list *list, shape shape);

/* Whether `more` shapes from `source` would leave the list within SHAPES_MAX. */
bool shapes_have_room(const shape_list *list, double more, const char *source);

/* The row-major product that touches the same memory as a BLAS call. */
shape shape_from_blas(shape blas);

/* Likewise, where the transposes say which of op(A) and op(B) are column-major, and C is too. */
shape shape_with_column_major_c(shape stated);

static inline bool shape_is_for(const shape *shape, gemmlab_type type) {
  return shape->type_bit == 0 || shape->type_bit == GEMMLAB_TYPE_BIT(type);
}

/* GEMMLAB_TYPE_BIT of each type that a shape has, and `defaults` too if one has none. */
unsigned shapes_types(const shape_list *list, unsigned defaults);

/* A new list of the shapes that have this type; shapes with none count as having all of `defaults`. */
shape_list shapes_of_type(const shape_list *list, gemmlab_type type, unsigned defaults);

/* C = op(A) * op(B) on dense operands, with the shape's features. */
gemmlab_problem shape_problem(const shape *shape, gemmlab_type type);

/* Whether they differ at most in their names and calls. */
bool shape_has_same_product(const shape *left, const shape *right);

/* After a change to the shapes that may have made some equal. */
void shapes_merge_repeats(shape_list *list);

typedef struct shape_columns {
  int m, n, k, trans, batch, groups, epilogue, scaling;
} shape_columns;

/* The columns of those names. */
shape_columns shape_columns_of(const csv_table *table);

bool shape_from_cells(const csv_table *table, size_t row, const shape_columns *columns, shape *shape);

/* The m, n, k, trans and features of one row of a table that gemmlab wrote. */
bool shape_from_row(const csv_table *table, size_t row, shape *shape);

/* Sets the cells of FEATURE_COLUMNS. e4m3's scaling is spelled out. */
#define FEATURE_COLUMNS "batch,groups,out_type,epilogue,scaling"
void put_features(csv_writer *writer, features these, unsigned type_bit);

/* Keeps shard I of N, given as "I/N" with I from 1 to N: every Nth shape. It may leave none. */
bool shapes_keep_shard(shape_list *list, const char *shard);

void shapes_free(shape_list *list);

/* "NN", "NT", "TN" or "TT". */
const char *shape_trans(const shape *shape);

/* From one of those, in any letter case. It does not complain. */
bool shape_set_trans(shape *shape, const char *text);

/* The shape as --sizes takes it: "500", "64x32x128" or "64x32x128:NT". */
typedef struct shape_text {
  char text[72];
} shape_text;
shape_text shape_as_size(const shape *shape);
