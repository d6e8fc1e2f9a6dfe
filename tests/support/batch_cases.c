#include "tests/support/batch_cases.h"

#include "common/problem.h"
#include "harness/check/element.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#define BATCH(count, rows, columns, depth, order)                                                            \
  .batch = count, .m = rows, .n = columns, .k = depth, .trans = order
#define GROUPS(count, rows, columns, depth, order)                                                           \
  .groups = count, .m = rows, .n = columns, .k = depth, .trans = order

const batch_case batch_cases[] = {
    {BATCH(17, 3, 3, 3, "NN")},
    {BATCH(11, 1, 1, 1, "TT"), .offset = 1},
    {BATCH(10, 5, 7, 9, "TN"), .offset = 3},
    {BATCH(9, 4, 4, 4, "NT"), .f32_out = true},
    {BATCH(9, 8, 16, 16, "NN")},
    {BATCH(9, 16, 8, 24, "TT"), .layout = ITEMS_SHARE_A, .beta = true},
    {BATCH(3, 13, 13, 13, "NT"), .layout = ITEMS_SHARE_B, .bias = true, .activation = GEMMLAB_RELU},
    {BATCH(2, 24, 32, 40, "TN"), .layout = ITEMS_INTERLEAVED, .bias = true, .activation = GEMMLAB_GELU},
    {BATCH(2, 33, 18, 32, "NT"), .f32_out = true, .beta = true, .activation = GEMMLAB_SILU},
    {BATCH(2, 17, 35, 19, "TT"), .padding = 1, .gap = 5},
    {BATCH(2, 8, 16, 16, "NN"), .offset = 1}, /* sizes that promise an alignment that the pointers lack */
    {BATCH(2, 8, 8, 8, "NN"), .gap = 2},      /* only the first item is aligned */
    {BATCH(2, 5, 7, 13, "NT"), .padding = 3}, /* rows that end inside a vector */
    {BATCH(2, 136, 8, 72, "NN"), .padding = 8},
    {BATCH(2, 8, 136, 200, "NT"), .bias = true, .activation = GEMMLAB_SIGMOID},
    {GROUPS(3, 150, 8, 8, "NT")},
    {GROUPS(3, 24, 72, 8, "TN"), .bias = true, .beta = true},
    {GROUPS(70, 6, 5, 3, "NN"), .f32_out = true, .offset = 1},
    {GROUPS(37, 9, 8, 16, "NN"), .bad_ends = true, .beta = true},
};
const size_t batch_case_count = sizeof batch_cases / sizeof *batch_cases;

typedef struct array {
  gemmlab_type type;
  int64_t count, offset;
  void *host, *device; /* the device's has `offset` elements before the first */
} array;

struct batch_check {
  gemmlab_problem problem;
  array a, b, c, bias, ends;
  double *expected; /* NaN where C is to keep its bits */
  char complaint[200];
};

static uint32_t next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return state >> 8;
}

static size_t bytes_of(const array *values, int64_t count) {
  return (size_t)count * gemmlab_type_size(values->type);
}
static void *on_device(const array *values) {
  return (char *)values->device + bytes_of(values, values->offset);
}

static double value_at(const array *values, int64_t at) {
  return element_value(values->type, element_load(values->type, values->host, at));
}

static array poisoned(gemmlab_type type, int64_t count, int offset) {
  array made = {.type = type, .count = count, .offset = offset};
  made.host = malloc(bytes_of(&made, count));
  if (!made.host || cudaMalloc(&made.device, bytes_of(&made, count + offset)) != cudaSuccess)
    abort();
  for (int64_t i = 0; i < count; i++)
    element_store(type, made.host, i, type_info_of(type).poison);
  return made;
}

static void fill(array *values, int64_t matrices, int64_t stride, int64_t rows, int64_t columns, int64_t ld) {
  for (int64_t matrix = 0; matrix < matrices; matrix++)
    for (int64_t i = 0; i < rows * columns; i++)
      element_store(values->type, values->host, matrix * stride + i / columns * ld + i % columns,
                    element_bits(values->type, (int)(next_random() % 7) - 3));
}

static void upload(const array *values) {
  cudaMemcpy(on_device(values), values->host, bytes_of(values, values->count), cudaMemcpyHostToDevice);
}

static void lay_out(const batch_case *the_case, int64_t count, int64_t rows, int64_t columns, int64_t *ld,
                    int64_t *stride) {
  const bool interleaved = the_case->layout == ITEMS_INTERLEAVED;
  *ld = (interleaved ? count : 1) * columns + the_case->padding;
  *stride = interleaved ? columns : rows * *ld + the_case->gap;
}

static gemmlab_problem problem_of(const batch_case *the_case, gemmlab_type type) {
  gemmlab_problem p = {.type = type,
                       .m = the_case->m,
                       .n = the_case->n,
                       .k = the_case->k,
                       .trans_a = the_case->trans[0] == 'T',
                       .trans_b = the_case->trans[1] == 'T',
                       .alpha = type == GEMMLAB_I32 ? -2 : 0.25,
                       .beta = the_case->beta ? 3 : 0,
                       .batch = the_case->batch,
                       .groups = the_case->groups};
  const int64_t items = gemmlab_item_count(&p);
  lay_out(the_case, items, p.trans_a ? p.k : p.m, p.trans_a ? p.m : p.k, &p.lda, &p.stride_a);
  lay_out(the_case, gemmlab_b_count(&p), p.trans_b ? p.n : p.k, p.trans_b ? p.k : p.n, &p.ldb, &p.stride_b);
  lay_out(the_case, items, p.m, p.n, &p.ldc, &p.stride_c);
  p.stride_a *= the_case->layout != ITEMS_SHARE_A;
  p.stride_b *= the_case->layout != ITEMS_SHARE_B;
  p.out_type = the_case->f32_out && is_16_bit(type) ? GEMMLAB_OUT_F32 : GEMMLAB_OUT_DEFAULT;
  p.bias = the_case->bias && type != GEMMLAB_I32;
  p.activation = type != GEMMLAB_I32 ? the_case->activation : GEMMLAB_LINEAR;
  return p;
}

/* Uneven runs, of which every third is empty. The last row belongs to none, unless an end lies past it. */
static void draw_ends(int32_t *ends, int64_t groups, int64_t m, bool bad) {
  for (int64_t g = 0; g < groups; g++) {
    ends[g] = g % 3 == 1 ? ends[g - 1] : (int32_t)((m - 1) * (g + 1) * (g + 1) / (groups * groups));
    if (bad && g % 4 == 0)
      ends[g] = g + 4 >= groups ? INT32_MAX : g % 8 ? INT32_MIN : ends[g] / 2;
  }
}

static double activated(gemmlab_activation activation, double z) {
  switch (activation) {
  case GEMMLAB_LINEAR:
    break;
  case GEMMLAB_RELU:
    return fmax(z, 0);
  case GEMMLAB_SIGMOID:
    return 1 / (1 + exp(-z));
  case GEMMLAB_GELU:
    return z / 2 * (1 + tanh(sqrt(2 / M_PI) * (z + 0.044715 * z * z * z)));
  case GEMMLAB_SILU:
    return z / (1 + exp(-z));
  }
  return z;
}

static void expect_rows(batch_check *check, int64_t item, int64_t b_matrix, int64_t first_row,
                        int64_t end_row) {
  const gemmlab_problem *p = &check->problem;
#pragma omp parallel for if ((end_row - first_row) * p->n * p->k > 100000)
  for (int64_t i = first_row; i < end_row; i++)
    for (int64_t j = 0; j < p->n; j++) {
      double sum = 0;
      for (int64_t k = 0; k < p->k; k++)
        sum += value_at(&check->a, item * p->stride_a + (p->trans_a ? k * p->lda + i : i * p->lda + k)) *
               value_at(&check->b, b_matrix * p->stride_b + (p->trans_b ? j * p->ldb + k : k * p->ldb + j));
      const int64_t at = item * p->stride_c + i * p->ldc + j;
      const double old = p->beta != 0 ? p->beta * value_at(&check->c, at) : 0;
      check->expected[at] =
          activated(p->activation, p->alpha * sum + old + (p->bias ? value_at(&check->bias, j) : 0));
    }
}

static void expect_all(batch_check *check) {
  const gemmlab_problem *p = &check->problem;
  check->expected = malloc((size_t)check->c.count * sizeof(double));
  for (int64_t i = 0; i < check->c.count; i++)
    check->expected[i] = NAN;
  for (int64_t item = 0; item < p->batch; item++)
    expect_rows(check, item, item, 0, p->m);
  for (int64_t g = 0, start = 0; g < p->groups; g++) {
    const int64_t end = larger(start, smaller(((const int32_t *)check->ends.host)[g], p->m));
    expect_rows(check, 0, g, start, end);
    start = end;
  }
}

batch_check *batch_check_create(const batch_case *the_case, gemmlab_type type) {
  batch_check *check = calloc(1, sizeof *check);
  check->problem = problem_of(the_case, type);
  const gemmlab_problem *p = &check->problem;
  check->a = poisoned(type, gemmlab_a_extent(p), the_case->offset);
  check->b = poisoned(type, gemmlab_b_extent(p), the_case->offset);
  check->c = poisoned(gemmlab_c_type(p), gemmlab_c_extent(p), the_case->offset);
  check->bias = poisoned(gemmlab_c_type(p), p->n, 1);
  check->ends = poisoned(GEMMLAB_I32, larger(p->groups, 1), 0);
  fill(&check->a, gemmlab_item_count(p), p->stride_a, p->trans_a ? p->k : p->m, p->trans_a ? p->m : p->k,
       p->lda);
  fill(&check->b, gemmlab_b_count(p), p->stride_b, p->trans_b ? p->n : p->k, p->trans_b ? p->k : p->n,
       p->ldb);
  if (p->beta != 0)
    fill(&check->c, gemmlab_item_count(p), p->stride_c, p->m, p->n, p->ldc);
  fill(&check->bias, 1, 0, 1, p->n, p->n);
  draw_ends(check->ends.host, p->groups, p->m, the_case->bad_ends);
  upload(&check->a);
  upload(&check->b);
  upload(&check->bias);
  upload(&check->ends);
  expect_all(check);
  return check;
}

void batch_check_destroy(batch_check *check) {
  const array all[] = {check->a, check->b, check->c, check->bias, check->ends};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    free(all[i].host);
    cudaFree(all[i].device);
  }
  free(check->expected);
  free(check);
}

const gemmlab_problem *batch_check_problem(const batch_check *check) { return &check->problem; }

/* Only an activation with an exponential may differ from the rounded answer. */
static bool is_right(const batch_check *check, int64_t at, uint64_t bits) {
  const gemmlab_type type = check->c.type;
  const double expected = check->expected[at], found = element_value(type, bits);
  if (isnan(expected))
    return bits == element_load(type, check->c.host, at);
  if (check->problem.activation <= GEMMLAB_RELU)
    return found == element_rounded(type, expected);
  const double unit = is_16_bit(type) ? ldexp(1, -type_info_of(type).precision) : 4 * type_info_of(type).unit;
  return fabs(found - expected) <= 2 * unit * fmax(fabs(expected), 1);
}

const char *batch_check_run(batch_check *check, gemmlab_plan *plan) {
  const gemmlab_problem *p = &check->problem;
  const gemmlab_operands operands = {.a = on_device(&check->a),
                                     .b = on_device(&check->b),
                                     .c = on_device(&check->c),
                                     .bias = p->bias ? on_device(&check->bias) : NULL,
                                     .group_ends = p->groups > 0 ? on_device(&check->ends) : NULL};
  upload(&check->c);
  if (gemmlab_plan_run(plan, &operands, NULL) != GEMMLAB_OK)
    return gemmlab_last_error();
  const size_t bytes = bytes_of(&check->c, check->c.count);
  void *found = malloc(bytes);
  const cudaError_t error = cudaMemcpy(found, operands.c, bytes, cudaMemcpyDeviceToHost);
  const char *complaint = error == cudaSuccess ? NULL : cudaGetErrorString(error);
  for (int64_t at = 0; at < check->c.count && !complaint; at++) {
    const uint64_t bits = element_load(check->c.type, found, at);
    if (!is_right(check, at, bits)) {
      snprintf(check->complaint, sizeof check->complaint, "element %lld of C's memory is %g, not %g",
               (long long)at, element_value(check->c.type, bits), check->expected[at]);
      complaint = check->complaint;
    }
  }
  free(found);
  return complaint;
}
