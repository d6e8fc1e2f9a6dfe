/* split_f16 mends sums whose terms f16 has lost, and keeps their tiles. The inputs are those of a weight
 * gradient: some rows of A are nearly empty, and the rows of B differ widely in size. */
#include "tests/gpu/gpu_test.h"

#include <math.h>
#include <string.h>

enum { SIDE = 1150, DEPTH = 1100, SPARSE_GAP = 14, DENSE_ROW = 7 * SPARSE_GAP, DENSE_COLUMN = 333 };

static float some_value(int line, int k) { return 1 + (float)((line * 131 + k * 71) % 1009) / 1009; }

/* Each sparse row has up to three values. The dense one meets only the tiny values of one column. */
static float a_at(int row, int k) {
  const int count = row / SPARSE_GAP % 4, first = row * 37 % (DEPTH - 300);
  const bool is_zero = row == DENSE_ROW        ? k % 2 == 0
                       : row % SPARSE_GAP == 0 ? k < first || (k - first) % 97 != 0 || k - first >= count * 97
                                               : false;
  return is_zero ? 0 : some_value(row, k);
}

static float b_at(int column, int k) {
  const bool is_tiny = column == DENSE_COLUMN ? k % 2 == 1 : k % 3 == 0;
  return (column + k) % 5 == 0 ? 0 : ldexpf(some_value(column, k), is_tiny ? -55 : 0);
}

static float *uploaded_lines(float (*value_at)(int, int), bool k_major) {
  float *values = malloc(sizeof(float[SIDE][DEPTH])), *copy;
  REQUIRE(values);
  for (int line = 0; line < SIDE; line++)
    for (int k = 0; k < DEPTH; k++)
      values[k_major ? line * DEPTH + k : k * SIDE + line] = value_at(line, k);
  REQUIRE_CUDA(cudaMalloc((void **)&copy, sizeof(float[SIDE][DEPTH])));
  REQUIRE_CUDA(cudaMemcpy(copy, values, sizeof(float[SIDE][DEPTH]), cudaMemcpyHostToDevice));
  REQUIRE_CUDA(cudaDeviceSynchronize());
  free(values);
  return copy;
}

typedef struct product {
  gemmlab_problem problem;
  gemmlab_operands operands;
  double exact[SIDE / SPARSE_GAP + 1][SIDE]; /* of the special rows */
} product;

static void mends_in_place(const kernel_under_test *tested, void *context) {
  const product *on = context;
  if (strcmp(tested->strategy->name, "split_f16") != 0)
    return;
  double share;
  REQUIRE_CUDA(cudaMemsetAsync(on->operands.c, 0xff, sizeof(float[SIDE][SIDE]), tested->stream));
  REQUIRE(gemmlab_plan_fallback_share(tested->plan, &on->operands, tested->stream, &share) == GEMMLAB_OK);
  expect(share == 0, tested, &on->problem, "a tile was computed again");
  float (*c)[SIDE] = downloaded(on->operands.c, sizeof(float[SIDE][SIDE]));
  bool right = true;
  for (int row = 0; row < SIDE; row += SPARSE_GAP)
    for (int column = 0; column < SIDE; column++) {
      const double exact = on->exact[row / SPARSE_GAP][column]; /* no term is negative */
      right &= fabs(c[row][column] - exact) <= 16 * 0x1p-23 * exact;
    }
  expect(right, tested, &on->problem, "a sum has lost its tiny terms");
  free(c);
}

int main(void) {
  skip_without_gpu();
  static product on;
  for (int row = 0; row < SIDE; row += SPARSE_GAP)
    for (int k = 0; k < DEPTH; k++)
      for (int column = 0; column < SIDE && a_at(row, k) != 0; column++)
        on.exact[row / SPARSE_GAP][column] += (double)a_at(row, k) * b_at(column, k);
  REQUIRE_CUDA(cudaMalloc(&on.operands.c, sizeof(float[SIDE][SIDE])));
  for (int layout = 0; layout < 4; layout++) {
    on.problem = dense_problem(GEMMLAB_F32, SIDE, SIDE, DEPTH, layout / 2, layout % 2);
    float *a = uploaded_lines(a_at, !on.problem.trans_a), *b = uploaded_lines(b_at, on.problem.trans_b);
    on.operands.a = a, on.operands.b = b;
    for_each_kernel(OWN_VARIANTS, &on.problem, mends_in_place, &on);
    REQUIRE_CUDA(cudaFree(a));
    REQUIRE_CUDA(cudaFree(b));
  }
  if (expectations == 0) {
    puts("skipped: this card or build has no split_f16");
    return EXIT_SKIPPED;
  }
  return conclusion();
}
