#include "baseline/lt_product.h"

#include "baseline/handles.h"
#include "baseline/lt_scales.h"
#include "baseline/search.h"
#include "common/arithmetic.h"
#include "common/problem.h"
#include "output/pass.h"

#include <stdlib.h>

enum { MOST_CANDIDATES = 12, VECTOR_BYTES = 16, ALLOCATION_ALIGNMENT = 256 };

struct gemmlab_lt_product {
  gemmlab_problem whole;
  gemmlab_problem problem; /* cuBLASLt's part of it */
  gemmlab_cublas_terms terms;
  cublasLtHandle_t handle;
  cublasHandle_t borrowed; /* NULL if the handle is the caller's */
  cublasLtMatmulDesc_t description;
  cublasLtMatrixLayout_t a, b, c;
  cublasLtMatmulAlgo_t fastest;
  bool own_epilogue; /* else a pass of ours follows, if the problem has one */
  gemmlab_card card;
};

/* cuBLASLt has no scales for i8, so its sums go to the workspace, and a pass of ours makes C of them. */
static bool scales_afterwards(const gemmlab_problem *whole) {
  return whole->type == GEMMLAB_I8 && whole->scaling != GEMMLAB_SCALING_DEFAULT;
}

static gemmlab_problem sums_alone(gemmlab_problem p) {
  p.alpha = 1, p.beta = 0;
  p.scaling = GEMMLAB_SCALING_DEFAULT, p.out_type = GEMMLAB_OUT_DEFAULT;
  p.bias = false, p.activation = GEMMLAB_LINEAR;
  p.ldc = round_up(p.n, VECTOR_BYTES / sizeof(int32_t));
  p.stride_c = p.batch > 1 ? p.m * p.ldc : 0;
  return p;
}

size_t gemmlab_lt_workspace_bytes(const gemmlab_problem *problem) {
  const int64_t sums =
      scales_afterwards(problem) ? gemmlab_item_count(problem) * problem->m * sums_alone(*problem).ldc : 0;
  return GEMMLAB_CUBLAS_WORKSPACE_BYTES + (size_t)sums * sizeof(int32_t);
}

/* The matrix that is stored row-major, as cuBLASLt sees it. */
static cublasStatus_t create_layout(cublasLtMatrixLayout_t *layout, cudaDataType type, int64_t rows,
                                    int64_t columns, bool transposed, int64_t ld) {
  return cublasLtMatrixLayoutCreate(layout, type, (uint64_t)(transposed ? rows : columns),
                                    (uint64_t)(transposed ? columns : rows), ld);
}

static gemmlab_status set_batch(cublasLtMatrixLayout_t layout, int32_t count, int64_t stride) {
  GEMMLAB_TRY_CUBLAS(
      cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof count));
  GEMMLAB_TRY_CUBLAS(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                      &stride, sizeof stride));
  return GEMMLAB_OK;
}

/* CUBLASLT_EPILOGUE_DEFAULT where it has none that does it all. */
static cublasLtEpilogue_t epilogue_for(const gemmlab_problem *problem) {
  if (problem->type == GEMMLAB_E4M3 && problem->bias && gemmlab_c_type(problem) == GEMMLAB_F32)
    return CUBLASLT_EPILOGUE_DEFAULT; /* its bias would have to be bf16 */
  switch (problem->activation) {
  case GEMMLAB_LINEAR:
    return problem->bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  case GEMMLAB_RELU:
    return problem->bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  case GEMMLAB_GELU:
    if (problem->type == GEMMLAB_F64) /* its GELU falls short of f64's precision */
      break;
    return problem->bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  case GEMMLAB_SIGMOID:
  case GEMMLAB_SILU:
    break;
  }
  return CUBLASLT_EPILOGUE_DEFAULT;
}

static gemmlab_status use_epilogue(gemmlab_lt_product *product, cublasLtEpilogue_t epilogue) {
  product->own_epilogue = epilogue != CUBLASLT_EPILOGUE_DEFAULT;
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(product->description, CUBLASLT_MATMUL_DESC_EPILOGUE,
                                                    &epilogue, sizeof epilogue));
  return GEMMLAB_OK;
}

static gemmlab_status describe(gemmlab_lt_product *product) {
  const gemmlab_problem *p = &product->problem;
  const gemmlab_cublas_terms *terms = &product->terms;
  if (!product->handle) {
    GEMMLAB_TRY(gemmlab_borrow_cublas(&product->borrowed));
    product->handle = (cublasLtHandle_t)product->borrowed;
  }
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescCreate(&product->description, terms->compute, terms->scale));
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(product->description, CUBLASLT_MATMUL_DESC_TRANSA,
                                                    &terms->op_b, sizeof terms->op_b));
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(product->description, CUBLASLT_MATMUL_DESC_TRANSB,
                                                    &terms->op_a, sizeof terms->op_a));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->a, terms->storage, p->m, p->k, p->trans_a, p->lda));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->b, terms->storage, p->k, p->n, p->trans_b, p->ldb));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->c, terms->output, p->m, p->n, false, p->ldc));
  if (p->batch > 1) {
    GEMMLAB_TRY(set_batch(product->a, (int32_t)p->batch, p->stride_a));
    GEMMLAB_TRY(set_batch(product->b, (int32_t)p->batch, p->stride_b));
    GEMMLAB_TRY(set_batch(product->c, (int32_t)p->batch, p->stride_c));
  }
  if (p->type == GEMMLAB_E4M3)
    GEMMLAB_TRY(gemmlab_lt_describe_scales(product->description, p->scaling));
  GEMMLAB_TRY(gemmlab_current_card(&product->card));
  return use_epilogue(product, epilogue_for(p));
}

typedef struct candidates {
  const gemmlab_lt_product *product;
  cublasLtMatmulHeuristicResult_t items[MOST_CANDIDATES];
  int count;
} candidates;

/* What all items share, when the first's addresses have these bits. */
static uint32_t alignment_of(const gemmlab_problem *p, uint64_t address_bits) {
  const uint64_t bits = address_bits | (uint64_t)(p->stride_a | p->stride_b) * gemmlab_type_size(p->type) |
                        (uint64_t)p->stride_c * gemmlab_c_size(p);
  return (uint32_t)(bits & -bits);
}

static gemmlab_status ask_heuristic(const gemmlab_lt_product *product, uint64_t address_bits, int wanted,
                                    candidates *found) {
  const uint32_t alignment = alignment_of(&product->problem, address_bits);
  const uint64_t workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES;
  /* The other schemes keep partial sums in the output's type. */
  const uint32_t reductions = product->terms.output == product->terms.scale
                                  ? CUBLASLT_REDUCTION_SCHEME_MASK
                                  : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
  const struct {
    cublasLtMatmulPreferenceAttributes_t name;
    const void *value;
    size_t size;
  } wishes[] = {
      {CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &workspace_bytes, sizeof workspace_bytes},
      {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &reductions, sizeof reductions},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, &alignment, sizeof alignment},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, &alignment, sizeof alignment},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, &alignment, sizeof alignment},
      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &alignment, sizeof alignment},
  };
  cublasLtMatmulPreferenceOpaque_t preference;
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulPreferenceInit(&preference));
  for (size_t i = 0; i < sizeof wishes / sizeof *wishes; i++)
    GEMMLAB_TRY_CUBLAS(
        cublasLtMatmulPreferenceSetAttribute(&preference, wishes[i].name, wishes[i].value, wishes[i].size));
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      product->handle, product->description, product->b, product->a, product->c, product->c, &preference,
      wanted, found->items, &found->count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || (status == CUBLAS_STATUS_SUCCESS && found->count == 0))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%s", gemmlab_lt_why_no_kernel(&product->problem, alignment));
  return gemmlab_cublas_status(status, "cublasLtMatmulAlgoGetHeuristic");
}

static gemmlab_status call(const gemmlab_lt_product *p, const cublasLtMatmulAlgo_t *algorithm,
                           const gemmlab_problem *run, const gemmlab_operands *operands, void *workspace,
                           cudaStream_t stream) {
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(run);
  if (p->own_epilogue && run->bias)
    GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(p->description, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                                      (const void *)&operands->bias, sizeof operands->bias));
  if (run->type == GEMMLAB_E4M3)
    GEMMLAB_TRY(gemmlab_lt_point_to_scales(p->description, operands->scale_a, operands->scale_b));
  return gemmlab_cublas_status(cublasLtMatmul(p->handle, p->description, &terms.alpha, operands->b, p->b,
                                              operands->a, p->a, &terms.beta, operands->c, p->c, operands->c,
                                              p->c, algorithm, workspace, GEMMLAB_CUBLAS_WORKSPACE_BYTES,
                                              stream),
                               "cublasLtMatmul");
}

static gemmlab_status multiply(const gemmlab_lt_product *p, const cublasLtMatmulAlgo_t *algorithm,
                               const gemmlab_operands *operands, void *workspace, cudaStream_t stream) {
  gemmlab_problem run = p->whole;
  if (operands->scalars)
    run.alpha = operands->scalars->alpha, run.beta = operands->scalars->beta;
  if (scales_afterwards(&run)) {
    const gemmlab_operands inner = {
        .a = operands->a, .b = operands->b, .c = (char *)workspace + GEMMLAB_CUBLAS_WORKSPACE_BYTES};
    GEMMLAB_TRY(call(p, algorithm, &p->problem, &inner, workspace, stream));
    return gemmlab_pass_with_sums(&run, operands, inner.c, p->problem.ldc, &p->card, stream);
  }
  GEMMLAB_TRY(call(p, algorithm, &run, operands, workspace, stream));
  return gemmlab_has_epilogue(&run) && !p->own_epilogue ? gemmlab_pass(&run, operands, 1, &p->card, stream)
                                                        : GEMMLAB_OK;
}

static gemmlab_status try_candidate(const void *context, int candidate, const gemmlab_operands *operands,
                                    void *workspace, cudaStream_t stream) {
  const candidates *found = context;
  return multiply(found->product, &found->items[candidate].algo, operands, workspace, stream);
}

static gemmlab_status keep_fastest(gemmlab_lt_product *product, bool rotating) {
  candidates found = {.product = product};
  gemmlab_status asked = ask_heuristic(product, ALLOCATION_ALIGNMENT, MOST_CANDIDATES, &found);
  if (asked != GEMMLAB_OK && product->own_epilogue) { /* not in this type or layout */
    GEMMLAB_TRY(use_epilogue(product, CUBLASLT_EPILOGUE_DEFAULT));
    asked = ask_heuristic(product, ALLOCATION_ALIGNMENT, MOST_CANDIDATES, &found);
  }
  GEMMLAB_TRY(asked);
  const gemmlab_search search = {.problem = &product->whole,
                                 .workspace_bytes = gemmlab_lt_workspace_bytes(&product->whole),
                                 .rotating = rotating,
                                 .candidates = found.count,
                                 .enqueue = try_candidate,
                                 .context = &found};
  int fastest;
  GEMMLAB_TRY(gemmlab_find_fastest(&search, &fastest));
  product->fastest = found.items[fastest].algo;
  return GEMMLAB_OK;
}

static gemmlab_status create(gemmlab_lt_product **product, const gemmlab_problem *problem,
                             cublasLtHandle_t handle, bool rotating, gemmlab_lt_configure *configure,
                             void *context) {
  *product = NULL;
  gemmlab_lt_product *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a cuBLASLt product");
  made->handle = handle;
  made->whole = gemmlab_canonical(problem);
  made->problem = scales_afterwards(problem) ? sums_alone(made->whole) : made->whole;
  made->terms = gemmlab_cublas_terms_of(&made->problem);
  gemmlab_status status = describe(made);
  if (status == GEMMLAB_OK && configure)
    status = configure(made->description, context);
  if (status == GEMMLAB_OK)
    status = keep_fastest(made, rotating);
  if (status == GEMMLAB_OK)
    *product = made;
  else
    gemmlab_lt_destroy(made);
  return status;
}

gemmlab_status gemmlab_lt_create(gemmlab_lt_product **product, const gemmlab_problem *problem,
                                 gemmlab_lt_configure *configure, void *context) {
  return create(product, problem, NULL, false, configure, context);
}

gemmlab_status gemmlab_lt_create_on(gemmlab_lt_product **product, const gemmlab_problem *problem,
                                    cublasLtHandle_t handle, bool rotating) {
  return create(product, problem, handle, rotating, NULL, NULL);
}

gemmlab_status gemmlab_lt_run(const gemmlab_lt_product *product, const gemmlab_operands *operands,
                              void *workspace, gemmlab_stream stream) {
  const uintptr_t output_bits =
      scales_afterwards(&product->whole) ? 0 : (uintptr_t)operands->c | (uintptr_t)operands->bias;
  const uintptr_t address_bits = (uintptr_t)operands->a | (uintptr_t)operands->b | output_bits;
  if (address_bits % VECTOR_BYTES == 0)
    return multiply(product, &product->fastest, operands, workspace, stream);
  /* The winner may use vector loads, which these pointers do not allow. */
  candidates found;
  GEMMLAB_TRY(ask_heuristic(product, address_bits, 1, &found));
  return multiply(product, &found.items[0].algo, operands, workspace, stream);
}

void gemmlab_lt_destroy(gemmlab_lt_product *product) {
  if (!product)
    return;
  const cublasLtMatrixLayout_t layouts[] = {product->a, product->b, product->c};
  for (int i = 0; i < 3; i++)
    if (layouts[i])
      cublasLtMatrixLayoutDestroy(layouts[i]);
  if (product->description)
    cublasLtMatmulDescDestroy(product->description);
  gemmlab_return_cublas(product->borrowed);
  free(product);
}
