/* cuBLAS's own entry points: gemm and GemmEx, each also strided-batched and with 64-bit sizes. */
#include "dropin/entry.h"

typedef struct handle_functions {
  real_function stream, math_mode, pointer_mode, sm_target;
} handle_functions;

typedef struct gemm_arguments {
  cublasHandle_t handle;
  cublasOperation_t op_a, op_b;
  int64_t m, n, k;
  const void *alpha, *a, *b, *beta;
  void *c;
  int64_t lda, ldb, ldc;
  int64_t batch, stride_a, stride_b, stride_c;
  call_types types;
  bool names_compute_type; /* else it follows from the function and the handle's math mode */
  cublasGemmAlgo_t algorithm;
} gemm_arguments;

static call_fate read_math_mode(cublasMath_t mode, const gemm_arguments *given, call_types *types) {
  /* gemmlab never sums in less than f32, so this flag holds anyway. */
  const int math = (int)mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  if (math != CUBLAS_DEFAULT_MATH && math != CUBLAS_TF32_TENSOR_OP_MATH)
    return PASSED_MODE;
  if (given->names_compute_type && given->algorithm != CUBLAS_GEMM_DEFAULT &&
      given->algorithm != CUBLAS_GEMM_DEFAULT_TENSOR_OP)
    return PASSED_MODE;
  if (math == CUBLAS_TF32_TENSOR_OP_MATH && types->a == CUDA_R_32F && types->compute == CUBLAS_COMPUTE_32F) {
    if (given->names_compute_type) /* the handle allows TF32, and the call does not */
      return PASSED_MODE;
    types->compute = CUBLAS_COMPUTE_32F_FAST_TF32;
  }
  return TAKEN;
}

#define ASK_HANDLE(name, function, answer)                                                                   \
  (real_address(function) && REAL(name, function)(given->handle, answer) == CUBLAS_STATUS_SUCCESS)

static call_fate read_gemm(product *product, handle_functions *ask, const gemm_arguments *given) {
  const bool is_batch = given->batch > 1;
  product->problem = (gemmlab_problem){.m = given->m,
                                       .n = given->n,
                                       .k = given->k,
                                       .trans_a = given->op_a != CUBLAS_OP_N,
                                       .trans_b = given->op_b != CUBLAS_OP_N,
                                       .lda = given->lda,
                                       .ldb = given->ldb,
                                       .ldc = given->ldc,
                                       .batch = given->batch,
                                       .stride_a = is_batch ? given->stride_a : 0,
                                       .stride_b = is_batch ? given->stride_b : 0,
                                       .stride_c = is_batch ? given->stride_c : 0};
  product->operands = (gemmlab_operands){.a = given->a, .b = given->b, .c = given->c};
  transpose_product(product);

  cublasMath_t math_mode;
  cublasPointerMode_t pointer_mode;
  int sm_target;
  if (!given->handle || !is_operation(given->op_a) || !is_operation(given->op_b) ||
      !ASK_HANDLE(cublasGetStream_v2, &ask->stream, &product->stream) ||
      !ASK_HANDLE(cublasGetMathMode, &ask->math_mode, &math_mode) ||
      !ASK_HANDLE(cublasGetPointerMode_v2, &ask->pointer_mode, &pointer_mode) ||
      !ASK_HANDLE(cublasGetSmCountTarget, &ask->sm_target, &sm_target))
    return PASSED_INVALID;
  if (pointer_mode != CUBLAS_POINTER_MODE_HOST)
    return PASSED_DEVICE_SCALARS;
  if (sm_target != 0)
    return PASSED_ATTRIBUTE;
  if (given->types.a == CUDA_R_8F_E4M3) /* only cuBLASLt has it */
    return PASSED_INVALID;
  call_types types = given->types;
  call_fate fate = read_math_mode(math_mode, given, &types);
  if (fate == TAKEN)
    fate = read_types_and_scalars(&product->problem, types, given->alpha, given->beta);
  return fate == TAKEN ? judge_problem(&product->problem) : fate;
}

/* The signatures differ in what follows each matrix, and in what ends them. Pointers are all passed alike. */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define FIRST_PARAMETERS(integer) cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
  integer m, integer n, integer k, const void *alpha
#define FIRST_ARGUMENTS handle, op_a, op_b, m, n, k, alpha

#define GEMM_ENTRY(major, name, parameters, arguments, ...) \
  ENTRY(libcublas, major, name, parameters, arguments, \
        read_gemm(&call.product, &handle_functions_##major, \
                  (&(gemm_arguments){FIRST_ARGUMENTS, a, b, beta, c, lda, ldb, ldc, __VA_ARGS__})))

#define GEMM(major, name, integer, type, compute) GEMM_ENTRY(major, name, \
  (FIRST_PARAMETERS(integer), const void *a, integer lda, const void *b, integer ldb, const void *beta, \
   void *c, integer ldc), \
  (FIRST_ARGUMENTS, a, lda, b, ldb, beta, c, ldc), \
  .batch = 1, .types = {type, type, type, compute})

#define GEMM_BATCH(major, name, integer, type, compute) GEMM_ENTRY(major, name, \
  (FIRST_PARAMETERS(integer), const void *a, integer lda, long long stride_a, const void *b, integer ldb, \
   long long stride_b, const void *beta, void *c, integer ldc, long long stride_c, integer batch), \
  (FIRST_ARGUMENTS, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc, stride_c, batch), \
  batch, stride_a, stride_b, stride_c, .types = {type, type, type, compute})

#define SGEMM_EX(major, name, integer) GEMM_ENTRY(major, name, \
  (FIRST_PARAMETERS(integer), const void *a, cudaDataType type_a, integer lda, const void *b, \
   cudaDataType type_b, integer ldb, const void *beta, void *c, cudaDataType type_c, integer ldc), \
  (FIRST_ARGUMENTS, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc), \
  .batch = 1, .types = {type_a, type_b, type_c, CUBLAS_COMPUTE_32F})

#define GEMM_EX(major, name, integer) GEMM_ENTRY(major, name, \
  (FIRST_PARAMETERS(integer), const void *a, cudaDataType type_a, integer lda, const void *b, \
   cudaDataType type_b, integer ldb, const void *beta, void *c, cudaDataType type_c, integer ldc, \
   cublasComputeType_t compute, cublasGemmAlgo_t algorithm), \
  (FIRST_ARGUMENTS, a, type_a, lda, b, type_b, ldb, beta, c, type_c, ldc, compute, algorithm), \
  .batch = 1, .types = {type_a, type_b, type_c, compute}, .names_compute_type = true, .algorithm = algorithm)

#define GEMM_BATCH_EX(major, name, integer) GEMM_ENTRY(major, name, \
  (FIRST_PARAMETERS(integer), const void *a, cudaDataType type_a, integer lda, long long stride_a, \
   const void *b, cudaDataType type_b, integer ldb, long long stride_b, const void *beta, void *c, \
   cudaDataType type_c, integer ldc, long long stride_c, integer batch, cublasComputeType_t compute, \
   cublasGemmAlgo_t algorithm), \
  (FIRST_ARGUMENTS, a, type_a, lda, stride_a, b, type_b, ldb, stride_b, beta, c, type_c, ldc, stride_c, batch, \
   compute, algorithm), \
  batch, stride_a, stride_b, stride_c, .types = {type_a, type_b, type_c, compute}, .names_compute_type = true, \
  .algorithm = algorithm)
// NOLINTEND(bugprone-macro-parentheses)

#define ENTRIES_OF_WIDTH(major, suffix, integer) \
  GEMM(major, cublasSgemm_v2##suffix, integer, CUDA_R_32F, CUBLAS_COMPUTE_32F) \
  GEMM(major, cublasDgemm_v2##suffix, integer, CUDA_R_64F, CUBLAS_COMPUTE_64F) \
  GEMM(major, cublasHgemm##suffix, integer, CUDA_R_16F, CUBLAS_COMPUTE_16F) \
  GEMM_BATCH(major, cublasSgemmStridedBatched##suffix, integer, CUDA_R_32F, CUBLAS_COMPUTE_32F) \
  GEMM_BATCH(major, cublasDgemmStridedBatched##suffix, integer, CUDA_R_64F, CUBLAS_COMPUTE_64F) \
  GEMM_BATCH(major, cublasHgemmStridedBatched##suffix, integer, CUDA_R_16F, CUBLAS_COMPUTE_16F) \
  SGEMM_EX(major, cublasSgemmEx##suffix, integer) \
  GEMM_EX(major, cublasGemmEx##suffix, integer) \
  GEMM_BATCH_EX(major, cublasGemmStridedBatchedEx##suffix, integer)

#define ENTRIES(major) \
  static handle_functions handle_functions_##major = { \
      {"cublasGetStream_v2", SYMBOL_VERSION(libcublas, major), NULL}, \
      {"cublasGetMathMode", SYMBOL_VERSION(libcublas, major), NULL}, \
      {"cublasGetPointerMode_v2", SYMBOL_VERSION(libcublas, major), NULL}, \
      {"cublasGetSmCountTarget", SYMBOL_VERSION(libcublas, major), NULL}}; \
  ENTRIES_OF_WIDTH(major, , int) \
  ENTRIES_OF_WIDTH(major, _64, int64_t)

ENTRIES(12)
ENTRIES(13)
