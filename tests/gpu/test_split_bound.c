/* What docs/split-arithmetic.md says of the split kernels, on inputs built to test it: the worst-case bound,
 * the ends of their ranges, and which inputs take a slower way. All rows of A are alike, and all columns of
 * B, so there is one exact answer. */
#include "tests/gpu/gpu_test.h"

#include <math.h>
#include <string.h>

enum { SIDE = 72, SHORT_K = 256, LONGEST_SUM = 16384, LONG_K = 65536, BLOCK = 64 };

typedef struct pair {
  float a, b;
} pair;

typedef enum slower_way { NEVER, FOR_F16, ALWAYS, MAYBE } slower_way;

typedef struct line_case {
  const char *name;
  int depth;
  pair first, rest;
  int period; /* `first` comes again after so many values of K */
  slower_way slower;
  bool worst_case; /* held to the worst-case bound, and not to 16 */
} line_case;

typedef struct on_card {
  const line_case *inputs;
  gemmlab_problem problem;
  gemmlab_operands operands;
  double exact, highest_score;
} on_card;

static double worst_case_score(const char *strategy, int depth) {
  if (strcmp(strategy, "split_f16") == 0)
    return 28 + depth / 128.0;
  return 18 + depth / (strcmp(strategy, "split_tf32") == 0 ? 32.0 : 64.0);
}

static pair values_at(const line_case *inputs, int k) {
  return k % inputs->period ? inputs->rest : inputs->first;
}

static float *lines_of(const line_case *inputs, bool of_a) {
  const size_t count = (size_t)SIDE * inputs->depth;
  float *values = malloc(count * sizeof *values), *copy;
  REQUIRE(values);
  for (size_t i = 0; i < count; i++) {
    const pair both = values_at(inputs, (int)(i % inputs->depth));
    values[i] = of_a ? both.a : both.b;
  }
  REQUIRE_CUDA(cudaMalloc((void **)&copy, count * sizeof *values));
  REQUIRE_CUDA(cudaMemcpy(copy, values, count * sizeof *values, cudaMemcpyHostToDevice));
  REQUIRE_CUDA(cudaDeviceSynchronize());
  free(values);
  return copy;
}

static void keeps_its_word(const kernel_under_test *tested, void *context) {
  on_card *on = context;
  const line_case *inputs = on->inputs;
  const char *name = tested->strategy->name;
  if (strncmp(gemmlab_plan_arithmetic(tested->plan), "split", strlen("split")) != 0)
    return;
  double share;
  REQUIRE_CUDA(cudaMemsetAsync(on->operands.c, 0xff, sizeof(float[SIDE][SIDE]), tested->stream));
  REQUIRE(gemmlab_plan_fallback_share(tested->plan, &on->operands, tested->stream, &share) == GEMMLAB_OK);
  float *c = downloaded(on->operands.c, sizeof(float[SIDE][SIDE]));
  /* All products have one sign. */
  const double unit = 0x1p-23 * fabs(on->exact) + inputs->depth * 0x1p-149;
  const double limit = inputs->worst_case ? worst_case_score(name, inputs->depth) : 16;
  int right = 0;
  for (int i = 0; i < SIDE * SIDE; i++)
    right += fabs(c[i] - on->exact) < limit * unit;
  const double score = fabs(c[0] - on->exact) / unit;
  on->highest_score = fmax(on->highest_score, score);
  char note[160];
  snprintf(note, sizeof note, "%s: score %.3g of %.3g, and a share of %g the slower way", inputs->name, score,
           limit, share);
  expect(right == SIDE * SIDE, tested, &on->problem, note);
  const bool slower =
      inputs->slower == ALWAYS || (inputs->slower == FOR_F16 && strcmp(name, "split_f16") == 0);
  if (inputs->slower != MAYBE)
    expect(share == slower, tested, &on->problem, note);
  free(c);
}

static double highest_score(const line_case *inputs) {
  float *a = lines_of(inputs, true), *b = lines_of(inputs, false);
  on_card on = {
      inputs, dense_problem(GEMMLAB_F32, SIDE, SIDE, inputs->depth, false, true), {.a = a, .b = b}, 0, 0};
  for (int k = 0; k < inputs->depth; k++)
    on.exact += (double)values_at(inputs, k).a * values_at(inputs, k).b;
  REQUIRE_CUDA(cudaMalloc(&on.operands.c, sizeof(float[SIDE][SIDE])));
  for_each_kernel(OWN_VARIANTS, &on.problem, keeps_its_word, &on);
  printf("%s: at most %.3g\n", inputs->name, on.highest_score);
  REQUIRE_CUDA(cudaFree(a));
  REQUIRE_CUDA(cudaFree(b));
  REQUIRE_CUDA(cudaFree(on.operands.c));
  return on.highest_score;
}

int main(void) {
  skip_without_gpu();
  static const line_case cases[] = {
      {"just safe for tf32", SHORT_K, {0x1.fffffep35f, -0x1.fffffep35f}, {0, 0}, 1, NEVER, false},
      {"at tf32's limit", SHORT_K, {0x1p36f, 0x1p36f}, {0, 0}, 1, MAYBE, false},
      {"past tf32's limit", SHORT_K, {0x1p45f, 0x1p45f}, {0, 0}, 1, MAYBE, false},
      {"huge by tiny", SHORT_K, {0x1.555556p120f, 0x1.333334p-120f}, {0, 0}, 1, ALWAYS, true},
      {"a subnormal A", SHORT_K, {0x1.555554p-127f, 0x1.555556p35f}, {0, 0}, 1, FOR_F16, false},
      {"the least B", SHORT_K, {0x1.555556p35f, 0x1p-149f}, {0, 0}, 1, FOR_F16, false},
      {"subnormal products", SHORT_K, {0x1.555556p-64f, 0x1.333334p-64f}, {0, 0}, 1, NEVER, false},
      {"a spread of 2^26", SHORT_K, {1, 0}, {0x1.555556p-26f, 0x1.333334p0f}, 8, NEVER, false},
      {"a spread of 2^40", SHORT_K, {1, 0}, {0x1.555556p-40f, 0x1.333334p0f}, 8, FOR_F16, false},
      {"0.1 by 0.7", LONG_K, {0.1f, 0.7f}, {0, 0}, 1, NEVER, true},
      {"ties in both parts", SHORT_K, {0x1.002ffep0f, 0x1.001ffep0f}, {0, 0}, 1, NEVER, true},
      {"products that alignment drops", BLOCK, {1, 1}, {0x1.ffcp-14f, 0x1p-12f}, BLOCK, NEVER, true},
      {"products that alignment halves", BLOCK, {1, 1}, {0x1.ffcp-13f, 0x1p-12f}, BLOCK, NEVER, true},
      {"blocks that the total drops", LONGEST_SUM, {1, 1}, {0x1.ffcp-16f, 0x1p-15f}, LONG_K, NEVER, true},
      {"steps that the total drops", LONGEST_SUM, {1, 1}, {0x1.ffcp-15f, 0x1p-15f}, LONG_K, NEVER, true},
  };
  double highest = 0;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    highest = fmax(highest, highest_score(&cases[i]));
  if (expectations == 0) {
    puts("skipped: this card or build has no split kernel");
    return EXIT_SKIPPED;
  }
  REQUIRE(highest > LONGEST_SUM / 128.0); /* else these inputs would not try the bound */
  return conclusion();
}
