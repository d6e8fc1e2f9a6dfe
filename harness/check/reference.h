/* The CPU's answer, in more precision than the type has. */
#pragma once

#include "harness/check/draw.h"

typedef struct reference_cell {
  double product;   /* of a vector of A with a vector of B; for i32, modulo 2^32 */
  double magnitude; /* the same of their absolute values; 0 where results are exact */
} reference_cell;

/* Past these sizes, the lines of A and B are drawn from a pool of random vectors. The pool's product still
 * gives every element of C, at a cost that grows with K alone. */
#define FULL_CHECK_PRODUCTS 0x1p33
#define FULL_CHECK_ELEMENTS 0x1p24
enum { POOL_VECTORS = 251, POOL_BLOCKS = 7 /* of columns that share their scales */ };

/* Of the products of all items' lines with each other, a batch needs few, so it turns to the pool sooner. */
#define FULL_BATCH_CHECK_PRODUCTS 0x1p27
#define FULL_BATCH_CHECK_ELEMENTS 0x1p20

/* The ordinary classes are timed for what their values do to a kernel, so they stay whole for longer: up to
 * 4096 cubed. Past that, neighbouring lines share a vector. */
#define TABLED_PRODUCTS 0x1p36
#define TABLED_ELEMENTS 0x3p24

/* A tabled draw still needs its tables. */
draw draw_for(const gemmlab_problem *problem, uint64_t seed, input_class inputs);

static inline bool draw_is_pooled(const draw *from) {
  return side_is_pooled(from, MATRIX_A) || side_is_pooled(from, MATRIX_B);
}

static inline size_t reference_bytes(const draw *from) {
  return (size_t)(from->vectors[MATRIX_A] * from->vectors[MATRIX_B]) * sizeof(reference_cell);
}

/* A row for each vector of A and a column for each of B, without the draw's factor and the lines' scales. The
 * caller frees it. NULL if the host has too little memory. */
reference_cell *reference_compute(const draw *from);
