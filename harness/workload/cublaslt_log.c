/* A product's line, with what is not needed left out:
 *
 *   [cublasLt][5801][Trace][cublasLtMatmul] Adesc=[type=R_16F rows=64 cols=8 ld=64] Bdesc=[...] Ddesc=[...]
 *   computeDesc=[computeType=COMPUTE_32F transa=OP_T epilogue=EPILOGUE_BIAS] stream=0X0
 *
 * A field at its default, such as transb=OP_N or order=ORDER_COL, is not written. */
#include "harness/workload/cublaslt_log.h"

#include <stdlib.h>
#include <string.h>

typedef struct word {
  char text[56];
} word;

typedef struct matrix {
  word type, order;
  int64_t rows, columns, batch;
} matrix;

/* Cuts the list that `opening` starts out of the text, and moves past it. NULL if it is not there whole. */
static const char *take_list(char **text, const char *opening) {
  char *list = strstr(*text, opening), *end = list ? strchr(list, ']') : NULL;
  if (!end)
    return NULL;
  *end = '\0';
  *text = end + 1;
  return list + strlen(opening);
}

/* `key` includes its '='. */
static word value_of(const char *list, const char *key) {
  word value = {""};
  const char *found = strstr(list, key);
  while (found && found > list && found[-1] != ' ')
    found = strstr(found + 1, key);
  if (found) {
    found += strlen(key);
    const size_t length = strcspn(found, " ");
    memcpy(value.text, found, length < sizeof value.text ? length : sizeof value.text - 1);
  }
  return value;
}

static bool read_number(const char *list, const char *key, int64_t *number) {
  const word value = value_of(list, key);
  char *end;
  *number = strtoll(value.text, &end, 10);
  return end > value.text && !*end && *number >= 0;
}

static bool take_matrix(char **text, const char *opening, matrix *matrix) {
  const char *list = take_list(text, opening);
  if (!list)
    return false;
  *matrix = (struct matrix){.type = value_of(list, "type="), .order = value_of(list, "order="), .batch = 1};
  return *matrix->type.text && read_number(list, "rows=", &matrix->rows) &&
         read_number(list, "cols=", &matrix->columns) &&
         (!strstr(list, "batchCount=") || read_number(list, "batchCount=", &matrix->batch));
}

static bool is_row_major(const matrix *matrix) { return strcmp(matrix->order.text, "ORDER_ROW") == 0; }

static bool is_tiled(const matrix *matrix) {
  return *matrix->order.text && !is_row_major(matrix) && strcmp(matrix->order.text, "ORDER_COL") != 0;
}

static bool is_transposed(const char *operation, const char *key) {
  const word value = value_of(operation, key);
  return strcmp(value.text, "OP_T") == 0 || strcmp(value.text, "OP_C") == 0;
}

/* False if the matrices do not fit each other. */
static bool read_shape(const matrix *a, const matrix *b, const matrix *d, const char *operation,
                       shape *shape) {
  const bool trans_a = is_transposed(operation, "transa="), trans_b = is_transposed(operation, "transb=");
  const struct shape stated = {.m = trans_a ? a->columns : a->rows,
                               .n = trans_b ? b->rows : b->columns,
                               .k = trans_a ? a->rows : a->columns,
                               .trans_a = trans_a == is_row_major(a),
                               .trans_b = trans_b == is_row_major(b),
                               .names_transposes = true,
                               .features.batch = d->batch,
                               .calls = 1};
  *shape = is_row_major(d) ? stated : shape_with_column_major_c(stated);
  return stated.m == d->rows && stated.n == d->columns && stated.k == (trans_b ? b->columns : b->rows);
}

static void read_epilogue(tally *tally, const char *name, shape *shape) {
  shape->features.bias = strstr(name, "_BIAS");
  shape->features.activation = strstr(name, "_RELU")   ? GEMMLAB_RELU
                               : strstr(name, "_GELU") ? GEMMLAB_GELU
                                                       : GEMMLAB_LINEAR;
  if (strstr(name, "_AUX"))
    tally_simplify(tally, shape, "without the epilogue's second output");
  else if (strstr(name, "_BGRAD") || strstr(name, "_DRELU") || strstr(name, "_DGELU"))
    tally_simplify(tally, shape, "without the epilogue, which takes a gradient");
}

/* False for modes that no gemmlab_scaling has. In a column-major product, BLAS's A holds the weights. */
static bool read_scaling(const char *operation, const matrix *a, const matrix *d, shape *shape) {
  const word of_a = value_of(operation, is_row_major(d) ? "aScaleMode=" : "bScaleMode="),
             of_b = value_of(operation, is_row_major(d) ? "bScaleMode=" : "aScaleMode=");
  gemmlab_scaling *scaling = &shape->features.scaling;
  if (strstr(of_a.text, "OUTER_VEC_32F") && strstr(of_b.text, "OUTER_VEC_32F"))
    *scaling = GEMMLAB_SCALING_ROW;
  else if (strstr(of_a.text, "VEC128_32F") && strstr(of_b.text, "BLK128x128_32F"))
    *scaling = GEMMLAB_SCALING_BLOCK;
  else if ((*of_a.text && !strstr(of_a.text, "SCALAR")) || (*of_b.text && !strstr(of_b.text, "SCALAR")))
    return false;
  else if (strcmp(a->type.text, "R_8I") == 0 && strcmp(d->type.text, "R_32I") != 0)
    *scaling = GEMMLAB_SCALING_TENSOR; /* alpha is the scale */
  return true;
}

static bool read_product(tally *tally, char *text) {
  matrix a, b, d;
  shape shape;
  if (!take_matrix(&text, "Adesc=[", &a) || !take_matrix(&text, "Bdesc=[", &b) ||
      !take_matrix(&text, "Ddesc=[", &d))
    return false;
  const char *operation = take_list(&text, "computeDesc=[");
  if (!operation || !read_shape(&a, &b, &d, operation, &shape) || d.batch == 0)
    return false;
  read_epilogue(tally, value_of(operation, "epilogue=").text, &shape);
  const bool rounds_inputs = strcmp(a.type.text, "R_32F") == 0 && strstr(operation, "COMPUTE_32F_FAST_");
  if (is_tiled(&a) || is_tiled(&b) || is_tiled(&d))
    tally_leave_out(tally, &shape, "that gemmlab cannot run, on matrices stored in tiles");
  else if (strstr(operation, "MODE_UPPER") || strstr(operation, "MODE_LOWER"))
    tally_leave_out(tally, &shape, "that gemmlab cannot run, for one triangle of C");
  else if (!read_scaling(operation, &a, &d, &shape))
    tally_leave_out(tally, &shape, WITH_OTHER_SCALES);
  else
    tally_add(tally, shape,
              rounds_inputs ? (operand_types){"tf32", "tf32", d.type.text}
                            : (operand_types){a.type.text, b.type.text, d.type.text});
  return true;
}

/* `entry` follows the mark: "5801][Trace][cublasLtTSTMatmul] ...". */
static bool is_product(const char *entry) {
  static const char level[] = "][Trace][", function[] = "Matmul";
  const char *after_thread = entry + strcspn(entry, "]");
  if (strncmp(after_thread, level, strlen(level)) != 0)
    return false;
  const char *name_end = after_thread + strlen(level) + strcspn(after_thread + strlen(level), "]");
  return strncmp(name_end - strlen(function), function, strlen(function)) == 0;
}

bool read_cublaslt_line(tally *tally, char *line, bool is_whole) {
  char *next = strstr(line, CUBLASLT_MARK);
  const bool is_cublaslts = next != NULL;
  /* Processes that share a stream can leave several entries on a line, all but the last perhaps cut off. */
  while (next) {
    char *entry = next + strlen(CUBLASLT_MARK);
    next = strstr(entry, CUBLASLT_MARK);
    if (next)
      *next = '\0';
    if (is_product(entry) &&
        !(((is_whole && !next) || strstr(entry, " stream=")) && read_product(tally, entry)))
      tally_leave_out(tally, NULL, "whose line is cut off or damaged");
  }
  return is_cublaslts;
}
