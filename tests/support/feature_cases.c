#include "tests/support/feature_cases.h"

typedef enum arrangement { APART, INTERLEAVED, STACKED, SHARED_A } arrangement;

static const int32_t UNEVEN[] = {0, 1, 18, 18, 37}, SHORT[] = {8, 9, 9, 20, 30};
static const int32_t BAD[] = {-7, 12, 5, INT32_MAX, 3};

static const struct {
  const char *name;
  int64_t m, n, k, padding, batch;
  const int32_t *ends;
  double beta;
  gemmlab_activation activation;
  arrangement items;
  bool trans_a, trans_b, bias, f32_out;
} CASES[] = {
    {"batch", 5, 7, 9, 1, .batch = 3, .beta = 2},
    {"interleaved items", 6, 8, 16, 0, .batch = 3, .items = INTERLEAVED, .trans_b = true},
    {"stacked items", 9, 8, 24, 0, .batch = 4, .items = STACKED, .bias = true},
    {"shared A", 7, 5, 3, 2, .batch = 2, .items = SHARED_A, .trans_a = true},
    {"bias", 19, 24, 200, 8, .bias = true, .beta = -1},
    {"relu", 19, 13, 200, 0, .activation = GEMMLAB_RELU},
    {"sigmoid", 3, 40, 17, 0, .activation = GEMMLAB_SIGMOID, .trans_a = true},
    {"bias+gelu", 33, 16, 40, 0, .bias = true, .activation = GEMMLAB_GELU, .trans_b = true},
    {"batch with bias+silu", 4, 11, 30, 3, .batch = 3, .bias = true, .activation = GEMMLAB_SILU, .beta = 1},
    {"f32 output", 17, 16, 200, 0, .f32_out = true, .beta = 1},
    {"batch with f32 output and bias+gelu", 8, 16, 32, 0, .batch = 2, .f32_out = true, .bias = true,
     .activation = GEMMLAB_GELU},
    {"groups", 37, 16, 32, 0, .ends = UNEVEN, .trans_b = true},
    {"groups that end early, with bias+relu", 37, 9, 11, 1, .ends = SHORT, .bias = true,
     .activation = GEMMLAB_RELU, .trans_a = true},
    {"bad ends", 37, 8, 16, 0, .ends = BAD, .beta = 1},
    {"batch with no K", 5, 8, 0, 0, .batch = 70, .beta = 3},
    {"groups with no K, and bias+gelu", 37, 7, 0, 1, .ends = SHORT, .bias = true, .activation = GEMMLAB_GELU},
    {"f32 output with no K", 3, 5, 0, 1, .f32_out = true, .beta = 2, .bias = true},
};

feature_case feature_case_at(gemmlab_type type, int index) {
  if (index >= (int)(sizeof CASES / sizeof *CASES))
    return (feature_case){0};
  const __typeof__(CASES[0]) *row = &CASES[index];
  gemmlab_problem p = padded_problem(type, row->m, row->n, row->k, row->trans_a, row->trans_b, row->padding);
  p.batch = row->batch;
  p.groups = row->ends ? sizeof UNEVEN / sizeof *UNEVEN : 0;
  p.beta = row->beta;
  p.bias = row->bias;
  p.activation = row->activation;
  p.out_type = row->f32_out ? GEMMLAB_OUT_F32 : GEMMLAB_OUT_DEFAULT;
  if (row->items == INTERLEAVED)
    p.stride_c = p.n, p.ldc = p.batch * p.n;
  if (row->items == STACKED)
    p.stride_b = 0;
  if (row->items == SHARED_A)
    p.stride_a = 0;
  return (feature_case){row->name, p, row->ends};
}
