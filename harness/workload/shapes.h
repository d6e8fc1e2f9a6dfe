/* The shapes that a run covers, from --sizes and from shapes files. Failures are reported through complain.
 */
#pragma once

#include "harness/csv/csv_reader.h"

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

/* A CSV file with m, n, k and, if it likes, name, transA, transB (or trans) and calls. With `column_major`
 * its rows are BLAS calls, and become the row-major products that touch the same memory. */
bool shapes_add_file(shape_list *list, const char *path, bool column_major);

/* The m, n, k and trans of one row of a table. */
bool shape_from_row(const csv_table *table, size_t row, shape *shape);

/* Keeps shard I of N, given as "I/N" with I from 1 to N: every Nth shape. It may leave none. */
bool shapes_keep_shard(shape_list *list, const char *shard);

void shapes_free(shape_list *list);

/* "NN", "NT", "TN" or "TT". */
const char *shape_trans(const shape *shape);

/* The shape as --sizes takes it: "500", "64x32x128" or "64x32x128:NT". */
typedef struct shape_text {
  char text[72];
} shape_text;
shape_text shape_as_size(const shape *shape);
