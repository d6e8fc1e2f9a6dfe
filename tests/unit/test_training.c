/* The twin against finite differences, the step's checker against wrong steps, and training on the CPU. */
#include "bench/mlp/twin.h"
#include "tests/support/training.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void expect_finite_differences(const network_shape *shape) {
  const double nudge = 1e-6;
  const size_t count = parameter_count(shape);
  step_example example = example_create(shape, 5, 1);
  const twin_batch batch = {.rows = example.rows, .inputs = example.inputs, .labels = example.labels};
  double *parameters = calloc(count, sizeof(double));
  for (size_t i = 0; i < count; i++)
    parameters[i] = example.start.parameters[i];
  twin_gradient gradient = {.by_parameter = calloc(count, sizeof(double))};
  twin_loss(shape, parameters, &batch, &gradient);
  size_t nonzero = 0;
  for (size_t i = 0; i < count; i++) {
    parameters[i] += nudge;
    const double above = twin_loss(shape, parameters, &batch, NULL);
    parameters[i] -= 2 * nudge;
    const double below = twin_loss(shape, parameters, &batch, NULL);
    parameters[i] += nudge;
    assert_true(fabs((above - below) / (2 * nudge) - gradient.by_parameter[i]) <= 1e-7);
    nonzero += fabs(gradient.by_parameter[i]) > 1e-5;
  }
  assert_true(nonzero > count / 4);
  free(gradient.by_parameter);
  free(parameters);
  example_free(&example);
}

static void for_each_kind(void (*test)(const network_shape *shape)) {
  static const char *const layers[] = {"6-3", "7-9-4", "5-8-7-3"};
  for (int i = 0; i < 12; i++) {
    const network_shape shape = shape_of(layers[i / 4], i & 1 ? RELU : SIGMOID, i & 2 ? SOFTMAX : SQUARED);
    test(&shape);
  }
}

static void the_twin_agrees_with_finite_differences(void **state) {
  (void)state;
  for_each_kind(expect_finite_differences);
}

static void the_twin_takes_a_side_only_at_a_kink(void **state) {
  (void)state;
  const network_shape shape = shape_of("1-3-1", RELU, SQUARED);
  const double parameters[] = {1, -1e-7, -1e-2, 0, 0, 0, 3, 3, 3, 0};
  const float input = 1, seen[] = {1, 1e-8F, 1e-8F};
  const int32_t label = 0;
  double by_parameter[10];
  twin_gradient gradient = {.by_parameter = by_parameter};
  twin_batch batch = {.rows = 1, .inputs = &input, .labels = &label};
  twin_loss(&shape, parameters, &batch, &gradient);
  assert_true(by_parameter[1] == 0);
  batch.seen[1] = seen;
  twin_loss(&shape, parameters, &batch, &gradient);
  assert_true(fabs(by_parameter[1] - 6) < 1e-9 && by_parameter[2] == 0);
}

typedef enum fault {
  NO_FAULT,
  ROUNDS_TO_TF32,
  DROPS_LAST_TERM,
  IGNORES_BETA,
  SLOPE_IS_ALWAYS_ONE,
  UPDATES_TOO_EARLY,
  SKIPS_LAST_UPDATE,
  SKIPS_BIASES,
  FAULT_COUNT,
} fault;

static fault planted;

static float operand_at(const void *matrix, bool transposed, int64_t ld, int64_t row, int64_t column) {
  const float value = ((const float *)matrix)[transposed ? column * ld + row : row * ld + column];
  int exponent;
  const float fraction = frexpf(value, &exponent);
  return planted == ROUNDS_TO_TF32 ? ldexpf(rintf(ldexpf(fraction, 11)), exponent - 11) : value;
}

static gemmlab_status multiply(const gemmlab_job *job, const gemmlab_operands *operands,
                               gemmlab_stream stream) {
  (void)stream;
  const gemmlab_problem *p = &job->problem;
  for (int64_t row = 0; row < p->m; row++) {
    const bool of_biases = p->trans_a && operand_at(operands->a, true, p->lda, row, 0) == 1;
    if (planted == SKIPS_BIASES && of_biases)
      continue;
    for (int64_t column = 0; column < p->n; column++) {
      float sum = 0, *c = (float *)operands->c + row * p->ldc + column;
      for (int64_t k = 0; k < p->k - (planted == DROPS_LAST_TERM && p->trans_a); k++)
        sum += operand_at(operands->a, p->trans_a, p->lda, row, k) *
               operand_at(operands->b, p->trans_b, p->ldb, k, column);
      *c = (float)p->alpha * sum + (p->beta != 0 && planted != IGNORES_BETA ? *c : 0);
    }
  }
  return GEMMLAB_OK;
}

static const gemmlab_strategy faulty = {.version = GEMMLAB_STRATEGY_VERSION,
                                        .name = "faulty",
                                        .types = GEMMLAB_ALL_TYPES,
                                        .flags = GEMMLAB_ON_HOST,
                                        .run = multiply};

static result step_with(fault fault, int rows, uint64_t seed) {
  planted = fault;
  const network_shape shape = shape_of("60-40-30-10", RELU, SOFTMAX);
  step_example example = example_create(&shape, rows, seed);
  const float scale = (float)(CHECK_RATE / rows);
  sgd_step step;
  assert_int_equal(step_create(&step, &shape, rows, (multiplier){&faulty, 0}, STEP_LEARNS), GEMMLAB_OK);
  if (fault == SLOPE_IS_ALWAYS_ONE)
    step.backward[1].request.slope.activation = GEMMLAB_LINEAR;
  if (fault == SKIPS_LAST_UPDATE)
    product_destroy(&step.update[2]);
  assert_int_equal(example_stage(&example, &step.buffers), GEMMLAB_OK);
  for (step_phase phase = 0; phase < PHASE_COUNT; phase++) {
    if (fault == UPDATES_TOO_EARLY && phase == PHASE_BACKWARD) {
      assert_int_equal(product_run(&step.update[1]), GEMMLAB_OK);
      product_destroy(&step.update[1]);
    }
    assert_int_equal(step_run_phase(&step, phase, scale), GEMMLAB_OK);
  }
  result result = {0};
  check_step(&example, &step.buffers, scale, &result);
  step_destroy(&step);
  example_free(&example);
  return result;
}

static void the_check_passes_right_steps_and_fails_each_fault(void **state) {
  (void)state;
  for (uint64_t seed = 0; seed < 20; seed++) {
    const int rows = seed % 2 ? 1 : 97;
    const result right = step_with(NO_FAULT, rows, seed);
    assert_int_equal(right.status, ROW_OK);
    assert_true(right.error > 0 && right.error < 1e-5);
    for (fault fault = NO_FAULT + 1; fault < FAULT_COUNT && seed < 4; fault++)
      assert_int_equal(step_with(fault, rows, seed).status, ROW_WRONG);
  }
  assert_non_null(strstr(step_with(SKIPS_BIASES, 8, 1).note, "in layer 3, the bias of unit 0 changed by 0,"));
}

static void expect_training_like_the_twin(const network_shape *shape) {
  for (int batch = 1; batch <= 7; batch += 6) /* 45 samples leave a partial batch */
    assert_true(training_error(shape, 45, (training_setup){TRAIN_ON_CPU, batch, 0.05}) < 1e-4);
}

static void training_counts_each_sample_once(void **state) {
  (void)state;
  for_each_kind(expect_training_like_the_twin);
}

static void the_textbook_example_comes_out_as_printed(void **state) {
  (void)state;
  assert_true(textbook_error(TRAIN_ON_CPU) < 1e-6);
}

static void classic_weights_have_the_stated_spread(void **state) {
  (void)state;
  const network_shape shape = shape_of("784-100-10", RELU, SOFTMAX);
  const double count = (double)parameter_count(&shape);
  network net = network_create(&shape);
  random_stream random = random_stream_from(1);
  network_randomise(&net, INIT_CLASSIC, &random);
  double sum = 0, squares = 0, within_one = 0;
  for (size_t i = 0; i < parameter_count(&shape); i++) {
    sum += net.parameters[i];
    squares += net.parameters[i] * net.parameters[i];
    within_one += fabsf(net.parameters[i]) < 0.01F;
  }
  assert_true(count == 79510 && fabs(sum / count) < 2e-4 && fabs(sqrt(squares / count) - 0.01) < 1e-4);
  assert_true(fabs(within_one / count - 0.6827) < 0.01);
  network_free(&net);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_twin_agrees_with_finite_differences),
      cmocka_unit_test(the_twin_takes_a_side_only_at_a_kink),
      cmocka_unit_test(the_check_passes_right_steps_and_fails_each_fault),
      cmocka_unit_test(training_counts_each_sample_once),
      cmocka_unit_test(the_textbook_example_comes_out_as_printed),
      cmocka_unit_test(classic_weights_have_the_stated_spread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
