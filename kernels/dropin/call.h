/* One call's way through the interposer. Every entry point does this:
 *
 *   if (!is_open_to_us(caller)) return real(...);
 *   call call = {0};
 *   if (serve(&call, its arguments read into call.product)) return call.status;
 *   return after_cublas(&call, real(...));
 */
#pragma once

#include "dropin/both_ways.h"
#include "dropin/product.h"

typedef struct call {
  product product;
  cublasStatus_t status;
  both_ways both;
} call;

/* False for cuBLAS's own calls, and when the user has turned the interposer off. */
bool is_open_to_us(const void *caller);

/* TAKEN if the product's sizes are valid, it is not empty, and it is worth planning. Needs no GPU. */
call_fate judge_problem(const gemmlab_problem *problem);

/* Runs the product if its `fate` so far is TAKEN and nothing else stands in the way. False if cuBLAS must run
 * it, and after_cublas be told. */
bool serve(call *call, call_fate fate);

/* Returns `status`. */
cublasStatus_t after_cublas(call *call, cublasStatus_t status);
