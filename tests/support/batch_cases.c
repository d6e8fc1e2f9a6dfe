#include "tests/support/batch_cases.h"

#include "common/problem.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

#define BATCH(count, rows, columns, depth, order)                                                            \
  .batch = (count), .m = (rows), .n = (columns), .k = (depth), .trans = (order)
#define GROUPS(count, rows, columns, depth, order)                                                           \
  .groups = (count), .m = (rows), .n = (columns), .k = (depth), .trans = (order)

const batch_case batch_cases[] = {
    {BATCH(17, 3, 3, 3, "NN")},
    {BATCH(11, 1, 1, 1, "TT"), .offset = 1},
    {BATCH(10, 5, 7, 9, "TN"), .offset = 3},
    {BATCH(9, 4, 4, 4, "NT"), .f32_out = true},
    {BATCH(9, 8, 16, 16, "NN")},
    {BATCH(19, 4, 4, 8, "NN"), .beta = true},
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
    {GROUPS(64, 6, 5, 3, "NN"), .f32_out = true, .offset = 1},
    {GROUPS(37, 9, 8, 16, "NN"), .bad_ends = true, .beta = true},
};
const size_t batch_case_count = sizeof batch_cases / sizeof *batch_cases;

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
                       .beta = the_case->beta ? 3 : 0,
                       .batch = the_case->batch,
                       .groups = the_case->groups};
  const int64_t items = gemmlab_item_count(&p);
  lay_out(the_case, items, p.trans_a ? p.k : p.m, p.trans_a ? p.m : p.k, &p.lda, &p.stride_a);
  lay_out(the_case, gemmlab_b_count(&p), p.trans_b ? p.n : p.k, p.trans_b ? p.k : p.n, &p.ldb, &p.stride_b);
  lay_out(the_case, items, p.m, p.n, &p.ldc, &p.stride_c);
  p.stride_a *= the_case->layout != ITEMS_SHARE_A;
  p.stride_b *= the_case->layout != ITEMS_SHARE_B;
  p.scaling = the_case->scaling;
  p.out_type = the_case->f32_out && gemmlab_type_size(type) == 2 ? GEMMLAB_OUT_F32 : the_case->out_type;
  const bool is_floating = gemmlab_c_type(&p) != GEMMLAB_I32;
  p.alpha = is_floating ? 0.25 : -2;
  p.bias = the_case->bias && is_floating;
  p.activation = is_floating ? the_case->activation : GEMMLAB_LINEAR;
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

/* Frees the array, and returns a copy that starts `offset` elements into its allocation. */
static void *moved(const void *array, int64_t count, size_t size, int offset) {
  char *memory = NULL;
  if (cudaMalloc((void **)&memory, (size_t)(offset + count) * size) != cudaSuccess ||
      cudaMemcpy(memory + offset * size, array, (size_t)count * size, cudaMemcpyDefault) != cudaSuccess)
    abort();
  cudaFree((void *)array);
  return memory + offset * size;
}

exact_product batch_case_create(const batch_case *the_case, gemmlab_type type) {
  const gemmlab_problem problem = problem_of(the_case, type);
  int32_t ends[MOST_EXACT_GROUPS];
  draw_ends(ends, problem.groups, problem.m, the_case->bad_ends);
  exact_product made = exact_create(&problem, problem.groups > 0 ? ends : NULL, false);
  gemmlab_operands *own = &made.operands;
  own->a = moved(own->a, gemmlab_a_extent(&problem), gemmlab_type_size(type), the_case->offset);
  own->b = moved(own->b, gemmlab_b_extent(&problem), gemmlab_type_size(type), the_case->offset);
  own->c = moved(own->c, gemmlab_c_extent(&problem), gemmlab_c_size(&problem), the_case->offset);
  return made;
}

void batch_case_destroy(const batch_case *the_case, exact_product *product) {
  const size_t before_inputs = the_case->offset * gemmlab_type_size(product->problem.type);
  gemmlab_operands *own = &product->operands;
  own->a = (const char *)own->a - before_inputs;
  own->b = (const char *)own->b - before_inputs;
  own->c = (char *)own->c - the_case->offset * gemmlab_c_size(&product->problem);
  exact_destroy(product);
}
