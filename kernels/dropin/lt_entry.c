/* cublasLtMatmul: D = epilogue(alpha * op(A) * op(B) + beta * C), with a descriptor and four layouts. */
#include "dropin/entry.h"
#include "dropin/lt_attributes.h"

#define BIT(attribute) (UINT64_C(1) << (attribute))
#define READ(kind, descriptor, id, field) read_attribute(kind, descriptor, id, &(field), sizeof(field))

typedef struct lt_release {
  descriptor_kind operations, layouts;
} lt_release;

enum { A, B, C, D, MATRICES };

typedef struct matmul_arguments {
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t descriptor;
  const void *alpha, *beta, *a, *b, *c;
  void *d;
  cublasLtMatrixLayout_t layouts[MATRICES];
  cudaStream_t stream;
} matmul_arguments;

typedef struct operation {
  int32_t compute, scalar_type, pointer_mode, op_a, op_b, bias_type;
  uint32_t epilogue;
  const void *bias;
} operation;

#define KNOWN_OF_OPERATION                                                                                   \
  (BIT(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) | BIT(CUBLASLT_MATMUL_DESC_SCALE_TYPE) |                           \
   BIT(CUBLASLT_MATMUL_DESC_POINTER_MODE) | BIT(CUBLASLT_MATMUL_DESC_TRANSA) |                               \
   BIT(CUBLASLT_MATMUL_DESC_TRANSB) | BIT(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE) |                             \
   BIT(CUBLASLT_MATMUL_DESC_EPILOGUE) | BIT(CUBLASLT_MATMUL_DESC_BIAS_POINTER))

static bool read_operation(descriptor_kind *kind, void *descriptor, operation *read) {
  return READ(kind, descriptor, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, read->compute) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_SCALE_TYPE, read->scalar_type) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_POINTER_MODE, read->pointer_mode) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_TRANSA, read->op_a) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_TRANSB, read->op_b) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, read->bias_type) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE, read->epilogue) &&
         READ(kind, descriptor, CUBLASLT_MATMUL_DESC_BIAS_POINTER, read->bias);
}

typedef struct layout {
  int32_t type, order, batch;
  int64_t rows, columns, ld, stride;
} layout;

#define KNOWN_OF_LAYOUT                                                                                      \
  (BIT(CUBLASLT_MATRIX_LAYOUT_TYPE) | BIT(CUBLASLT_MATRIX_LAYOUT_ORDER) |                                    \
   BIT(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) | BIT(CUBLASLT_MATRIX_LAYOUT_ROWS) |                              \
   BIT(CUBLASLT_MATRIX_LAYOUT_COLS) | BIT(CUBLASLT_MATRIX_LAYOUT_LD) |                                       \
   BIT(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET))

static bool read_layout(descriptor_kind *kind, void *descriptor, layout *read) {
  const bool is_read = READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_TYPE, read->type) &&
                       READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_ORDER, read->order) &&
                       READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, read->batch) &&
                       READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_ROWS, read->rows) &&
                       READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_COLS, read->columns) &&
                       READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_LD, read->ld);
  return is_read && (read->batch <= 1 ||
                     READ(kind, descriptor, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, read->stride));
}

static bool has_size(const layout *matrix, bool transposed, int64_t rows, int64_t columns) {
  return matrix->rows == (transposed ? columns : rows) && matrix->columns == (transposed ? rows : columns);
}

static call_fate read_shape(product *product, const operation *asked, const layout matrices[MATRICES]) {
  const layout *a = &matrices[A], *b = &matrices[B], *c = &matrices[C], *d = &matrices[D];
  const bool trans_a = asked->op_a != CUBLAS_OP_N, trans_b = asked->op_b != CUBLAS_OP_N;
  const int64_t m = d->rows, n = d->columns, k = trans_a ? a->rows : a->columns;
  /* An input in another order than D's is its own transpose in D's order. */
  product->problem = (gemmlab_problem){.m = m,
                                       .n = n,
                                       .k = k,
                                       .trans_a = trans_a != (a->order != d->order),
                                       .trans_b = trans_b != (b->order != d->order),
                                       .lda = a->ld,
                                       .ldb = b->ld,
                                       .ldc = d->ld,
                                       .batch = d->batch,
                                       .stride_a = a->stride,
                                       .stride_b = b->stride,
                                       .stride_c = d->stride};
  if (d->order == CUBLASLT_ORDER_COL)
    transpose_product(product);
  for (const layout *matrix = matrices; matrix < matrices + MATRICES; matrix++)
    if ((matrix->order != CUBLASLT_ORDER_COL && matrix->order != CUBLASLT_ORDER_ROW) ||
        matrix->batch != d->batch)
      return PASSED_ATTRIBUTE;
  return is_operation(asked->op_a) && is_operation(asked->op_b) && has_size(a, trans_a, m, k) &&
                 has_size(b, trans_b, k, n) && has_size(c, false, m, n)
             ? TAKEN
             : PASSED_INVALID;
}

static int32_t type_of_bias(const operation *asked, const layout matrices[MATRICES]) {
  const int32_t unnamed = -1;
  if (asked->bias_type != unnamed)
    return asked->bias_type;
  return matrices[A].type == CUDA_R_8F_E4M3 && matrices[D].type == CUDA_R_32F ? CUDA_R_16BF
                                                                              : matrices[D].type;
}

static call_fate read_epilogue(product *product, const operation *asked, const layout matrices[MATRICES]) {
  const layout *d = &matrices[D];
  const uint32_t activation = asked->epilogue & ~(uint32_t)CUBLASLT_EPILOGUE_BIAS;
  gemmlab_problem *problem = &product->problem;
  problem->bias = asked->epilogue & CUBLASLT_EPILOGUE_BIAS;
  if (activation == CUBLASLT_EPILOGUE_RELU || activation == CUBLASLT_EPILOGUE_GELU)
    problem->activation = activation == CUBLASLT_EPILOGUE_RELU ? GEMMLAB_RELU : GEMMLAB_GELU;
  else if (asked->epilogue != CUBLASLT_EPILOGUE_DEFAULT && asked->epilogue != CUBLASLT_EPILOGUE_BIAS)
    return PASSED_EPILOGUE;
  if (!problem->bias)
    return TAKEN;
  product->operands.bias = asked->bias;
  /* The bias has a value for each row of D, and those are gemmlab's columns only in BLAS's order. */
  return d->order == CUBLASLT_ORDER_COL && type_of_bias(asked, matrices) == d->type ? TAKEN : PASSED_EPILOGUE;
}

/* By number, since headers before CUDA 12.9 lack them. */
enum { A_SCALE_MODE = 31, B_SCALE_MODE = 32 };
enum { ONE_SCALE = 0, SCALE_A_LINE = 3, SCALE_128 = 4, SCALE_128_BY_128 = 5 };

/* Fast accumulation only allows less precision than gemmlab's. */
#define KNOWN_WITH_E4M3                                                                                      \
  (BIT(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER) | BIT(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER) |                   \
   BIT(A_SCALE_MODE) | BIT(B_SCALE_MODE) | BIT(CUBLASLT_MATMUL_DESC_FAST_ACCUM))

/* cuBLASLt defines the scales' layouts for BLAS's order, where its A is gemmlab's B. */
static call_fate read_scales(product *product, descriptor_kind *kind, void *descriptor, const layout *d) {
  gemmlab_problem *problem = &product->problem;
  if (!READ(kind, descriptor, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, product->operands.scale_a) ||
      !READ(kind, descriptor, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, product->operands.scale_b))
    return PASSED_INVALID;
  int32_t mode_a = ONE_SCALE, mode_b = ONE_SCALE; /* in a release that has no modes */
  READ(kind, descriptor, B_SCALE_MODE, mode_a);
  READ(kind, descriptor, A_SCALE_MODE, mode_b);
  const bool is_single_nt = problem->batch == 1 && !problem->trans_a && problem->trans_b;
  if (mode_a == ONE_SCALE && mode_b == ONE_SCALE)
    problem->scaling = GEMMLAB_SCALING_TENSOR;
  else if (mode_a == SCALE_A_LINE && mode_b == SCALE_A_LINE && is_single_nt)
    problem->scaling = GEMMLAB_SCALING_ROW;
  else if (mode_a == SCALE_128 && mode_b == SCALE_128_BY_128 && is_single_nt && problem->m % 4 == 0)
    problem->scaling = GEMMLAB_SCALING_BLOCK;
  else
    return PASSED_ATTRIBUTE;
  return d->order == CUBLASLT_ORDER_COL ? TAKEN : PASSED_ATTRIBUTE;
}

static call_fate read_values(gemmlab_problem *problem, const matmul_arguments *given, const operation *asked,
                             const layout matrices[MATRICES]) {
  const layout *c = &matrices[C], *d = &matrices[D];
  if (asked->pointer_mode != CUBLASLT_POINTER_MODE_HOST)
    return PASSED_DEVICE_SCALARS;
  if (asked->scalar_type != (int32_t)scalar_type_of(asked->compute) || c->type != d->type)
    return PASSED_TYPES;
  const call_types types = {matrices[A].type, matrices[B].type, d->type, asked->compute};
  const call_fate fate = read_types_and_scalars(problem, types, given->alpha, given->beta);
  const bool is_in_place =
      given->c == given->d && c->order == d->order && c->ld == d->ld && c->stride == d->stride;
  return fate == TAKEN && problem->beta != 0 && !is_in_place ? PASSED_SEPARATE_C : fate;
}

static call_fate check_other_attributes(lt_release *release, const matmul_arguments *given,
                                        uint64_t also_known) {
  for (int i = 0; i < MATRICES; i++)
    if (!has_only_known_attributes(&release->layouts, given->layouts[i], 0))
      return PASSED_ATTRIBUTE;
  return has_only_known_attributes(&release->operations, given->descriptor, also_known) ? TAKEN
                                                                                        : PASSED_ATTRIBUTE;
}

static call_fate read_matmul(product *product, lt_release *release, const matmul_arguments *given) {
  operation asked;
  layout matrices[MATRICES] = {0};
  if (!given->handle || !read_operation(&release->operations, given->descriptor, &asked))
    return PASSED_INVALID;
  for (int i = 0; i < MATRICES; i++)
    if (!read_layout(&release->layouts, given->layouts[i], &matrices[i]))
      return PASSED_INVALID;
  product->operands = (gemmlab_operands){.a = given->a, .b = given->b, .c = given->d};
  product->stream = given->stream;
  call_fate fate = read_shape(product, &asked, matrices);
  if (fate == TAKEN)
    fate = read_epilogue(product, &asked, matrices);
  if (fate == TAKEN)
    fate = read_values(&product->problem, given, &asked, matrices);
  const bool has_scales = product->problem.type == GEMMLAB_E4M3;
  if (fate == TAKEN && has_scales)
    fate = read_scales(product, &release->operations, given->descriptor, &matrices[D]);
  if (fate == TAKEN)
    fate = judge_problem(&product->problem);
  return fate == TAKEN ? check_other_attributes(release, given, has_scales ? KNOWN_WITH_E4M3 : 0) : fate;
}

// clang-format off
#define FUNCTIONS_OF(kind, major) \
  .get = {#kind "GetAttribute", SYMBOL_VERSION(libcublasLt, major), NULL}, \
  .create = {#kind "Create", SYMBOL_VERSION(libcublasLt, major), NULL}, \
  .destroy = {#kind "Destroy", SYMBOL_VERSION(libcublasLt, major), NULL}

#define MATMUL(major) \
  static lt_release release_##major = { \
      .operations = {FUNCTIONS_OF(cublasLtMatmulDesc, major), .known = KNOWN_OF_OPERATION}, \
      .layouts = {FUNCTIONS_OF(cublasLtMatrixLayout, major), .is_layout = true, .known = KNOWN_OF_LAYOUT}}; \
  ENTRY(libcublasLt, major, cublasLtMatmul, \
        (cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void *alpha, const void *a, \
         cublasLtMatrixLayout_t of_a, const void *b, cublasLtMatrixLayout_t of_b, const void *beta, \
         const void *c, cublasLtMatrixLayout_t of_c, void *d, cublasLtMatrixLayout_t of_d, \
         const cublasLtMatmulAlgo_t *algorithm, void *workspace, size_t workspace_bytes, cudaStream_t stream), \
        (handle, descriptor, alpha, a, of_a, b, of_b, beta, c, of_c, d, of_d, algorithm, workspace, \
         workspace_bytes, stream), \
        read_matmul(&call.product, &release_##major, \
                    (&(matmul_arguments){handle, descriptor, alpha, beta, a, b, c, d, {of_a, of_b, of_c, of_d}, stream})))

MATMUL(12)
MATMUL(13)
