#include "tests/support/eight_bit_cases.h"

#include "common/problem.h"
#include "core/best.h"
#include "harness/base/complain.h"
#include "harness/check/element.h"

#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

const batch_case eight_bit_cases[] = {
    {SHAPE(1, 1, 1, "NN")},
    {SHAPE(1, 48, 656, "NT")},
    {SHAPE(5, 144, 272, "NT"), .beta = true},
    {SHAPE(132, 16, 144, "NT"), .bias = true, .activation = GEMMLAB_GELU},
    {SHAPE(17, 35, 150, "NT"), .padding = 10}, /* aligned rows that end inside a vector */
    {SHAPE(8, 16, 160, "NT"), .offset = 1},    /* sizes that promise an alignment that the pointers lack */
    {SHAPE(7, 130, 131, "NN"), .offset = 2, .bias = true},
    {SHAPE(16, 80, 144, "NN"), .activation = GEMMLAB_RELU},
    {SHAPE(80, 32, 130, "TN"), .beta = true},
    {SHAPE(67, 9, 259, "TT"), .padding = 1, .offset = 3, .activation = GEMMLAB_SIGMOID},
    {SHAPE(4, 16, 144, "NT"), .batch = 3, .bias = true, .activation = GEMMLAB_RELU},
    {SHAPE(6, 16, 144, "NT"), .batch = 2, .layout = ITEMS_SHARE_B},
    {SHAPE(5, 7, 129, "TN"), .batch = 2, .layout = ITEMS_SHARE_A, .gap = 3, .beta = true},
    {SHAPE(8, 16, 32, "NT"), .batch = 2, .layout = ITEMS_INTERLEAVED, .bias = true,
     .activation = GEMMLAB_SILU},
    {SHAPE(41, 16, 144, "NT"), .groups = 4, .bias = true},
    {SHAPE(32, 9, 130, "TN"), .groups = 5, .bad_ends = true, .beta = true},
};
const size_t eight_bit_case_count = sizeof eight_bit_cases / sizeof *eight_bit_cases;

/* NULL if the plan is right. */
typedef const char *judge(const void *context, gemmlab_plan *plan, bool is_baseline);

static void judge_every_kernel(const gemmlab_problem *p, const int32_t *ends, bool aligned, judge *mistake_of,
                               const void *context, eight_bit_tally *tally) {
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    const gemmlab_strategy *strategy = gemmlab_strategy_at(i);
    if (strategy->flags & GEMMLAB_BASELINE && !aligned) /* they learn of the pointers too late to refuse */
      continue;
    for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
      gemmlab_plan *plan;
      const gemmlab_status status = gemmlab_plan_create_with_options(
          &plan, strategy, variant, p, &(gemmlab_plan_options){.host_group_ends = ends});
      if (status == GEMMLAB_UNSUPPORTED && strategy != &gemmlab_strategy_best)
        continue;
      const char *mistake =
          plan ? mistake_of(context, plan, strategy->flags & GEMMLAB_BASELINE) : gemmlab_last_error();
      if (mistake)
        printf("FAILED %s:%d, %s to %s, scaling %d, %lld of %lldx%lldx%lld %c%c: %s\n", strategy->name,
               variant, gemmlab_type_name(p->type), gemmlab_type_name(gemmlab_c_type(p)), (int)p->scaling,
               (long long)gemmlab_b_count(p), (long long)p->m, (long long)p->n, (long long)p->k,
               "NT"[p->trans_a], "NT"[p->trans_b], mistake);
      ++*(mistake ? &tally->wrong : &tally->right);
      if (strategy->flags & GEMMLAB_BASELINE && !mistake)
        tally->baseline_scalings[p->type == GEMMLAB_I8] |= 1U << gemmlab_scaling_of(p);
      gemmlab_plan_destroy(plan);
    }
  }
}

static const char *mistake_in_product(const void *product, gemmlab_plan *plan, bool is_baseline) {
  return exact_mistake(product, plan, is_baseline, NULL);
}

void check_8_bit_cases(const batch_case *cases, size_t count, int step, eight_bit_tally *tally) {
  static const struct {
    gemmlab_type type;
    gemmlab_scaling scaling;
  } kinds[] = {{GEMMLAB_E4M3, GEMMLAB_SCALING_BLOCK},  {GEMMLAB_E4M3, GEMMLAB_SCALING_ROW},
               {GEMMLAB_E4M3, GEMMLAB_SCALING_TENSOR}, {GEMMLAB_I8, GEMMLAB_SCALING_DEFAULT},
               {GEMMLAB_I8, GEMMLAB_SCALING_TENSOR},   {GEMMLAB_I8, GEMMLAB_SCALING_ROW}};
  static const gemmlab_out_type floats[] = {GEMMLAB_OUT_BF16, GEMMLAB_OUT_F32, GEMMLAB_OUT_F16};
  for (size_t row = 0; row < count; row++)
    for (size_t kind = row % (size_t)step; kind < sizeof kinds / sizeof *kinds; kind += (size_t)step) {
      batch_case each = cases[row];
      each.scaling = kinds[kind].scaling;
      each.out_type = each.scaling ? floats[(row + row / 3 + kind) % 3] : GEMMLAB_OUT_I32;
      exact_product product = batch_case_create(&each, kinds[kind].type);
      judge_every_kernel(&product.problem, product.ends, each.offset == 0, mistake_in_product, &product,
                         tally);
      batch_case_destroy(&each, &product);
    }
}

/* An NT product whose A and B are one matrix, and whose C has 32 bits. */
typedef struct square {
  gemmlab_problem problem;
  gemmlab_operands operands;
  double *wanted;
} square;

static const char *mistake_in_square(const void *context, gemmlab_plan *plan, bool is_baseline) {
  (void)is_baseline;
  static char sentence[100];
  const square *own = context;
  const gemmlab_type type = gemmlab_c_type(&own->problem);
  const int64_t count = own->problem.m * own->problem.n;
  const size_t bytes = (size_t)count * sizeof(uint32_t);
  cudaMemset(own->operands.c, 0x5a, bytes);
  if (gemmlab_plan_run(plan, &own->operands, NULL) != GEMMLAB_OK)
    return gemmlab_last_error();
  void *c = must_have(malloc(bytes));
  const char *mistake = cudaMemcpy(c, own->operands.c, bytes, cudaMemcpyDefault) ? "the run failed" : NULL;
  for (int64_t at = 0; at < count && !mistake; at++) {
    const double found = element_value(type, element_load(type, c, at));
    if (isnan(own->wanted[at]) ? !isnan(found) : found != own->wanted[at]) {
      snprintf(sentence, sizeof sentence, "C[%lld] is %.10g, not %.10g", (long long)at, found,
               own->wanted[at]);
      mistake = sentence;
    }
  }
  free(c);
  return mistake;
}

static void check_square(gemmlab_type type, const uint8_t *matrix, int64_t lines, int64_t k,
                         eight_bit_tally *tally) {
  square own = {.problem = padded_problem(type, lines, lines, k, false, true, 0),
                .wanted = must_have(calloc((size_t)(lines * lines), sizeof(double)))};
  own.problem.alpha = 1;
  own.problem.out_type = type == GEMMLAB_I8 ? GEMMLAB_OUT_I32 : GEMMLAB_OUT_F32;
  for (int64_t at = 0; at < lines * lines; at++) {
    double sum = 0;
    for (int64_t p = 0; p < k; p++)
      sum +=
          element_value(type, matrix[at / lines * k + p]) * element_value(type, matrix[at % lines * k + p]);
    own.wanted[at] = element_rounded(gemmlab_c_type(&own.problem), sum);
  }
  void *inputs;
  if (cudaMalloc(&inputs, (size_t)(lines * k)) || cudaMalloc(&own.operands.c, (size_t)(lines * lines) * 4) ||
      cudaMemcpy(inputs, matrix, (size_t)(lines * k), cudaMemcpyDefault))
    abort();
  own.operands.a = own.operands.b = inputs;
  judge_every_kernel(&own.problem, NULL, true, mistake_in_square, &own, tally);
  cudaFree(inputs), cudaFree(own.operands.c), free(own.wanted);
}

void check_every_8_bit_value(eight_bit_tally *tally) {
  enum { VALUES = 256, K = 16 };
  for (int place = 0; place < 2; place++) { /* the two bytes of a pair are widened differently */
    uint8_t matrix[VALUES][K] = {{0}};
    for (int value = 0; value < VALUES; value++)
      matrix[value][3 * place] = (uint8_t)value;
    check_square(GEMMLAB_E4M3, matrix[0], VALUES, K, tally);
    if (place == 0)
      check_square(GEMMLAB_I8, matrix[0], VALUES, K, tally);
  }
}

void check_i8_wraps(eight_bit_tally *tally) {
  enum { LINES = 4, K = (1 << 17) + 16 };
  static uint8_t matrix[LINES * K];
  memset(matrix, 0x80, sizeof matrix);
  check_square(GEMMLAB_I8, matrix, LINES, K, tally);
}
