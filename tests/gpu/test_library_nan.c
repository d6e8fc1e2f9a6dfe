/* A NaN stays a NaN whatever its bits. Rounding or splitting by integer arithmetic can cut a payload in the
 * low bits off, which leaves an Inf, or carry a full one into the sign. */
#include "tests/gpu/gpu_test.h"

enum { ROW = 1, COLUMN = 2, DEPTH = 3 };

static uint64_t nan_bits(gemmlab_type type, int which) {
  const int bits = 8 * (int)gemmlab_type_size(type);
  const int fraction = type == GEMMLAB_F64 ? 52 : type == GEMMLAB_F16 ? 10 : type == GEMMLAB_BF16 ? 7 : 23;
  const uint64_t all = ~UINT64_C(0) >> (64 - bits);
  const uint64_t patterns[] = {(all >> 1 >> fraction << fraction) + 1, all >> 1, all};
  return patterns[which];
}

static void plant(const void *matrix, gemmlab_type type, int64_t at, uint64_t bits) {
  const size_t size = gemmlab_type_size(type);
  REQUIRE_CUDA(cudaMemcpy((char *)matrix + (size_t)at * size, &bits, size, cudaMemcpyHostToDevice));
  REQUIRE_CUDA(cudaDeviceSynchronize());
}

static bool is_nan_at(const gemmlab_operands *operands, const gemmlab_problem *problem, int64_t row,
                      int64_t column) {
  const size_t size = gemmlab_type_size(problem->type);
  uint64_t bits = 0;
  REQUIRE_CUDA(cudaMemcpy(&bits, (char *)operands->c + (size_t)(row * problem->ldc + column) * size, size,
                          cudaMemcpyDeviceToHost));
  return (bits & nan_bits(problem->type, 1)) >= nan_bits(problem->type, 0);
}

static void a_nan_reaches_its_row_and_column(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  const gemmlab_problem *p = &on->the_case.problem;
  for (int which = 0; which < 3; which++) {
    REQUIRE(checker_stage(on->checks, tested) == GEMMLAB_OK);
    const gemmlab_operands *operands = checker_operands(on->checks, false);
    REQUIRE_CUDA(cudaMemset(operands->c, 0, (size_t)(p->m * p->ldc) * gemmlab_type_size(p->type)));
    plant(operands->a, p->type, p->trans_a ? DEPTH * p->lda + ROW : ROW * p->lda + DEPTH,
          nan_bits(p->type, which));
    plant(operands->b, p->type, p->trans_b ? COLUMN * p->ldb + DEPTH : DEPTH * p->ldb + COLUMN,
          nan_bits(p->type, which));
    REQUIRE(gemmlab_plan_run(tested->plan, operands, tested->stream) == GEMMLAB_OK);
    REQUIRE_CUDA(cudaDeviceSynchronize());
    expect(is_nan_at(operands, p, ROW, 0) && is_nan_at(operands, p, 0, COLUMN) &&
               !is_nan_at(operands, p, 0, 0),
           tested, p,
           which == 0 ? "a NaN with the lowest bit alone was lost" : "a NaN with all its bits set was lost");
  }
}

int main(void) {
  skip_without_gpu();
  const gemmlab_type types[] = {GEMMLAB_F32, GEMMLAB_F64, GEMMLAB_TF32, GEMMLAB_F16, GEMMLAB_BF16};
  const int64_t shapes[][3] = {{136, 136, 64}, {4, 131, 515}};
  for (size_t type = 0; type < sizeof types / sizeof *types; type++)
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
      for (int trans = 0; trans < 4; trans++) {
        const check_case the_case = {.problem = dense_problem(types[type], shapes[i][0], shapes[i][1],
                                                              shapes[i][2], trans & 1, trans & 2)};
        with_fixture(trans == 0 ? OWN_VARIANTS : OWN_STRATEGIES, the_case, a_nan_reaches_its_row_and_column);
      }
  return conclusion();
}
