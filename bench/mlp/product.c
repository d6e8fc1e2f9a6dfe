#include "bench/mlp/product.h"

#include "baseline/lt_product.h"
#include "bench/mlp/host_kernels.h"
#include "common/arithmetic.h"
#include "core/best.h"

#include <math.h>

/* Kernels of the user's own often need sizes that are multiples of their tiles. */
enum { MOST_PADDING = 256 };

static gemmlab_status run_plan(const product *product) {
  const product_request *request = &product->request;
  gemmlab_stream stream = product->backend.stream;
  if (request->slope.activated && !product->backend.on_host)
    return gemmlab_plan_run_fused(product->plan, &request->operands, &request->slope, stream);
  GEMMLAB_TRY(gemmlab_plan_run(product->plan, &request->operands, stream));
  if (request->slope.activated)
    host_slope(&request->problem, &request->slope, request->operands.c);
  return GEMMLAB_OK;
}

static gemmlab_status run_dense(const product *product) {
  const product_request *request = &product->request;
  const gemmlab_problem *problem = &request->problem;
  const gemmlab_card *card = &product->backend.card;
  gemmlab_stream stream = product->backend.stream;
  const gemmlab_matrix a = {(float *)request->operands.a, problem->lda};
  const gemmlab_matrix b = {(float *)request->operands.b, problem->ldb};
  GEMMLAB_TRY(gemmlab_nn_copy(a, problem->trans_a, product->dense_a, problem->m, problem->k, card, stream));
  GEMMLAB_TRY(gemmlab_nn_copy(b, problem->trans_b, product->dense_b, problem->k, problem->n, card, stream));
  const gemmlab_operands dense = {
      .a = product->dense_a.data, .b = product->dense_b.data, .c = product->dense_c.data};
  GEMMLAB_TRY(gemmlab_plan_run(product->plan, &dense, stream));
  const gemmlab_epilogue layer = {.bias = request->operands.bias, .activation = problem->activation};
  return gemmlab_nn_store(problem, request->slope.activated ? &request->slope : &layer, product->dense_c,
                          request->operands.c, card, stream);
}

static gemmlab_status allocate_dense(product *product, gemmlab_matrix *matrix, int64_t rows,
                                     int64_t columns) {
  matrix->ld = columns;
  return backend_allocate(&product->backend, &matrix->data, (size_t)(rows * columns) * sizeof(float));
}

/* C = A * B on dense copies, whose sides are padded with zeros to a multiple of `padding`. */
static gemmlab_status plan_dense(product *product, multiplier multiplier, int64_t padding) {
  const gemmlab_problem *asked = &product->request.problem;
  const int64_t m = round_up(asked->m, padding), n = round_up(asked->n, padding),
                k = round_up(asked->k, padding);
  const gemmlab_problem dense = {
      .type = GEMMLAB_F32, .m = m, .n = n, .k = k, .lda = k, .ldb = n, .ldc = n, .alpha = 1};
  GEMMLAB_TRY(gemmlab_plan_create_with(&product->plan, multiplier.strategy, multiplier.variant, &dense));
  GEMMLAB_TRY(allocate_dense(product, &product->dense_a, m, k));
  GEMMLAB_TRY(allocate_dense(product, &product->dense_b, k, n));
  product->run = run_dense;
  return allocate_dense(product, &product->dense_c, m, n);
}

gemmlab_status product_by_plan(product *product, multiplier multiplier) {
  product->run = run_plan;
  return gemmlab_plan_create_with(&product->plan, multiplier.strategy, multiplier.variant,
                                  &product->request.problem);
}

static gemmlab_status build(product *product, multiplier multiplier) {
  GEMMLAB_TRY(backend_open(&product->backend, multiplier.strategy->flags & GEMMLAB_ON_HOST));
  if (multiplier_is_cublas(multiplier))
    return product_by_cublas(product, multiplier);
  gemmlab_status status = product_by_plan(product, multiplier);
  if (product->backend.on_host)
    return status;
  const gemmlab_choice choice = gemmlab_choose(multiplier.strategy, multiplier.variant,
                                               &product->request.problem, &product->backend.card);
  if (status == GEMMLAB_OK && choice.strategy->estimate)
    product->us = choice.estimate_us;
  const bool built_in = gemmlab_strategy_find(multiplier.strategy->name) == multiplier.strategy;
  for (int64_t padding = 1; !built_in && status == GEMMLAB_UNSUPPORTED && padding <= MOST_PADDING;
       padding *= 2)
    status = plan_dense(product, multiplier, padding);
  return status;
}

gemmlab_status product_create(product *product, multiplier multiplier, const product_request *request) {
  *product = (struct product){.request = *request, .us = NAN};
  const gemmlab_status status = build(product, multiplier);
  if (status != GEMMLAB_OK)
    product_destroy(product);
  return status;
}

void product_destroy(product *product) {
  gemmlab_plan_destroy(product->plan);
  if (product->lt)
    gemmlab_lt_destroy(product->lt);
  backend_close(&product->backend);
  *product = (struct product){0};
}
