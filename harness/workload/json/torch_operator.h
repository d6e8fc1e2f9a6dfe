/* The product that an operator in a PyTorch trace computes, from the sizes and strides of its inputs. */
#pragma once

#include "harness/workload/tally.h"

#include <jansson.h>

typedef struct torch_product {
  shape shape;
  char a_type[32], b_type[32];
  const char *c_type; /* "" for the default */
  bool has_strides;
  const char *why_left_out; /* or NULL */
} torch_product;

extern const char TORCH_NO_SHAPES[]; /* a `why_left_out` */

/* False for an operator that is no matrix product, or only calls one. */
bool read_torch_operator(const char *name, const json_t *arguments, torch_product *product);
