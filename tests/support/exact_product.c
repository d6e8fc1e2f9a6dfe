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
  p.alpha = gemmlab_c_type(&p) == GEMMLAB_I32 ? 1 : 0.125;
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

/* One operand's scales, as gemmlab.h describes them. */
typedef struct scale_grid {
  int64_t matrices, per_matrix, lines_sharing, line_step, block_step;
  float *values; /* NULL without scales */
} scale_grid;

static float *scale_at(const scale_grid *grid, int64_t matrix, int64_t line, int64_t block) {
  return grid->values + matrix % grid->matrices * grid->per_matrix +
         line / grid->lines_sharing * grid->line_step + block * grid->block_step;
}

static int hashed(int64_t x, int64_t y, int64_t z, int count) {
  uint64_t bits = ((uint64_t)x * 1000003 + (uint64_t)y) * 1000003 + (uint64_t)z + 1;
  for (int round = 0; round < 2; round++)
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15;
  return (int)((bits >> 40) % (uint64_t)count);
}

/* Powers of two, with NaN as padding. From block to block, A's rise by about as much as B's fall, so that the
 * sums stay exact in f32. */
static scale_grid drawn_scales(const gemmlab_problem *p, bool of_b) {
  const gemmlab_scaling scaling = gemmlab_scaling_of(p);
  const int64_t lines = of_b ? p->n : p->m, blocks = (p->k + 127) / 128;
  const int64_t m4 = (p->m + 3) / 4 * 4, k4 = (blocks + 3) / 4 * 4;
  const int64_t matrices =
      of_b ? (p->stride_b ? gemmlab_b_count(p) : 1) : (p->stride_a ? gemmlab_item_count(p) : 1);
  const bool by_block = scaling == GEMMLAB_SCALING_BLOCK;
  scale_grid grid = scaling == GEMMLAB_SCALING_ROW ? (scale_grid){matrices, lines, 1, 1, 0, NULL}
                    : !by_block                    ? (scale_grid){1, 1, 1, 0, 0, NULL}
                    : of_b ? (scale_grid){matrices, (lines + 127) / 128 * k4, 128, k4, 1, NULL}
                           : (scale_grid){matrices, blocks * m4, 1, 1, m4, NULL};
  if (scaling == GEMMLAB_SCALING_DEFAULT)
    return grid;
  grid.values = must_have(malloc((size_t)(grid.matrices * grid.per_matrix + 1) * sizeof(float)));
  for (int64_t i = 0; i < grid.matrices * grid.per_matrix; i++)
    grid.values[i] = NAN;
  for (int64_t matrix = 0; matrix < grid.matrices; matrix++)
    for (int64_t line = 0; line < lines; line += grid.lines_sharing)
      for (int64_t block = 0; block < (by_block ? blocks : 1); block++) {
        int exponent = hashed(matrix, line, -1 - of_b, 8) - 7;
        if (by_block)
          exponent +=
              (of_b ? -1 : 1) * (hashed(-1, -1, block, 25) - 12) + hashed(matrix + of_b, line, block, 3);
        *scale_at(&grid, matrix, line, block) =
            scaling == GEMMLAB_SCALING_TENSOR ? (of_b ? 0x1p-9F : 0x1p8F) : ldexpf(1, exponent);
      }
  return grid;
}

static const float *placed_scales(const exact_product *product, const scale_grid *grid) {
  return placed(product, grid->values,
                grid->values ? (size_t)(grid->matrices * grid->per_matrix) * sizeof(float) : 0);
}

/* The first run that ends past the row, or -1. */
static int64_t group_of(const exact_product *product, int64_t row) {
  for (int64_t group = 0; group < product->problem.groups; group++)
    if (product->ends[group] > row)
      return group;
  return -1;
}

static void add_up(exact_product *product, const int8_t *a, const int8_t *b, const scale_grid scales[2]) {
  const gemmlab_problem *p = &product->problem;
  for (int64_t i = 0; i < gemmlab_c_extent(p); i++)
    product->sums[i] = NAN;
#pragma omp parallel for collapse(2) if (p->m * p->n * p->k > 1000000)
  for (int64_t item = 0; item < gemmlab_item_count(p); item++)
    for (int64_t row = 0; row < p->m; row++) {
      const int64_t which_b = p->groups > 0 ? group_of(product, row) : item;
      for (int64_t column = 0; column < p->n && which_b >= 0; column++) {
        double sum = 0;
        for (int64_t block = 0; block * 128 < p->k; block++) {
          int part = 0;
          for (int64_t k = block * 128; k < p->k && k < (block + 1) * 128; k++)
            part += a[item * p->stride_a + (p->trans_a ? k * p->lda + row : row * p->lda + k)] *
                    b[which_b * p->stride_b + (p->trans_b ? column * p->ldb + k : k * p->ldb + column)];
          sum += scales[0].values ? (double)part * *scale_at(&scales[0], item, row, block) *
                                        *scale_at(&scales[1], which_b, column, block)
                                  : part;
        }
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
  const scale_grid scales[] = {drawn_scales(problem, false), drawn_scales(problem, true)};
  made.operands.scale_a = placed_scales(&made, &scales[0]);
  made.operands.scale_b = placed_scales(&made, &scales[1]);
  add_up(&made, a, b, scales);
  free(a), free(b), free(c), free(bias), free(scales[0].values), free(scales[1].values);
  return made;
}

void exact_destroy(exact_product *product) {
  const gemmlab_operands *own = &product->operands;
  const void *const buffers[] = {own->a,          own->b,       own->c,      own->bias,
                                 own->group_ends, own->scale_a, own->scale_b};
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
