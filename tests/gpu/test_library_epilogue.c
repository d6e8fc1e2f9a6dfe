/* A fused epilogue gives what applying it to the plain product gives, in every f32 kernel. */
#include "tests/gpu/gpu_test.h"

#include "output/epilogue.h"

#include <math.h>

enum { MOST_SIDE = 300, TABLE = MOST_SIDE * MOST_SIDE };

/* Serves as the bias and as the earlier activations: quarters from -1 to 1, so that all stays exact. */
static float table[TABLE];
static float *device_table;

static double expected_value(const gemmlab_epilogue *epilogue, double z, int64_t row, int64_t column) {
  if (epilogue->bias)
    z += table[epilogue->bias - device_table + column];
  if (epilogue->activated) {
    const double earlier = table[row * epilogue->ld_activated + column];
    return z * (epilogue->activation == GEMMLAB_RELU ? earlier > 0 : earlier * (1 - earlier));
  }
  if (epilogue->activation == GEMMLAB_SIGMOID)
    return 1 / (1 + exp(-z));
  return epilogue->activation == GEMMLAB_RELU ? fmax(z, 0) : z;
}

static bool matches(const gemmlab_problem *problem, const gemmlab_epilogue *epilogue, const float *plain,
                    const float *fused) {
  for (int64_t row = 0; row < problem->m; row++)
    for (int64_t column = 0; column < problem->n; column++) {
      const int64_t at = row * problem->ldc + column;
      if (!(fabs(fused[at] - expected_value(epilogue, plain[at], row, column)) <= 1e-6))
        return false;
    }
  return true;
}

static float *output_after(const kernel_under_test *tested, const fixture *on, const float *start,
                           const gemmlab_epilogue *epilogue) {
  const gemmlab_operands *operands = checker_operands(on->checks, false);
  const size_t bytes = (size_t)(on->the_case.problem.m * on->the_case.problem.ldc) * sizeof(float);
  REQUIRE_CUDA(cudaMemcpyAsync(operands->c, start, bytes, cudaMemcpyDeviceToDevice, tested->stream));
  REQUIRE(gemmlab_plan_run_fused(tested->plan, operands, epilogue, tested->stream) == GEMMLAB_OK);
  return downloaded(operands->c, bytes);
}

static void applies_each_epilogue(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  const gemmlab_problem *problem = &on->the_case.problem;
  const gemmlab_epilogue epilogues[] = {
      {.bias = device_table, .activation = GEMMLAB_RELU},
      {.bias = device_table + 1, .activation = GEMMLAB_SIGMOID},
      {.activation = GEMMLAB_RELU, .activated = device_table, .ld_activated = problem->n + 3},
      {.activation = GEMMLAB_SIGMOID, .activated = device_table, .ld_activated = problem->n},
  };
  expect_right(verify_inputs(on->checks, tested, INPUTS_INTEGERS, 0), tested, problem);
  float *plain = output_after(tested, on, device_table, NULL);
  for (size_t i = 0; i < sizeof epilogues / sizeof *epilogues; i++) {
    float *fused = output_after(tested, on, device_table, &epilogues[i]);
    expect(matches(problem, &epilogues[i], plain, fused), tested, problem, "an epilogue gives other values");
    free(fused);
  }
  free(plain);
}

int main(void) {
  skip_without_gpu();
  for (int i = 0; i < TABLE; i++)
    table[i] = (float)(i * 7 % 101 % 9 - 4) / 4;
  REQUIRE_CUDA(cudaMalloc((void **)&device_table, sizeof table));
  REQUIRE_CUDA(cudaMemcpy(device_table, table, sizeof table, cudaMemcpyHostToDevice));
  const check_case cases[] = {
      case_in_layout(GEMMLAB_F32, 264, 272, 72, 0), case_in_layout(GEMMLAB_F32, 131, 99, 2100, 6),
      case_in_layout(GEMMLAB_F32, 1, 101, 784, 9),  case_in_layout(GEMMLAB_F32, 101, 1, 784, 12),
      case_in_layout(GEMMLAB_F32, 9, 9, 0, 16),
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    with_fixture(OWN_VARIANTS, cases[i], applies_each_epilogue);
  with_fixture(EVERY_STRATEGY, cases[1], applies_each_epilogue);
  return conclusion();
}
