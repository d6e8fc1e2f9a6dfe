/* One product of a training step, bound to its operands and its epilogue, by any strategy. */
#pragma once

#include "bench/mlp/backend.h"

/* Whose products a step uses. */
typedef struct multiplier {
  const gemmlab_strategy *strategy;
  int variant;
} multiplier;

typedef struct product_request {
  gemmlab_problem problem;
  gemmlab_operands operands;
  gemmlab_epilogue slope; /* on the way back, which a problem cannot state; else all zero */

  /* For cuBLASLt, whose ReLU epilogues keep the slopes as bits: the forward product writes them here and the
   * backward one reads them. NULL for none. */
  void *slope_bits;
  int64_t slope_bits_ld;
} product_request;

typedef struct product product;
struct product {
  gemmlab_status (*run)(const product *product); /* NULL for a product that is left out */
  product_request request;
  backend backend;
  double us; /* predicted or measured; NAN if unknown */

  gemmlab_plan *plan;
  struct gemmlab_lt_product *lt;
  void *lt_workspace;
  gemmlab_matrix dense_a, dense_b, dense_c; /* for a strategy that refuses the operands as they are */
};

/* On failure, *product is left empty. */
gemmlab_status product_create(product *product, multiplier multiplier, const product_request *request);

/* Leaves it empty. An empty or zeroed product is allowed. */
void product_destroy(product *product);

/* Does nothing for an empty product. */
static inline gemmlab_status product_run(const product *product) {
  return product->run ? product->run(product) : GEMMLAB_OK;
}

/* The ways of making a product, among which product_create chooses. They may leave one to be destroyed. */
gemmlab_status product_by_plan(product *product, multiplier multiplier);
gemmlab_status product_by_cublas(product *product, multiplier multiplier);

/* Whether the products are cuBLAS's. */
bool multiplier_is_cublas(multiplier multiplier);
