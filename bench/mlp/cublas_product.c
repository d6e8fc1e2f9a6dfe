/* A product of the baseline step: every way that cuBLAS and cuBLASLt offer is timed, and the fastest is kept.
 * The `cublaslt` step is the same without the first way. */
#include "bench/mlp/product.h"

#include "baseline/lt_product.h"
#include "baseline/stopwatch.h"
#include "output/pass.h"

#include <math.h>

static const gemmlab_strategy *cublas(void) { return gemmlab_strategy_find("cublas"); }
static const gemmlab_strategy *cublaslt(void) { return gemmlab_strategy_find("cublaslt"); }

bool multiplier_is_cublas(multiplier multiplier) {
  return multiplier.strategy == cublas() || multiplier.strategy == cublaslt();
}

static gemmlab_status set_slope_bits(cublasLtMatmulDesc_t description, void *context) {
  const product_request *request = context;
  const cublasLtEpilogue_t epilogue =
      request->slope.activated ? CUBLASLT_EPILOGUE_DRELU : CUBLASLT_EPILOGUE_RELU_AUX_BIAS;
  const struct {
    bool wanted;
    cublasLtMatmulDescAttributes_t name;
    const void *value;
    size_t bytes;
  } settings[] = {
      {true, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue},
      {request->operands.bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &request->operands.bias, sizeof(void *)},
      {true, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, &request->slope_bits, sizeof(void *)},
      {true, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, &request->slope_bits_ld, sizeof(int64_t)},
  };
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
    if (settings[i].wanted)
      GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(description, settings[i].name, settings[i].value,
                                                        settings[i].bytes));
  return GEMMLAB_OK;
}

static gemmlab_status run_lt(const product *product) {
  const product_request *request = &product->request;
  gemmlab_stream stream = product->backend.stream;
  GEMMLAB_TRY(gemmlab_lt_run(product->lt, &request->operands, product->lt_workspace, stream));
  return request->slope_bits
             ? GEMMLAB_OK
             : gemmlab_pass(&request->problem, &request->operands, 1, &product->backend.card, stream);
}

/* What no plan does: cuBLASLt with slope bits, or with a pass of ours in place of its own epilogue. */
static gemmlab_status by_lt(product *product) {
  const product_request *request = &product->request;
  gemmlab_problem bare = request->problem;
  bare.bias = false;
  bare.activation = GEMMLAB_LINEAR;
  GEMMLAB_TRY(
      gemmlab_lt_create(&product->lt, &bare, request->slope_bits ? set_slope_bits : NULL, &product->request));
  product->run = run_lt;
  return backend_allocate(&product->backend, &product->lt_workspace, GEMMLAB_CUBLAS_WORKSPACE_BYTES);
}

static gemmlab_status enqueue(const void *product) { return product_run(product); }

/* A `strategy` of NULL stands for by_lt. */
static gemmlab_status challenge(product *champion, const gemmlab_strategy *strategy) {
  product rival = {.request = champion->request};
  gemmlab_status status = backend_open(&rival.backend, false);
  if (status == GEMMLAB_OK)
    status = strategy ? product_by_plan(&rival, (multiplier){strategy, GEMMLAB_ANY_VARIANT}) : by_lt(&rival);
  if (status == GEMMLAB_OK)
    status = enqueue(&rival); /* the first call may allocate, which a graph cannot hold */
  if (status == GEMMLAB_OK)
    status = gemmlab_quick_us((gemmlab_call){enqueue, &rival}, rival.backend.stream, &rival.us);
  if (status == GEMMLAB_OK && (!champion->run || rival.us < champion->us)) {
    product_destroy(champion);
    *champion = rival;
  } else {
    product_destroy(&rival);
  }
  return status == GEMMLAB_UNSUPPORTED ? GEMMLAB_OK : status;
}

gemmlab_status product_by_cublas(product *product, multiplier multiplier) {
  if (!product->request.slope_bits) {
    if (multiplier.strategy == cublas())
      GEMMLAB_TRY(challenge(product, cublas()));
    GEMMLAB_TRY(challenge(product, cublaslt()));
  }
  if (product->request.slope_bits || product->request.problem.activation == GEMMLAB_RELU)
    GEMMLAB_TRY(challenge(product, NULL));
  return product->run ? GEMMLAB_OK : GEMMLAB_UNSUPPORTED;
}
