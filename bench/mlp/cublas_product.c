/* A product of the baseline step: every way that cuBLAS and cuBLASLt offer is timed, and the fastest is kept.
 * The `cublaslt` step is the same without the first way. */
#include "bench/mlp/product.h"

#include "baseline/lt_product.h"
#include "baseline/stopwatch.h"

#include <math.h>

static const gemmlab_strategy *cublas(void) { return gemmlab_strategy_find("cublas"); }
static const gemmlab_strategy *cublaslt(void) { return gemmlab_strategy_find("cublaslt"); }

bool multiplier_is_cublas(multiplier multiplier) {
  return multiplier.strategy == cublas() || multiplier.strategy == cublaslt();
}

static gemmlab_status set_epilogue(cublasLtMatmulDesc_t description, void *context) {
  const product_request *request = context;
  const cublasLtEpilogue_t epilogue = request->epilogue.activated ? CUBLASLT_EPILOGUE_DRELU
                                      : request->slope_bits       ? CUBLASLT_EPILOGUE_RELU_AUX_BIAS
                                                                  : CUBLASLT_EPILOGUE_RELU_BIAS;
  const struct {
    bool wanted;
    cublasLtMatmulDescAttributes_t name;
    const void *value;
    size_t bytes;
  } settings[] = {
      {true, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue},
      {request->epilogue.bias, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &request->epilogue.bias, sizeof(void *)},
      {request->slope_bits, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, &request->slope_bits, sizeof(void *)},
      {request->slope_bits, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, &request->slope_bits_ld, sizeof(int64_t)},
  };
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
    if (settings[i].wanted)
      GEMMLAB_TRY_CUBLAS(cublasLtMatmulDescSetAttribute(description, settings[i].name, settings[i].value,
                                                        settings[i].bytes));
  return GEMMLAB_OK;
}

static gemmlab_status run_with_epilogue(const product *product) {
  return gemmlab_lt_run(product->lt, &product->request.operands, product->lt_workspace,
                        product->backend.stream);
}

static gemmlab_status by_lt_epilogue(product *product) {
  const product_request *request = &product->request;
  if (request->epilogue.activation != GEMMLAB_RELU || (request->epilogue.activated && !request->slope_bits))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "cuBLASLt has no such epilogue");
  GEMMLAB_TRY(gemmlab_lt_create(&product->lt, &request->problem, set_epilogue, &product->request));
  product->run = run_with_epilogue;
  return backend_allocate(&product->backend, &product->lt_workspace, GEMMLAB_CUBLAS_WORKSPACE_BYTES);
}

static gemmlab_status enqueue(const void *product) { return product_run(product); }

/* `strategy` is followed by a pass for the epilogue; NULL stands for cuBLASLt's own epilogue. */
static gemmlab_status challenge(product *champion, const gemmlab_strategy *strategy) {
  product rival = {.request = champion->request};
  gemmlab_status status = backend_open(&rival.backend, false);
  if (status == GEMMLAB_OK)
    status = strategy ? product_by_plan(&rival, (multiplier){strategy, GEMMLAB_ANY_VARIANT})
                      : by_lt_epilogue(&rival);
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
  if (request_epilogue(&product->request))
    GEMMLAB_TRY(challenge(product, NULL));
  return product->run ? GEMMLAB_OK : GEMMLAB_UNSUPPORTED;
}
