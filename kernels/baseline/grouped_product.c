#include "baseline/grouped_product.h"

#include "baseline/address_table.h"
#include "baseline/gemm_call.h"
#include "baseline/pinned_copies.h"
#include "baseline/search.h"
#include "common/parts.h"

#include <stdlib.h>
#include <string.h>

enum { CALL_FOR_EACH, ONE_CALL, WAYS };
enum { MOST_RUNS_IN_ONE_CALL = 4096 };

struct gemmlab_grouped_product {
  gemmlab_problem problem;
  cublasHandle_t handle;
  int way, runs; /* those that have rows */
  gemmlab_card card;
  struct run_list *list;
  uintptr_t *table, *offsets; /* on the device; see address_table.h */
  gemmlab_pinned *pinned;
  int32_t ends[];
};

/* The grouped call's arguments that have an element for each run. */
typedef struct run_list {
  int count, stride;
  int m[MOST_RUNS_IN_ONE_CALL];
  uintptr_t offsets[3 * MOST_RUNS_IN_ONE_CALL];
  int n[MOST_RUNS_IN_ONE_CALL], k[MOST_RUNS_IN_ONE_CALL], ones[MOST_RUNS_IN_ONE_CALL];
  int lda[MOST_RUNS_IN_ONE_CALL], ldb[MOST_RUNS_IN_ONE_CALL], ldc[MOST_RUNS_IN_ONE_CALL];
  cublasOperation_t op_a[MOST_RUNS_IN_ONE_CALL], op_b[MOST_RUNS_IN_ONE_CALL];
  union {
    float f32[MOST_RUNS_IN_ONE_CALL];
    double f64[MOST_RUNS_IN_ONE_CALL];
  } alpha, beta;
} run_list;

static gemmlab_status count_run(const gemmlab_problem *part, const gemmlab_operands *operands, void *count) {
  (void)part, (void)operands;
  ++*(int *)count;
  return GEMMLAB_OK;
}

static gemmlab_status call_for_run(const gemmlab_problem *part, const gemmlab_operands *operands,
                                   void *handle) {
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(part);
  return gemmlab_cublas_gemm(handle, part, &terms, operands);
}

static gemmlab_status list_run(const gemmlab_problem *part, const gemmlab_operands *operands, void *context) {
  run_list *list = context;
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(part);
  const int i = list->count++;
  list->m[i] = (int)part->m, list->n[i] = (int)part->n, list->k[i] = (int)part->k, list->ones[i] = 1;
  list->lda[i] = (int)part->lda, list->ldb[i] = (int)part->ldb, list->ldc[i] = (int)part->ldc;
  list->op_a[i] = terms.op_a, list->op_b[i] = terms.op_b;
  list->offsets[i] = (uintptr_t)operands->a - (uintptr_t)list;
  list->offsets[list->stride + i] = (uintptr_t)operands->b - (uintptr_t)list;
  list->offsets[2 * list->stride + i] = (uintptr_t)operands->c - (uintptr_t)list;
  return GEMMLAB_OK;
}

static gemmlab_status list_runs(gemmlab_grouped_product *product) {
  const size_t entries = 3 * (size_t)product->runs, bytes = entries * sizeof *product->table;
  run_list *list = product->list = calloc(1, sizeof *list);
  if (!list)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a grouped call");
  list->stride = product->runs;
  const gemmlab_operands any_base = {.a = list, .b = list, .c = list};
  GEMMLAB_TRY(gemmlab_for_each_part(&product->problem, &any_base, product->ends, list_run, list));
  GEMMLAB_TRY_CUDA(cudaMalloc((void **)&product->table, 2 * bytes));
  product->offsets = product->table + entries;
  GEMMLAB_TRY_CUDA(cudaMemcpy(product->offsets, list->offsets, bytes, cudaMemcpyHostToDevice));
  return gemmlab_current_card(&product->card);
}

static gemmlab_status call_for_all(gemmlab_grouped_product *product, const gemmlab_problem *problem,
                                   const gemmlab_operands *operands, cudaStream_t stream) {
  const size_t runs = (size_t)product->runs;
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(problem);
  run_list *list = product->list;
  for (size_t i = 0; i < runs; i++)
    if (terms.scale == CUDA_R_64F)
      list->alpha.f64[i] = terms.alpha.f64, list->beta.f64[i] = terms.beta.f64;
    else
      list->alpha.f32[i] = terms.alpha.f32, list->beta.f32[i] = terms.beta.f32;
  GEMMLAB_TRY(gemmlab_fill_address_table(product->table, product->offsets, product->runs, operands,
                                         &product->card, stream));
#if CUBLAS_VERSION >= 120500
  void **table = (void **)product->table;
  GEMMLAB_TRY(gemmlab_cublas_status(
      cublasGemmGroupedBatchedEx(product->handle, list->op_b, list->op_a, list->n, list->m, list->k,
                                 &list->alpha, (const void **)table + runs, terms.storage, list->ldb,
                                 (const void **)table, terms.storage, list->lda, &list->beta,
                                 table + 2 * runs, terms.output, list->ldc, list->count, list->ones,
                                 terms.compute),
      "cublasGemmGroupedBatchedEx"));
  return gemmlab_pin_last_copy(&product->pinned, stream);
#else
  return gemmlab_fail(GEMMLAB_UNSUPPORTED, "the grouped call needs cuBLAS 12.5");
#endif
}

/* The grouped call cannot look at the addresses, and takes those of aligned rows to be aligned. */
static bool rows_aligned(const gemmlab_problem *p, const gemmlab_operands *operands) {
  const uint64_t input_steps = (uint64_t)(p->lda | p->ldb | p->stride_b | p->ldc | p->trans_a);
  const uintptr_t addresses = (uintptr_t)operands->a | (uintptr_t)operands->b | (uintptr_t)operands->c;
  return (input_steps * gemmlab_type_size(p->type) | addresses) % 16 == 0;
}

static gemmlab_status run_in_way(gemmlab_grouped_product *product, int way, const gemmlab_problem *problem,
                                 const gemmlab_operands *operands, void *workspace, cudaStream_t stream) {
  GEMMLAB_TRY(gemmlab_cublas_bind(product->handle, workspace, stream));
  if (way == CALL_FOR_EACH || !rows_aligned(problem, operands))
    return gemmlab_for_each_part(problem, operands, product->ends, call_for_run, product->handle);
  return call_for_all(product, problem, operands, stream);
}

static gemmlab_status try_way(const void *context, int way, const gemmlab_operands *operands, void *workspace,
                              cudaStream_t stream) {
  gemmlab_grouped_product *product = (gemmlab_grouped_product *)context;
  return run_in_way(product, way, &product->problem, operands, workspace, stream);
}

static gemmlab_status keep_faster_way(gemmlab_grouped_product *product) {
  const gemmlab_operands none = {0};
  GEMMLAB_TRY(gemmlab_for_each_part(&product->problem, &none, product->ends, count_run, &product->runs));
  if (product->runs < 2 || product->runs > MOST_RUNS_IN_ONE_CALL || !rows_aligned(&product->problem, &none))
    return GEMMLAB_OK;
  GEMMLAB_TRY(list_runs(product));
  const gemmlab_search search = {.problem = &product->problem,
                                 .workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES,
                                 .candidates = WAYS,
                                 .enqueue = try_way,
                                 .context = product};
  return gemmlab_find_fastest(&search, &product->way);
}

gemmlab_status gemmlab_grouped_create(gemmlab_grouped_product **product, const gemmlab_problem *problem,
                                      const int32_t *host_ends, cublasHandle_t handle) {
  *product = NULL;
  if (!host_ends)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "cuBLAS needs the groups' ends on the host, as host_group_ends");
  const size_t ends_bytes = (size_t)problem->groups * sizeof *host_ends;
  gemmlab_grouped_product *made = calloc(1, sizeof *made + ends_bytes);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a grouped product");
  made->problem = *problem;
  made->handle = handle;
  memcpy(made->ends, host_ends, ends_bytes);
  const gemmlab_status status = keep_faster_way(made);
  if (status == GEMMLAB_OK)
    *product = made;
  else
    gemmlab_grouped_destroy(made);
  return status;
}

gemmlab_status gemmlab_grouped_run(gemmlab_grouped_product *product, const gemmlab_problem *problem,
                                   const gemmlab_operands *operands, void *workspace, cudaStream_t stream) {
  return run_in_way(product, product->way, problem, operands, workspace, stream);
}

void gemmlab_grouped_destroy(gemmlab_grouped_product *product) {
  if (product && product->list) {
    free(product->list);
    cudaFree(product->table);
    gemmlab_free_pinned(product->pinned);
  }
  free(product);
}
