/* The ends of the range that split_short splits. The hard inputs of `gemmlab check` mostly hold a value
 * beyond it, and so try its fallback. */
#include "tests/gpu/gpu_test.h"

#include <math.h>
#include <string.h>

enum { SIDE = 72, DEPTH = 256, ELEMENTS = SIDE * DEPTH };

/* Every element of A is `a`, and every one of B is `b`. */
typedef struct uniform_case {
  float a, b;
  gemmlab_problem problem;
  gemmlab_operands operands;
} uniform_case;

static float *filled(float value) {
  static float values[ELEMENTS];
  for (int i = 0; i < ELEMENTS; i++)
    values[i] = value;
  float *copy;
  REQUIRE_CUDA(cudaMalloc((void **)&copy, sizeof values));
  REQUIRE_CUDA(cudaMemcpy(copy, values, sizeof values, cudaMemcpyHostToDevice));
  REQUIRE_CUDA(cudaDeviceSynchronize());
  return copy;
}

static void keeps_the_error_bound(const kernel_under_test *tested, void *context) {
  const uniform_case *on = context;
  if (strcmp(tested->strategy->name, "split_short") != 0)
    return;
  gemmlab_operands operands = on->operands;
  operands.c = filled(NAN);
  REQUIRE(gemmlab_plan_run(tested->plan, &operands, tested->stream) == GEMMLAB_OK);
  float *c = downloaded(operands.c, sizeof(float[SIDE][SIDE]));
  const double exact = (double)DEPTH * on->a * on->b, unit = 0x1p-23 * fabs(exact) + DEPTH * 0x1p-149;
  int right = 0;
  for (int i = 0; i < SIDE * SIDE; i++)
    right += fabs(c[i] - exact) < 16 * unit;
  char note[80];
  snprintf(note, sizeof note, "%a times %a sums to %a", on->a, on->b, c[0]);
  expect(right == SIDE * SIDE, tested, &on->problem, note);
  free(c);
  REQUIRE_CUDA(cudaFree(operands.c));
}

int main(void) {
  skip_without_gpu();
  static const float pairs[][2] = {
      {0x1.fffffep35f, -0x1.fffffep35f},  {0x1p36f, 0x1p36f},          {0x1p45f, 0x1p45f},
      {0x1.555554p-127f, 0x1.555556p35f}, {0x1.555556p35f, 0x1p-149f}, {0x1.555556p-64f, 0x1.333334p-64f}};
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
    float *a = filled(pairs[i][0]), *b = filled(pairs[i][1]);
    uniform_case on = {pairs[i][0],
                       pairs[i][1],
                       dense_problem(GEMMLAB_F32, SIDE, SIDE, DEPTH, false, false),
                       {.a = a, .b = b}};
    for_each_kernel(OWN_VARIANTS, &on.problem, keeps_the_error_bound, &on);
    REQUIRE_CUDA(cudaFree(a));
    REQUIRE_CUDA(cudaFree(b));
  }
  if (expectations == 0) {
    puts("skipped: split_short needs Hopper, and a build for it");
    return EXIT_SKIPPED;
  }
  return conclusion();
}
