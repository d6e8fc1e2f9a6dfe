/* A program that calls cublasLtMatmul. tests/cli/test_exec.py calls each public function here. */
#include "tests/dropin/stand_ins.h"

enum { A, B, C, D, M = 5, N = 4, K = 3 };

typedef struct test_case {
  struct CUstream_st stream;
  struct cublasContext handle;
  cublasLtMatmulDesc_t descriptor;
  cublasLtMatrixLayout_t layouts[4];
  host_array a, b, d, bias, scale_a, scale_b;
  float alpha, beta;
  const void *c;
  host_product wanted;
} test_case;

#define SET(name, type, value)                                                                               \
  CHECK(!cublasLtMatmulDescSetAttribute(t->descriptor, CUBLASLT_MATMUL_DESC_##name, &(type){value},          \
                                        sizeof(type)))
#define LAY_OUT(matrix, name, type, value)                                                                   \
  CHECK(!cublasLtMatrixLayoutSetAttribute(t->layouts[matrix], CUBLASLT_MATRIX_LAYOUT_##name, &(type){value}, \
                                          sizeof(type)))

enum {
  TRANS_A = 1,
  TRANS_B = 2,
  A_BY_ROWS = 4,
  B_BY_ROWS = 8,
  D_BY_ROWS = 16,
  BATCH = 32,
  BETA = 64,
  BF16 = 128,
  WAYS = 256
};

/* op(matrix) is rows x columns. */
static view lay_out(test_case *t, int matrix, const void *values, int rows, int columns, int way) {
  const bool transposed = matrix < C && way & TRANS_A << matrix;
  const int kind = matrix == D ? C : matrix, ld = 6 + kind, stride = 50 + kind;
  const bool by_rows = way & A_BY_ROWS << kind;
  const cudaDataType type = way & BF16 ? CUDA_R_16BF : CUDA_R_32F;
  CHECK(!cublasLtMatrixLayoutCreate(&t->layouts[matrix], type, transposed ? columns : rows,
                                    transposed ? rows : columns, ld));
  LAY_OUT(matrix, ORDER, int32_t, by_rows ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL);
  LAY_OUT(matrix, BATCH_COUNT, int32_t, way &BATCH ? 2 : 1);
  LAY_OUT(matrix, STRIDED_BATCH_OFFSET, int64_t, stride);
  return view_of(type, values, by_rows != transposed, ld, stride);
}

static void set_up(test_case *t, int way) {
  const cudaDataType type = way & BF16 ? CUDA_R_16BF : CUDA_R_32F;
  *t = (test_case){.a = filled(type, 1),
                   .b = filled(type, 2),
                   .d = filled(type, 3),
                   .bias = filled(type, 4),
                   .alpha = -0.5F,
                   .beta = way & BETA ? 2 : 0,
                   .c = way & BETA ? &t->d : NULL};
  CHECK(!cublasLtMatmulDescCreate(&t->descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  SET(TRANSA, int32_t, way &TRANS_A ? CUBLAS_OP_T : CUBLAS_OP_N);
  SET(TRANSB, int32_t, way &TRANS_B ? CUBLAS_OP_T : CUBLAS_OP_N);
  SET(BIAS_POINTER, void *, &t->bias);
  t->wanted = (host_product){way & BATCH ? 2 : 1,
                             M,
                             N,
                             K,
                             t->alpha,
                             t->beta,
                             lay_out(t, A, &t->a, M, K, way),
                             lay_out(t, B, &t->b, K, N, way),
                             lay_out(t, C, &t->d, M, N, way),
                             .d = lay_out(t, D, NULL, M, N, way)};
}

static cublasStatus_t run(test_case *t, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                          size_t bytes) {
  return cublasLtMatmul((cublasLtHandle_t)&t->handle, t->descriptor, &t->alpha, &t->a, t->layouts[A], &t->b,
                        t->layouts[B], &t->beta, t->c, t->layouts[C], &t->d, t->layouts[D], algorithm,
                        workspace, bytes, &t->stream);
}

static bool is_taken(test_case *t) {
  host_array wanted = t->d;
  t->wanted.d.values = &wanted;
  multiply_on_host(t->wanted);
  return run(t, NULL, NULL, 0) == CUBLAS_STATUS_SUCCESS && t->stream.runs == 1 && t->handle.calls == 0 &&
         are_equal(&t->d, &wanted);
}

static bool is_passed_on(test_case *t) {
  cublasLtMatmulAlgo_t algorithm = {0};
  char workspace[24];
  const void *sent[] = {t->descriptor, &t->alpha,  &t->a,     t->layouts[A], &t->b,
                        t->layouts[B], &t->beta,   t->c,      t->layouts[C], &t->d,
                        t->layouts[D], &algorithm, workspace, (void *)24,    &t->stream};
  t->handle.status = CUBLAS_STATUS_LICENSE_ERROR;
  return run(t, &algorithm, workspace, sizeof workspace) == t->handle.status && t->stream.runs == 0 &&
         t->handle.calls == 1 &&
         memcmp((const void *)sent, (const void *)t->handle.last_matmul, sizeof sent) == 0;
}

void every_layout_and_epilogue_is_translated(void) {
  static const uint32_t epilogues[] = {CUBLASLT_EPILOGUE_DEFAULT,   CUBLASLT_EPILOGUE_RELU,
                                       CUBLASLT_EPILOGUE_GELU,      CUBLASLT_EPILOGUE_BIAS,
                                       CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_GELU_BIAS};
  test_case storage, *t = &storage;
  for (int way = 0; way < WAYS; way++)
    for (int i = 0; i < 6; i++) {
      set_up(t, way);
      SET(EPILOGUE, uint32_t, epilogues[i]);
      t->wanted.relu = i % 3 == 1;
      t->wanted.gelu = i % 3 == 2;
      t->wanted.bias = (view){t->wanted.d.type, i >= 3 ? &t->bias : NULL, .down = 1};
      CHECK(i >= 3 && way & D_BY_ROWS ? is_passed_on(t) : is_taken(t));
    }
}

#define PASSED_ON(way, change)                                                                               \
  do {                                                                                                       \
    set_up(t, way);                                                                                          \
    change;                                                                                                  \
    CHECK(is_passed_on(t));                                                                                  \
  } while (0)

void doubtful_matmuls_are_passed_on(void) {
  test_case storage, *t = &storage;
  PASSED_ON(0, SET(SM_COUNT_TARGET, int32_t, 16));
  PASSED_ON(0, SET(FILL_MODE, int32_t, CUBLAS_FILL_MODE_LOWER));
  PASSED_ON(0, SET(TRANSC, int32_t, CUBLAS_OP_T));
  PASSED_ON(0, SET(A_SCALE_POINTER, void *, &t->alpha));
  PASSED_ON(0, SET(AMAX_D_POINTER, void *, &t->alpha));
  PASSED_ON(BATCH, SET(BIAS_BATCH_STRIDE, int64_t, M));
  PASSED_ON(0, LAY_OUT(B, PLANE_OFFSET, int64_t, 64));
  PASSED_ON(0, LAY_OUT(A, ORDER, int32_t, CUBLASLT_ORDER_COL32));
  PASSED_ON(BATCH, LAY_OUT(A, BATCH_COUNT, int32_t, 1));
  PASSED_ON(0, SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_GELU_AUX_BIAS));
  PASSED_ON(0, SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_DRELU));
  PASSED_ON(BF16,
            (SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS), SET(BIAS_DATA_TYPE, int32_t, CUDA_R_32F)));
  PASSED_ON(0, SET(POINTER_MODE, int32_t, CUBLASLT_POINTER_MODE_DEVICE));
  PASSED_ON(0, SET(COMPUTE_TYPE, int32_t, CUBLAS_COMPUTE_32F_PEDANTIC));
  PASSED_ON(0, SET(SCALE_TYPE, int32_t, CUDA_R_64F));
  PASSED_ON(0, LAY_OUT(C, TYPE, int32_t, CUDA_R_16F));
  PASSED_ON(BETA, t->c = &t->bias);
  PASSED_ON(BETA, LAY_OUT(C, LD, int64_t, 9));
  PASSED_ON(0, (SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS), SET(BIAS_POINTER, void *, NULL)));
  PASSED_ON(0, LAY_OUT(B, ROWS, uint64_t, K + 1));
  PASSED_ON(0, LAY_OUT(A, LD, int64_t, M - 1));
  PASSED_ON(0, t->layouts[B] = NULL);
  PASSED_ON(0, t->descriptor = NULL);
}

/* By number, since headers before CUDA 12.9 lack them. */
enum { A_SCALE_MODE = 31, B_SCALE_MODE = 32 };
enum { ONE_SCALE = 0, SCALE_32_E8M0 = 2, SCALE_A_LINE = 3, SCALE_128 = 4, SCALE_128_BY_128 = 5 };

static void set_types(test_case *t, cudaDataType inputs, cudaDataType output) {
  for (int matrix = A; matrix <= D; matrix++)
    LAY_OUT(matrix, TYPE, int32_t, matrix < C ? inputs : output);
  t->wanted.a.type = t->wanted.b.type = inputs;
  t->wanted.c.type = t->wanted.d.type = output;
  t->a = filled(inputs, 1), t->b = filled(inputs, 2), t->d = filled(output, 3), t->bias = filled(output, 4);
}

/* False if this cuBLASLt is too old for the modes. */
static bool set_up_e4m3(test_case *t, int way, cudaDataType output, int32_t mode_a, int32_t mode_b) {
  set_up(t, way);
  set_types(t, CUDA_R_8F_E4M3, output);
  for (int i = 0; i < M; i++)
    store(CUDA_R_32F, &t->scale_a, i, 2 + i), store(CUDA_R_32F, &t->scale_b, i, -7 - i);
  SET(A_SCALE_POINTER, void *, &t->scale_a);
  SET(B_SCALE_POINTER, void *, &t->scale_b);
  t->wanted.scale_a = (view){CUDA_R_32F, &t->scale_a, .down = mode_a == SCALE_A_LINE};
  t->wanted.scale_b = (view){CUDA_R_32F, &t->scale_b, .across = mode_b != ONE_SCALE};
  return (mode_a == ONE_SCALE && mode_b == ONE_SCALE) ||
         (cublasLtGetVersion() >= 120900 &&
          !cublasLtMatmulDescSetAttribute(t->descriptor, (int)A_SCALE_MODE, &mode_a, sizeof mode_a) &&
          !cublasLtMatmulDescSetAttribute(t->descriptor, (int)B_SCALE_MODE, &mode_b, sizeof mode_b));
}

void eight_bit_matmuls_are_translated(void) {
  static const int32_t modes[][2] = {
      {ONE_SCALE, ONE_SCALE}, {SCALE_A_LINE, SCALE_A_LINE}, {SCALE_128_BY_128, SCALE_128}};
  static const cudaDataType outputs[] = {CUDA_R_16BF, CUDA_R_16F, CUDA_R_32F};
  test_case storage, *t = &storage;
  for (int i = 0; i < 18; i++) {
    const bool is_plain = i < 9;
    if (!set_up_e4m3(t, is_plain ? TRANS_A : TRANS_A | BETA, outputs[i / 3 % 3], modes[i % 3][0],
                     modes[i % 3][1]))
      continue;
    if (!is_plain) {
      SET(FAST_ACCUM, int8_t, 1);
      SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS);
      SET(BIAS_DATA_TYPE, int32_t, t->wanted.d.type);
      t->wanted.bias = (view){t->wanted.d.type, &t->bias, .down = 1};
    }
    CHECK(is_taken(t) && t->stream.type == GEMMLAB_E4M3);
  }
  for (int way = 0; way < BF16; way++) {
    set_up(t, way);
    set_types(t, CUDA_R_8I, CUDA_R_32I);
    SET(COMPUTE_TYPE, int32_t, CUBLAS_COMPUTE_32I);
    SET(SCALE_TYPE, int32_t, CUDA_R_32I);
    store(CUDA_R_32I, &t->alpha, 0, t->wanted.alpha = -3);
    store(CUDA_R_32I, &t->beta, 0, t->wanted.beta);
    CHECK(is_taken(t) && t->stream.type == GEMMLAB_I8);
  }
}

#define E4M3_PASSED_ON(way, mode_a, mode_b, change)                                                          \
  do {                                                                                                       \
    if (set_up_e4m3(t, way, CUDA_R_32F, mode_a, mode_b)) {                                                   \
      change;                                                                                                \
      CHECK(is_passed_on(t));                                                                                \
    }                                                                                                        \
  } while (0)

void doubtful_8_bit_matmuls_are_passed_on(void) {
  test_case storage, *t = &storage;
  E4M3_PASSED_ON(TRANS_A, ONE_SCALE, ONE_SCALE, SET(D_SCALE_POINTER, void *, &t->alpha));
  E4M3_PASSED_ON(TRANS_A, ONE_SCALE, ONE_SCALE, SET(AMAX_D_POINTER, void *, &t->alpha));
  E4M3_PASSED_ON(TRANS_A, ONE_SCALE, ONE_SCALE,
                 SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_BIAS)); /* it is bf16 */
  E4M3_PASSED_ON(TRANS_A, ONE_SCALE, ONE_SCALE, LAY_OUT(B, TYPE, int32_t, CUDA_R_8F_E5M2));
  E4M3_PASSED_ON(TRANS_A, ONE_SCALE, ONE_SCALE, set_types(t, CUDA_R_8F_E4M3, CUDA_R_8F_E4M3));
  E4M3_PASSED_ON(TRANS_A | D_BY_ROWS, ONE_SCALE, ONE_SCALE, );
  E4M3_PASSED_ON(TRANS_A, SCALE_A_LINE, ONE_SCALE, );
  E4M3_PASSED_ON(TRANS_A, SCALE_A_LINE, SCALE_A_LINE, SET(A_SCALE_POINTER, void *, NULL));
  E4M3_PASSED_ON(TRANS_A | BATCH, SCALE_A_LINE, SCALE_A_LINE, );
  E4M3_PASSED_ON(TRANS_A, SCALE_128, SCALE_128_BY_128, );
  E4M3_PASSED_ON(TRANS_A, SCALE_128, SCALE_128, );
  E4M3_PASSED_ON(TRANS_A, SCALE_32_E8M0, SCALE_32_E8M0, );
  E4M3_PASSED_ON(0, SCALE_128_BY_128, SCALE_128, );
  E4M3_PASSED_ON(TRANS_A, SCALE_128_BY_128, SCALE_128,
                 for (int matrix = B; matrix <= D; matrix++) LAY_OUT(matrix, COLS, uint64_t, N - 1));
}
