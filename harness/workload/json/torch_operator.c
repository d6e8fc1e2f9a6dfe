#include "harness/workload/json/torch_operator.h"

#include "common/scales.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char TORCH_NO_SHAPES[] = "whose sizes the trace does not give";

/* PyTorch's ScalarType. */
static const char HALF_CODE[] = "5", FLOAT_CODE[] = "6", BFLOAT_CODE[] = "15";

typedef enum operator_kind { PLAIN, ADDING, ACTIVATING, SCALED, GROUPED, PACKED } operator_kind;

/* Where an operator on 8-bit inputs has its further arguments. A's scales are always the third. */
typedef struct scaled_arguments {
  size_t scale_b, bias, out_dtype;
} scaled_arguments;

static const struct {
  const char *name;
  operator_kind kind;
  scaled_arguments scaled;
} operators[] = {
    {"mm", PLAIN, {0}},
    {"bmm", PLAIN, {0}},
    {"mv", PLAIN, {0}},
    {"addmm", ADDING, {0}},
    {"addmm_", ADDING, {0}},
    {"baddbmm", ADDING, {0}},
    {"baddbmm_", ADDING, {0}},
    {"addmv", ADDING, {0}},
    {"addmv_", ADDING, {0}},
    {"_addmm_activation", ACTIVATING, {0}},
    {"_scaled_mm", SCALED, {3, 4, 6}},
    {"_scaled_mm_v2", SCALED, {5, 8, 9}},
    {"_int_mm", PLAIN, {0}},
    {"_grouped_mm", GROUPED, {0}},
    {"_scaled_grouped_mm", GROUPED, {3, 5, 7}},
    {"_scaled_grouped_mm_v2", GROUPED, {5, 9, 10}},
    {"_weight_int4pack_mm", PACKED, {0}},
    {"_weight_int8pack_mm", PACKED, {0}},
    {"_cslt_sparse_mm", PACKED, {0}},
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
  if ((kind == PLAIN && asks_for_f32(arguments, 2, 0)) || (kind == ADDING && asks_for_f32(arguments, 3, 2)))
    product->c_type = "f32";
  if (kind == ACTIVATING)
    these->activation =
        strcmp(input_text(arguments, "Concrete Inputs", 5), "True") == 0 ? GEMMLAB_GELU : GEMMLAB_RELU;
  if (kind == GROUPED && a->rank == 2 && b->rank == 3)
    these->groups = b->batch;
  else if (kind == GROUPED && b->rank == 2)
    product->why_left_out = "that gemmlab cannot run, with groups along n or k";
}

/* In floating point, since a damaged trace may hold any size. Of a list of tensors, the first counts. */
static double element_count(const json_t *arguments, size_t index) {
  const json_t *sizes = input(arguments, "Input Dims", index);
  sizes = json_is_array(json_array_get(sizes, 0)) ? json_array_get(sizes, 0) : sizes;
  double count = 1;
  for (size_t i = 0; i < json_array_size(sizes); i++)
    count *= (double)size_at(sizes, i);
  return count;
}

/* The kind of scales shows in their numbers. B's blocks may be padded along K. */
static void read_scales(scaled_arguments at, const json_t *arguments, const tensor *a, const tensor *b,
                        torch_product *product) {
  const double of_a = element_count(arguments, 2), of_b = element_count(arguments, at.scale_b);
  const double rows = (double)a->batch * (double)a->rows,
               k_blocks = ceil((double)a->columns / GEMMLAB_SCALE_BLOCK);
  const double along_k = of_b / ((double)b->batch * ceil((double)b->columns / GEMMLAB_SCALE_BLOCK));
  features *these = &product->shape.features;
  if (of_a == 1 && of_b == 1)
    these->scaling = GEMMLAB_SCALING_TENSOR;
  else if (of_a == rows && of_b == (double)b->batch * (double)b->columns)
    these->scaling = GEMMLAB_SCALING_ROW;
  else if (of_a >= rows * k_blocks && (along_k == k_blocks || along_k == 4 * ceil(k_blocks / 4)))
    these->scaling = GEMMLAB_SCALING_BLOCK;
  else
    product->why_left_out = WITH_OTHER_SCALES;
  these->bias = *input_text(arguments, "Input type", at.bias);
  const char *code = input_text(arguments, "Concrete Inputs", at.out_dtype);
  if (*code && strcmp(code, BFLOAT_CODE) != 0)
    product->c_type = strcmp(code, FLOAT_CODE) == 0 ? "f32" : strcmp(code, HALF_CODE) == 0 ? "f16" : "8-bit";
  else
    product->c_type = "bf16";
}

static void read_product(operator_kind kind, scaled_arguments scaled, const json_t *arguments,
                         torch_product *product) {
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
  if (scaled.scale_b)
    read_scales(scaled, arguments, &a, &b, product);
}

bool read_torch_operator(const char *name, const json_t *arguments, torch_product *product) {
  static const char prefix[] = "aten::";
  if (strncmp(name, prefix, strlen(prefix)) != 0)
    return false;
  for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
    if (strcmp(name + strlen(prefix), operators[i].name) == 0) {
      *product = (torch_product){.c_type = ""};
      read_product(operators[i].kind, operators[i].scaled, arguments, product);
      return true;
    }
  return false;
}
