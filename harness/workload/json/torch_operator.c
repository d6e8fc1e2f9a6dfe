#include "harness/workload/json/torch_operator.h"

#include <stdio.h>
#include <string.h>

const char TORCH_NO_SHAPES[] = "whose sizes the trace does not give";

typedef enum operator_kind { PLAIN, ADDING, ACTIVATING, SCALED, GROUPED, PACKED } operator_kind;

static const struct {
  const char *name;
  operator_kind kind;
} operators[] = {
    {"mm", PLAIN},
    {"bmm", PLAIN},
    {"mv", PLAIN},
    {"addmm", ADDING},
    {"addmm_", ADDING},
    {"baddbmm", ADDING},
    {"baddbmm_", ADDING},
    {"addmv", ADDING},
    {"addmv_", ADDING},
    {"_addmm_activation", ACTIVATING},
    {"_scaled_mm", SCALED},
    {"_scaled_mm_v2", SCALED},
    {"_int_mm", PLAIN},
    {"_grouped_mm", GROUPED},
    {"_scaled_grouped_mm", GROUPED},
    {"_scaled_grouped_mm_v2", GROUPED},
    {"_weight_int4pack_mm", PACKED},
    {"_weight_int8pack_mm", PACKED},
    {"_cslt_sparse_mm", PACKED},
};

/* A vector is a matrix of one column. */
typedef struct tensor {
  size_t rank;
  int64_t batch, rows, columns;
  bool is_transposed;
} tensor;

static const json_t *input(const json_t *arguments, const char *list, size_t index) {
  return json_array_get(json_object_get(arguments, list), index);
}

static const char *input_text(const json_t *arguments, const char *list, size_t index) {
  const char *text = json_string_value(input(arguments, list, index));
  return text ? text : "";
}

/* -1 for anything but a size. */
static int64_t size_at(const json_t *sizes, size_t index) {
  const json_t *size = json_array_get(sizes, index);
  const double value = json_number_value(size);
  return json_is_number(size) && value >= 0 && value < 0x1p62 ? (int64_t)value : -1;
}

static tensor tensor_at(const json_t *arguments, size_t index) {
  const json_t *sizes = input(arguments, "Input Dims", index),
               *strides = input(arguments, "Input Strides", index);
  sizes = sizes ? sizes : input(arguments, "Input dims", index);
  const size_t rank = json_array_size(sizes), first = rank == 3;
  tensor tensor = {.rank = rank,
                   .batch = rank == 3 ? size_at(sizes, 0) : 1,
                   .rows = size_at(sizes, first),
                   .columns = rank == 1 ? 1 : size_at(sizes, first + 1)};
  /* PyTorch first copies an operand that is neither row- nor column-major, such as an expanded one. */
  const int64_t row_stride = size_at(strides, first), column_stride = size_at(strides, first + 1);
  const bool is_row_major = column_stride == 1 && row_stride >= tensor.columns;
  tensor.is_transposed = !is_row_major && row_stride == 1 && column_stride >= tensor.rows;
  return tensor;
}

static bool is_matrix(const tensor *tensor) {
  return tensor->rank >= 1 && tensor->rank <= 3 && tensor->batch > 0 && tensor->rows >= 0 &&
         tensor->columns >= 0;
}

/* mm(a, b, out_dtype) has one scalar, and addmm(c, a, b, out_dtype, beta, alpha) three. */
static bool asks_for_f32(const json_t *arguments, size_t after_b, size_t usual_scalars) {
  static const char FLOAT_CODE[] = "6";
  return strcmp(input_text(arguments, "Input type", after_b + usual_scalars), "Scalar") == 0 &&
         strcmp(input_text(arguments, "Concrete Inputs", after_b), FLOAT_CODE) == 0;
}

/* The first input is a bias if it is one row and beta is not 0. */
static bool adds_bias(const json_t *arguments, const tensor *a, const tensor *b) {
  const tensor c = tensor_at(arguments, 0);
  const char *beta = input_text(arguments, "Concrete Inputs", 3);
  const bool is_one_row = c.rank == 1 ? c.rows == b->columns
                                      : c.rank == 2 && c.rows == 1 && c.columns == b->columns && a->rows > 1;
  return b->rank == 2 && is_one_row && !(*beta && !beta[strspn(beta, "0.")]);
}

static void read_features(operator_kind kind, const json_t *arguments, const tensor *a, const tensor *b,
                          torch_product *product) {
  features *these = &product->shape.features;
  these->batch = a->batch;
  these->bias = (kind == ADDING || kind == ACTIVATING) && adds_bias(arguments, a, b);
  product->has_f32_output =
      (kind == PLAIN && asks_for_f32(arguments, 2, 0)) || (kind == ADDING && asks_for_f32(arguments, 3, 2));
  if (kind == ACTIVATING)
    these->activation =
        strcmp(input_text(arguments, "Concrete Inputs", 5), "True") == 0 ? GEMMLAB_GELU : GEMMLAB_RELU;
  if (kind == GROUPED && a->rank == 2 && b->rank == 3)
    these->groups = b->batch;
  else if (kind == GROUPED && b->rank == 2)
    product->why_left_out = "that gemmlab cannot run, with groups along n or k";
}

static void read_product(operator_kind kind, const json_t *arguments, torch_product *product) {
  const size_t first = kind == ADDING || kind == ACTIVATING;
  const tensor a = tensor_at(arguments, first), b = tensor_at(arguments, first + 1);
  if (kind == PACKED || !is_matrix(&a) || !is_matrix(&b) || (a.columns != b.rows && kind != SCALED)) {
    product->why_left_out = kind == PACKED ? "that gemmlab cannot run, on packed weights" : TORCH_NO_SHAPES;
    return;
  }
  product->shape = (shape){.m = a.rows,
                           .n = b.columns,
                           .k = a.columns,
                           .trans_a = a.is_transposed,
                           .trans_b = b.is_transposed,
                           .names_transposes = true,
                           .calls = 1};
  product->has_strides = input(arguments, "Input Strides", first);
  snprintf(product->a_type, sizeof product->a_type, "%s", input_text(arguments, "Input type", first));
  snprintf(product->b_type, sizeof product->b_type, "%s", input_text(arguments, "Input type", first + 1));
  read_features(kind, arguments, &a, &b, product);
}

bool read_torch_operator(const char *name, const json_t *arguments, torch_product *product) {
  static const char prefix[] = "aten::";
  if (strncmp(name, prefix, strlen(prefix)) != 0)
    return false;
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
    if (strcmp(name + strlen(prefix), operators[i].name) == 0) {
      *product = (torch_product){0};
      read_product(operators[i].kind, arguments, product);
      return true;
    }
  return false;
}
