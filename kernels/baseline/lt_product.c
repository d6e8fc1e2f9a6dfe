#include "baseline/lt_product.h"

#include "baseline/handles.h"
#include "baseline/search.h"

#include <stdlib.h>

enum { MOST_CANDIDATES = 12, VECTOR_BYTES = 16, ALLOCATION_ALIGNMENT = 256 };

struct gemmlab_lt_product {
  gemmlab_problem problem;
  gemmlab_cublas_terms terms;
  cublasLtHandle_t handle;
  cublasLtMatmulDesc_t description;
  cublasLtMatrixLayout_t a, b, c;
  cublasLtMatmulAlgo_t fastest;
};

/* The matrix that is stored row-major, as cuBLASLt sees it. */
static cublasStatus_t create_layout(cublasLtMatrixLayout_t *layout, cudaDataType type, int64_t rows,
                                    int64_t columns, bool transposed, int64_t ld) {
  return cublasLtMatrixLayoutCreate(layout, type, (uint64_t)(transposed ? rows : columns),
                                    (uint64_t)(transposed ? columns : rows), ld);
}

static gemmlab_status describe(gemmlab_lt_product *product) {
  const gemmlab_problem *p = &product->problem;
  const gemmlab_cublas_terms *terms = &product->terms;
  cublasHandle_t handle;
  GEMMLAB_TRY(gemmlab_borrow_cublas(&handle));
  product->handle = (cublasLtHandle_t)handle;
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescCreate(&product->description, terms->compute, terms->scale));
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(product->description, CUBLASLT_MATMUL_DESC_TRANSA,
                                                    &terms->op_b, sizeof terms->op_b));
  GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(product->description, CUBLASLT_MATMUL_DESC_TRANSB,
                                                    &terms->op_a, sizeof terms->op_a));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->a, terms->storage, p->m, p->k, p->trans_a, p->lda));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->b, terms->storage, p->k, p->n, p->trans_b, p->ldb));
  GEMMLAB_TRY_CUBLAS(create_layout(&product->c, terms->storage, p->m, p->n, false, p->ldc));
  return GEMMLAB_OK;
}

typedef struct candidates {
  const gemmlab_lt_product *product;
  cublasLtMatmulHeuristicResult_t items[MOST_CANDIDATES];
  int count;
} candidates;

static gemmlab_status ask_heuristic(const gemmlab_lt_product *product, uint32_t alignment, int wanted,
                                    candidates *found) {
  const uint64_t workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES;
  /* The other schemes keep partial sums in the output's type. */
  const uint32_t reductions = product->terms.storage == product->terms.scale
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
  GEMMLAB_TRY(
      gemmlab_cublas_status(cublasLtMatmulAlgoGetHeuristic(product->handle, product->description, product->b,
                                                           product->a, product->c, product->c, &preference,
                                                           wanted, found->items, &found->count),
                            "cublasLtMatmulAlgoGetHeuristic"));
  return found->count > 0 ? GEMMLAB_OK : gemmlab_fail(GEMMLAB_UNSUPPORTED, "cuBLASLt offers no kernel");
}

static gemmlab_status multiply(const gemmlab_lt_product *p, const cublasLtMatmulAlgo_t *algorithm,
                               const gemmlab_operands *operands, void *workspace, cudaStream_t stream) {
  return gemmlab_cublas_status(cublasLtMatmul(p->handle, p->description, &p->terms.alpha, operands->b, p->b,
                                              operands->a, p->a, &p->terms.beta, operands->c, p->c,
                                              operands->c, p->c, algorithm, workspace,
                                              GEMMLAB_CUBLAS_WORKSPACE_BYTES, stream),
                               "cublasLtMatmul");
}

static gemmlab_status try_candidate(const void *context, int candidate, const gemmlab_operands *operands,
                                    void *workspace, cudaStream_t stream) {
  const candidates *found = context;
  return multiply(found->product, &found->items[candidate].algo, operands, workspace, stream);
}

static gemmlab_status keep_fastest(gemmlab_lt_product *product, bool rotating) {
  candidates found = {.product = product};
  GEMMLAB_TRY(ask_heuristic(product, ALLOCATION_ALIGNMENT, MOST_CANDIDATES, &found));
  const gemmlab_search search = {.problem = &product->problem,
                                 .workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES,
                                 .rotating = rotating,
                                 .candidates = found.count,
                                 .enqueue = try_candidate,
                                 .context = &found};
  int fastest;
  GEMMLAB_TRY(gemmlab_find_fastest(&search, &fastest));
  product->fastest = found.items[fastest].algo;
  return GEMMLAB_OK;
}

static gemmlab_status create(gemmlab_lt_product **product, const gemmlab_problem *problem, bool rotating,
                             gemmlab_lt_configure *configure, void *context) {
  *product = NULL;
  gemmlab_lt_product *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a cuBLASLt product");
  made->problem = *problem;
  made->terms = gemmlab_cublas_terms_of(problem);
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
  return create(product, problem, false, configure, context);
}

gemmlab_status gemmlab_lt_create_rotating(gemmlab_lt_product **product, const gemmlab_problem *problem) {
  return create(product, problem, true, NULL, NULL);
}

gemmlab_status gemmlab_lt_run(const gemmlab_lt_product *product, const gemmlab_operands *operands,
                              void *workspace, gemmlab_stream stream) {
  const uintptr_t address_bits = (uintptr_t)operands->a | (uintptr_t)operands->b | (uintptr_t)operands->c;
  if (address_bits % VECTOR_BYTES == 0)
    return multiply(product, &product->fastest, operands, workspace, stream);
  /* The winner may use vector loads, which these pointers do not allow. */
  candidates found;
  GEMMLAB_TRY(ask_heuristic(product, (uint32_t)(address_bits & -address_bits), 1, &found));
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
  gemmlab_return_cublas((cublasHandle_t)product->handle);
  free(product);
}
