/* Which column of a shapes file holds what. Each is CSV_NO_COLUMN if the file has none. */
#pragma once

#include "harness/workload/shapes.h"

typedef struct csv_columns {
  shape_columns shape;
  int name, calls, trans_a, trans_b, type, b_type, out_type;
  int a, b, c;                         /* CUTLASS's operands, such as f32:column */
  int compute_type, activation, bias;  /* hipblaslt-bench's */
  bool is_hipblaslt, may_be_from_blas; /* by the columns' names */
} csv_columns;

/* Says which columns are ignored. */
csv_columns find_columns(const csv_table *table, const char *path);

/* N or T, false or true, and the like. */
bool answer_from_text(const char *text, bool *answer);

typedef struct operand_cell {
  char type[32];
  bool is_column_major;
} operand_cell;

/* "f32:row" or "f32:column"; CUTLASS also writes these as t and n. */
bool operand_from_text(const char *text, operand_cell *operand);

/* Whether it names an element type, be it one that gemmlab has or not. */
bool is_type_name(const char *text);
