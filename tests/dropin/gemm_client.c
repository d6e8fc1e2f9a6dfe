/* A program that is linked with the stand-in cuBLAS. tests/cli/test_exec.py calls each public function here.
 */
#include "tests/dropin/stand_ins.h"

#include <pthread.h>

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DECLARE_F16(suffix, I) \
  cublasStatus_t cublasHgemm##suffix(cublasHandle_t, cublasOperation_t, cublasOperation_t, I, I, I, const void *, \
      const void *, I, const void *, I, const void *, void *, I); \
  cublasStatus_t cublasHgemmStridedBatched##suffix(cublasHandle_t, cublasOperation_t, cublasOperation_t, I, I, I, \
      const void *, const void *, I, long long, const void *, I, long long, const void *, void *, I, long long, I);
// NOLINTEND(bugprone-macro-parentheses)
DECLARE_F16(, int)
DECLARE_F16(_64, int64_t)

typedef enum entry { SGEMM, DGEMM, HGEMM, SGEMM_EX, GEMM_EX, S_BATCH, D_BATCH, H_BATCH, BATCH_EX } entry;

#define START handle, g->op_a, g->op_b, g->m, g->n, g->k, g->alpha
#define PLAIN START, g->a, g->lda, g->b, g->ldb, g->beta, g->c, g->ldc
#define TYPED START, g->a, g->type_a, g->lda, g->b, g->type_b, g->ldb, g->beta, g->c, g->type_c, g->ldc
#define BATCH START, g->a, g->lda, g->stride_a, g->b, g->ldb, g->stride_b, g->beta, g->c, g->ldc, g->stride_c, g->batch
#define CALL(name, ...) return is_wide ? name##_64(__VA_ARGS__) : name(__VA_ARGS__)

static cublasStatus_t call(entry which, bool is_wide, cublasHandle_t handle, const gemm_call *g) {
  switch (which) {
  case SGEMM: CALL(cublasSgemm_v2, PLAIN);
  case DGEMM: CALL(cublasDgemm_v2, PLAIN);
  case HGEMM: CALL(cublasHgemm, PLAIN);
  case SGEMM_EX: CALL(cublasSgemmEx, TYPED);
  case GEMM_EX: CALL(cublasGemmEx, TYPED, g->compute, g->algorithm);
  case S_BATCH: CALL(cublasSgemmStridedBatched, BATCH);
  case D_BATCH: CALL(cublasDgemmStridedBatched, BATCH);
  case H_BATCH: CALL(cublasHgemmStridedBatched, BATCH);
  case BATCH_EX: CALL(cublasGemmStridedBatchedEx, START, g->a, g->type_a, g->lda, g->stride_a, g->b, g->type_b,
                      g->ldb, g->stride_b, g->beta, g->c, g->type_c, g->ldc, g->stride_c, g->batch, g->compute,
                      g->algorithm);
  }
  abort();
}
// clang-format on

typedef struct form {
  entry entry;
  cudaDataType inputs, output;
  cublasComputeType_t compute;
  gemmlab_type computed_as;
} form;

static const form forms[] = {
    {SGEMM, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F32},
    {DGEMM, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, GEMMLAB_F64},
    {HGEMM, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, GEMMLAB_F16},
    {SGEMM_EX, CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F16},
    {GEMM_EX, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F32},
    {S_BATCH, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_F32},
    {D_BATCH, CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F, GEMMLAB_F64},
    {H_BATCH, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_16F, GEMMLAB_F16},
    {BATCH_EX, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, GEMMLAB_BF16},
    {GEMM_EX, CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, GEMMLAB_TF32},
    {GEMM_EX, CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F, GEMMLAB_BF16},
    {GEMM_EX, CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F, GEMMLAB_BF16},
    {GEMM_EX, CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F, GEMMLAB_F16},
    {GEMM_EX, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, GEMMLAB_I8},
    {BATCH_EX, CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I, GEMMLAB_I8},
};
enum { TF32_FORM = 9, BF16_FORM = 10, I8_FORM = 13 };

/* It points into itself, so it stays where it was set up. */
typedef struct test_case {
  entry entry;
  bool is_wide;
  struct CUstream_st stream;
  struct cublasContext handle;
  host_array a, b, c;
  double alpha, beta; /* room for any type */
  gemm_call call;
} test_case;

/* No two sizes, leading dimensions or strides are alike. */
static void set_up(test_case *t, form f, double beta) {
  const bool is_batch = f.entry >= S_BATCH;
  *t = (test_case){
      .entry = f.entry, .a = filled(f.inputs, 1), .b = filled(f.inputs, 2), .c = filled(f.output, 3)};
  t->handle.stream = &t->stream;
  store(scalar_type(f.compute), &t->alpha, 0, f.output == CUDA_R_32I ? -3 : -0.5);
  store(scalar_type(f.compute), &t->beta, 0, beta);
  t->call = (gemm_call){CUBLAS_OP_N,
                        CUBLAS_OP_N,
                        5,
                        3,
                        4,
                        is_batch ? 2 : 1,
                        &t->alpha,
                        &t->a,
                        &t->b,
                        &t->beta,
                        &t->c,
                        6,
                        7,
                        8,
                        is_batch * 41,
                        is_batch * 43,
                        is_batch * 47,
                        f.inputs,
                        f.inputs,
                        f.output,
                        f.compute,
                        CUBLAS_GEMM_DEFAULT,
                        0};
}

static cublasStatus_t run(test_case *t) { return call(t->entry, t->is_wide, &t->handle, &t->call); }

static bool gives_right_c(test_case *t) {
  host_array wanted = t->c;
  gemm_call reference = t->call;
  reference.c = &wanted;
  gemm_on_host(&reference);
  return run(t) == CUBLAS_STATUS_SUCCESS && are_equal(&t->c, &wanted);
}

static bool is_taken(test_case *t) {
  const int runs = t->stream.runs, calls = t->handle.calls;
  return gives_right_c(t) && t->stream.runs == runs + 1 && t->handle.calls == calls;
}

static bool is_passed_on(test_case *t) {
  const host_array before = t->c;
  const int runs = t->stream.runs, calls = t->handle.calls;
  t->handle.status = CUBLAS_STATUS_LICENSE_ERROR;
  const bool is_answer_kept = run(t) == t->handle.status;
  t->handle.status = CUBLAS_STATUS_SUCCESS;
  return is_answer_kept && t->stream.runs == runs && t->handle.calls == calls + 1 &&
         are_equal(&t->c, &before) && memcmp(&t->handle.last, &t->call, sizeof t->call) == 0;
}

void every_entry_is_translated(void) {
  test_case t;
  for (const form *f = forms; f < forms + sizeof forms / sizeof *forms; f++)
    for (int bits = 0; bits < 32; bits++) {
      set_up(&t, *f, bits & 1 ? 2 : 0);
      t.call.op_a = bits & 2 ? CUBLAS_OP_T : CUBLAS_OP_N;
      t.call.op_b = bits & 4 ? CUBLAS_OP_C : CUBLAS_OP_N;
      t.call.stride_a *= !(bits & 8);
      t.is_wide = bits & 16;
      CHECK(is_taken(&t) && t.stream.type == f->computed_as);
      t.handle.math_mode = CUBLAS_PEDANTIC_MATH;
      CHECK(is_passed_on(&t));
    }
}

#define CHANGED(form, change, outcome)                                                                       \
  do {                                                                                                       \
    test_case t;                                                                                             \
    set_up(&t, forms[form], 2);                                                                              \
    change;                                                                                                  \
    CHECK(outcome);                                                                                          \
  } while (0)
#define PASSED_ON(form, change) CHANGED(form, change, is_passed_on(&t))

void doubtful_calls_are_passed_on(void) {
  PASSED_ON(SGEMM, t.call.m = -1);
  PASSED_ON(SGEMM, t.call.lda = 4);
  PASSED_ON(SGEMM, t.call.ldc = 4);
  PASSED_ON(SGEMM, t.call.op_b = CUBLAS_OP_CONJG);
  PASSED_ON(SGEMM, t.call.alpha = NULL);
  PASSED_ON(SGEMM, t.call.b = NULL);
  PASSED_ON(SGEMM, t.call.a = (const char *)t.call.a + 1);
  PASSED_ON(S_BATCH, t.call.batch = -1);
  PASSED_ON(S_BATCH, t.call.stride_c = 0);
  PASSED_ON(S_BATCH, t.call.stride_a = -41);
  PASSED_ON(SGEMM, (t.is_wide = true, t.call.m = t.call.lda = t.call.ldc = INT64_MAX));
  PASSED_ON(SGEMM, t.call.k = 0);
  PASSED_ON(SGEMM, t.alpha = 0);
  PASSED_ON(S_BATCH, t.call.batch = 0);
  PASSED_ON(SGEMM,
            (t.handle.pointer_mode = CUBLAS_POINTER_MODE_DEVICE, t.call.alpha = t.call.beta = (void *)8));
  PASSED_ON(SGEMM, t.handle.sm_target = 16);
  PASSED_ON(SGEMM, t.handle.math_mode = CUBLAS_TENSOR_OP_MATH);
  PASSED_ON(GEMM_EX, t.handle.math_mode = CUBLAS_TF32_TENSOR_OP_MATH);
  PASSED_ON(GEMM_EX, t.call.compute = CUBLAS_COMPUTE_32F_PEDANTIC);
  PASSED_ON(GEMM_EX, t.call.algorithm = CUBLAS_GEMM_ALGO3);
  PASSED_ON(GEMM_EX, t.call.compute = CUBLAS_COMPUTE_32F_FAST_16F);
  PASSED_ON(GEMM_EX, t.call.type_b = CUDA_R_16F);
  PASSED_ON(GEMM_EX, t.call.type_a = t.call.type_b = CUDA_R_8F_E4M3);
  PASSED_ON(I8_FORM, t.call.compute = CUBLAS_COMPUTE_32I_PEDANTIC);
  PASSED_ON(I8_FORM, t.call.type_c = CUDA_R_8I);
  PASSED_ON(GEMM_EX, t.call.type_a = t.call.type_b = t.call.type_c = CUDA_C_32F);
  CHANGED(SGEMM, , call(SGEMM, false, NULL, &t.call) == CUBLAS_STATUS_NOT_INITIALIZED);
  CHANGED(SGEMM, t.handle.math_mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, is_taken(&t));
}

void tf32_is_used_where_allowed(void) {
  const gemmlab_type allowed = getenv("NVIDIA_TF32_OVERRIDE") ? GEMMLAB_F32 : GEMMLAB_TF32;
  CHANGED(SGEMM, t.handle.math_mode = CUBLAS_TF32_TENSOR_OP_MATH, is_taken(&t) && t.stream.type == allowed);
  CHANGED(DGEMM, t.handle.math_mode = CUBLAS_TF32_TENSOR_OP_MATH,
          is_taken(&t) && t.stream.type == GEMMLAB_F64);
  CHANGED(TF32_FORM, , is_taken(&t) && t.stream.type == allowed);
}

void one_product(void) {
  test_case t;
  set_up(&t, forms[SGEMM], 2);
  CHECK(gives_right_c(&t));
  if (t.handle.calls)
    printf("by cuBLAS %d\n", t.handle.major);
  else
    printf("by %s\n", t.stream.is_fma ? "best_fma" : "best");
  fflush(stdout);
}

void calls_inside_cublas_are_left_alone(void) {
  test_case t;
  set_up(&t, forms[SGEMM], 0);
  const gemm_call *g = &t.call;
  cublasSgemmBatched(&t.handle, g->op_a, g->op_b, 5, 3, 4, g->alpha, (const float *[]){g->a}, 6,
                     (const float *[]){g->b}, 7, g->beta, (float *[]){g->c}, 8, 1);
  CHECK(t.handle.calls == 1 && t.stream.runs == 0);
}

void a_failed_launch_is_never_hidden(void) {
  test_case t;
  set_up(&t, forms[SGEMM], 0);
  t.stream.run_status = GEMMLAB_CUDA_ERROR;
  CHECK(gives_right_c(&t) && t.handle.calls == 1);
  set_up(&t, forms[SGEMM], 2);
  t.stream.run_status = GEMMLAB_CUDA_ERROR;
  CHECK(run(&t) == CUBLAS_STATUS_EXECUTION_FAILED && t.handle.calls == 0);
  t.stream.run_status = GEMMLAB_OK;
  CHECK(is_taken(&t));
}

/* Whether gemmlab takes a linear layer as PyTorch calls it. Neither side computes one this large. */
static bool takes_layer(test_case *t, int64_t tokens, int64_t outputs, int64_t inputs) {
  gemm_call *g = &t->call;
  g->op_a = CUBLAS_OP_T;
  g->m = g->ldc = outputs, g->n = tokens, g->k = g->lda = g->ldb = inputs;
  g->stride_c = tokens * outputs;
  t->handle.status = CUBLAS_STATUS_LICENSE_ERROR;
  return run(t) == CUBLAS_STATUS_SUCCESS;
}

void only_gains_are_taken(void) {
  const bool is_hopper = !getenv("IS_AMPERE");
  CHANGED(SGEMM, , takes_layer(&t, 4096, 4096, 1024));
  CHANGED(S_BATCH, , takes_layer(&t, 32, 32, 32) == is_hopper && !takes_layer(&t, 512, 512, 64));
  CHANGED(BF16_FORM, , takes_layer(&t, 8192, 50257, 768) == is_hopper && !takes_layer(&t, 8192, 3072, 768));
  CHANGED(BF16_FORM, , takes_layer(&t, 16, 3072, 768) == is_hopper && !takes_layer(&t, 16, 6144, 4096));
  CHANGED(TF32_FORM, , takes_layer(&t, 1001, 1001, 1001) == is_hopper && !takes_layer(&t, 1024, 1024, 1024));
  CHANGED(DGEMM, , takes_layer(&t, 128, 128, 128) == is_hopper && !takes_layer(&t, 1001, 1001, 1001));
  CHANGED(I8_FORM, , takes_layer(&t, 128, 4096, 4096) == is_hopper && !takes_layer(&t, 2048, 4096, 4096));
}

void plans_and_memory_are_bounded(void) {
  test_case t;
  set_up(&t, forms[SGEMM], 0);
  for (int round = 0; round < 2; round++)
    for (int tokens = 64; tokens <= 6400; tokens += 64)
      CHECK(takes_layer(&t, tokens, 4096, 4096) &&
            t.stream.device_bytes == (size_t)(tokens + 4096 + 2047) / 2048 * (32 << 20));
  CHECK(t.stream.plans_made == 100);
  for (int tokens = 1; tokens <= 10000; tokens++)
    CHECK(takes_layer(&t, tokens, 64, 64) && t.stream.live_plans <= 1024);
  CHECK(!takes_layer(&t, 200000, 4096, 4096));
}

void memory_is_at_most_100_mib(void) {
  CHANGED(SGEMM, , takes_layer(&t, 2304, 4096, 4096) && !takes_layer(&t, 2305, 4096, 4096));
}

static void destroy_graph(struct CUgraph_st *graph) {
  for (int i = 0; i < graph->tie_count; i++)
    graph->ties[i].destroy(graph->ties[i].context);
}

static bool is_allocated(const void *workspace) { return *(const size_t *)workspace > 0; }

void graphs_keep_workspaces_of_their_own(void) {
  struct CUgraph_st first = {.capture = 1}, second = {.capture = 2}, third = {.capture = 3};
  test_case t, forked;
  set_up(&t, forms[SGEMM], 0);
  set_up(&forked, forms[SGEMM], 0);
  t.stream.capturing = forked.stream.capturing = &first;
  CHECK(takes_layer(&t, 1024, 1024, 1024));
  void *of_first = t.stream.workspace;
  CHECK(takes_layer(&t, 512, 1024, 1024) && t.stream.workspace == of_first);
  CHECK(takes_layer(&forked, 512, 1024, 1024) && forked.stream.workspace != of_first);
  t.stream.capturing = &second;
  CHECK(takes_layer(&t, 512, 1024, 1024) && t.stream.workspace != of_first);
  void *of_second = t.stream.workspace;
  CHECK(!takes_layer(&t, 16384, 4096, 4096));

  destroy_graph(&second);
  t.stream.capturing = NULL;
  CHECK(takes_layer(&t, 512, 1024, 1024) && is_allocated(of_first) && !is_allocated(of_second));
  destroy_graph(&first);
  t.stream.capturing = &third;
  CHECK(takes_layer(&t, 16384, 4096, 4096) && t.stream.device_bytes == (size_t)320 << 20);
}

static void *translate_in_thread(void *unused) {
  every_entry_is_translated();
  return unused;
}

void many_threads(void) {
  pthread_t threads[8];
  for (int i = 0; i < 8; i++)
    CHECK(pthread_create(&threads[i], NULL, translate_in_thread, NULL) == 0);
  for (int i = 0; i < 8; i++)
    pthread_join(threads[i], NULL);
  CHANGED(SGEMM, , is_taken(&t) && t.stream.live_plans == 1);
}

/* Each has a gap after every row, and reads C. */
void first_calls_are_compared(void) {
  struct CUgraph_st graph = {.capture = 1};
  CHANGED(SGEMM, t.stream.capturing = &graph, is_taken(&t));
  test_case t;
  for (int i = 0; i < 5; i++) {
    set_up(&t, forms[H_BATCH], 2);
    CHECK(gives_right_c(&t) && t.stream.runs == 1 && t.handle.calls == (i < 3));
  }
  set_up(&t, forms[SGEMM], 2);
  t.a = (host_array){0};
  t.stream.added_error = 1.5; /* where the largest value is 6 */
  CHECK(gives_right_c(&t));
}
