#include "tests/support/exact_product.h"

#include "common/problem.h"
#include "harness/base/complain.h"
#include "harness/check/element.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

gemmlab_problem padded_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a, bool trans_b,
                               int64_t padding) {
  gemmlab_problem p = {.type = type, .m = m, .n = n, .k = k, .trans_a = trans_a, .trans_b = trans_b};
  p.alpha = type == GEMMLAB_I32 ? 1 : 0.125;
  p.lda = (trans_a ? m : k) + padding;
  p.ldb = (trans_b ? k : n) + padding;
  p.ldc = n + padding;
  p.stride_a = (trans_a ? k : m) * p.lda + padding;
  p.stride_b = (trans_b ? n : k) * p.ldb + padding;
  p.stride_c = m * p.ldc + padding;
  return p;
}

/* From -3 to 3. */
static int8_t *drawn(int64_t count, uint32_t state) {
  int8_t *values = must_have(malloc((size_t)count + 1));
  for (int64_t i = 0; i < count; i++) {
    state = state * 1664525U + 1013904223U;
    values[i] = (int8_t)((int)((state >> 16) % 7) - 3);
  }
  return values;
}

static void *stored(gemmlab_type type, const int8_t *values, int64_t count) {
  void *array = must_have(malloc((size_t)larger(count, 1) * gemmlab_type_size(type)));
  for (int64_t i = 0; i < count; i++)
    element_store(type, array, i, element_bits(type, values[i]));
  return array;
}

static void copy(const exact_product *product, void *to, const void *from, size_t bytes) {
  if (product->on_host)
    memcpy(to, from, bytes);
  else if (cudaMemcpy(to, from, bytes, cudaMemcpyDefault) != cudaSuccess ||
           cudaDeviceSynchronize() != cudaSuccess)
    abort();
}

/* It ends with its last element, so that a sanitizer sees an access past it. */
static void *placed(const exact_product *product, const void *array, size_t bytes) {
  void *memory = NULL;
  if (bytes == 0)
    return NULL;
  if (product->on_host)
    memory = malloc(bytes);
  else
    cudaMalloc(&memory, bytes);
  copy(product, must_have(memory), array, bytes);
  return memory;
}

static void *placed_as(const exact_product *product, gemmlab_type type, const int8_t *values, int64_t count) {
  void *array = stored(type, values, count);
  void *memory = placed(product, array, (size_t)count * gemmlab_type_size(type));
  free(array);
  return memory;
}

/* The first run that ends past the row, or -1. */
static int64_t group_of(const exact_product *product, int64_t row) {
  for (int64_t group = 0; group < product->problem.groups; group++)
    if (product->ends[group] > row)
      return group;
  return -1;
}

static void add_up(exact_product *product, const int8_t *a, const int8_t *b) {
  const gemmlab_problem *p = &product->problem;
  for (int64_t i = 0; i < gemmlab_c_extent(p); i++)
    product->sums[i] = NAN;
#pragma omp parallel for collapse(2) if (p->m * p->n * p->k > 1000000)
  for (int64_t item = 0; item < gemmlab_item_count(p); item++)
    for (int64_t row = 0; row < p->m; row++) {
      const int64_t which_b = p->groups > 0 ? group_of(product, row) : item;
      for (int64_t column = 0; column < p->n && which_b >= 0; column++) {
        int sum = 0;
        for (int64_t k = 0; k < p->k; k++)
          sum += a[item * p->stride_a + (p->trans_a ? k * p->lda + row : row * p->lda + k)] *
                 b[which_b * p->stride_b + (p->trans_b ? column * p->ldb + k : k * p->ldb + column)];
        product->sums[item * p->stride_c + row * p->ldc + column] = sum;
      }
    }
}

exact_product exact_create(const gemmlab_problem *problem, const int32_t *ends, bool on_host) {
  exact_product made = {.problem = *problem, .on_host = on_host};
  const gemmlab_type c_type = gemmlab_c_type(problem);
  const int64_t in_a = gemmlab_a_extent(problem), in_b = gemmlab_b_extent(problem),
                in_c = gemmlab_c_extent(problem);
  int8_t *a = drawn(in_a, 1), *b = drawn(in_b, 2), *c = drawn(in_c, 3), *bias = drawn(problem->n, 4);
  made.operands.a = placed_as(&made, problem->type, a, in_a);
  made.operands.b = placed_as(&made, problem->type, b, in_b);
  made.operands.c = placed_as(&made, c_type, c, in_c);
  made.old_c = stored(c_type, c, in_c);
  made.bias = stored(c_type, bias, problem->n);
  if (problem->bias)
    made.operands.bias = placed_as(&made, c_type, bias, problem->n);
  if (ends) {
    memcpy(made.ends, ends, (size_t)problem->groups * sizeof *ends);
    made.operands.group_ends = placed(&made, ends, (size_t)problem->groups * sizeof *ends);
  }
  made.sums = must_have(malloc((size_t)larger(in_c, 1) * sizeof(double)));
  add_up(&made, a, b);
  free(a), free(b), free(c), free(bias);
  return made;
}

void exact_destroy(exact_product *product) {
  const gemmlab_operands *own = &product->operands;
  const void *const buffers[] = {own->a, own->b, own->c, own->bias, own->group_ends};
  for (size_t i = 0; i < sizeof buffers / sizeof *buffers; i++)
    if (product->on_host)
      free((void *)buffers[i]);
    else
      cudaFree((void *)buffers[i]);
  free(product->old_c), free(product->bias), free(product->sums);
}

static double activated(gemmlab_activation activation, double z) {
  switch (activation) {
  case GEMMLAB_LINEAR:
    break;
  case GEMMLAB_RELU:
    return fmax(z, 0);
  case GEMMLAB_SIGMOID:
    return (1 + tanh(z / 2)) / 2;
  case GEMMLAB_GELU:
    return z * (1 + tanh(sqrt(2 / M_PI) * (z + 0.044715 * z * z * z))) / 2;
  case GEMMLAB_SILU:
    return z * (1 + tanh(z / 2)) / 2;
  }
  return z;
}

static bool is_right(const exact_product *product, int64_t at, int64_t column, double found,
                     bool is_baseline) {
  const gemmlab_problem *p = &product->problem;
  const gemmlab_type type = gemmlab_c_type(p);
  const gemmlab_scalars scalars =
      product->operands.scalars ? *product->operands.scalars : (gemmlab_scalars){p->alpha, p->beta};
  const double old = element_value(type, element_load(type, product->old_c, at));
  if (isnan(product->sums[at]))
    return found == old;
  const double scaled = scalars.alpha * product->sums[at] + scalars.beta * old;
  const double z = scaled + (p->bias ? element_value(type, element_load(type, product->bias, column)) : 0);
  const double wanted = activated(p->activation, z);
  /* Before the rounding. The cards' tanh instruction, good to 11 bits, will do for a C of 16. */
  const double epsilon = type == GEMMLAB_F64 ? 0x1p-49 : is_16_bit(type) || is_baseline ? 0x1p-11 : 0x1p-20;
  double slack = p->activation > GEMMLAB_RELU ? epsilon * fmax(fabs(z), 1) : 0;
  if (is_baseline && gemmlab_has_epilogue(p))
    slack += 2 * fabs(element_rounded(type, scaled) - scaled);
  return found >= element_rounded(type, wanted - slack) && found <= element_rounded(type, wanted + slack);
}

static const char *first_mistake(const exact_product *product, const void *c, bool is_baseline) {
  static char sentence[200];
  const gemmlab_problem *p = &product->problem;
  const gemmlab_type type = gemmlab_c_type(p);
  int64_t column = 0; /* rows that touch each other are all as long */
  for (int64_t at = 0; at < gemmlab_c_extent(p); at++) {
    const double found = element_value(type, element_load(type, c, at));
    if (!is_right(product, at, column, found, is_baseline)) {
      snprintf(sentence, sizeof sentence, "C[%lld] is %.9g, where the sum is %g", (long long)at, found,
               product->sums[at]);
      return sentence;
    }
    if (!isnan(product->sums[at]))
      column = (column + 1) % p->n;
  }
  return NULL;
}

const char *exact_mistake(const exact_product *product, gemmlab_plan *plan, bool is_baseline,
                          gemmlab_stream stream) {
  const size_t bytes = (size_t)gemmlab_c_extent(&product->problem) * gemmlab_c_size(&product->problem);
  copy(product, product->operands.c, product->old_c, bytes);
  if (gemmlab_plan_run(plan, &product->operands, stream) != GEMMLAB_OK)
    return gemmlab_last_error();
  if (!product->on_host && cudaDeviceSynchronize() != cudaSuccess)
    return cudaGetErrorString(cudaGetLastError());
  void *c = must_have(malloc(bytes));
  copy(product, c, product->operands.c, bytes);
  const char *mistake = first_mistake(product, c, is_baseline);
  free(c);
  return mistake;
}
