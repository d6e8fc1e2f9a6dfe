/* Steps, the resident kernel and whole training runs on the card, against the twin. */
#include "baseline/stopwatch.h"
#include "tests/gpu/gpu_test.h"
#include "tests/support/training.h"

#include <math.h>

static void expect_under(double limit, double error, const char *what, const char *layers) {
  const bool right = error <= limit;
  expectations++;
  failures += !right;
  printf("%s %s %s: error %.2g\n", right ? "ok  " : "FAIL", what, layers, error);
}

static void test_steps(void) {
  static const struct {
    const char *layers;
    int rows;
    gemmlab_activation activation;
    gemmlab_loss loss;
  } cases[] = {{"784-100-10", 1, RELU, SOFTMAX},       {"784-100-10", 7, SIGMOID, SQUARED},
               {"784-100-10", 1025, RELU, SOFTMAX},    {"33-65-17", 31, RELU, SOFTMAX},
               {"50-513-2048-16", 601, RELU, SOFTMAX}, {"9-2049-3", 5, RELU, SQUARED},
               {"300-40", 129, RELU, SOFTMAX},         {"20-30-400-33-2", 64, SIGMOID, SOFTMAX}};
  static const char *const strategies[] = {"best", "flat_naive", "cublas"};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    for (size_t s = 0; s < sizeof strategies / sizeof *strategies; s++) {
      const network_shape shape = shape_of(cases[i].layers, cases[i].activation, cases[i].loss);
      const multiplier multiplier = {gemmlab_strategy_find(strategies[s]), GEMMLAB_ANY_VARIANT};
      const result result = checked_step(&shape, cases[i].rows, multiplier, i);
      expect_under(1e-5, result.error, strategies[s], cases[i].layers);
      if (result.note[0])
        puts(result.note);
    }
}

static void test_runs(void) {
  static const struct {
    const char *layers;
    gemmlab_activation activation;
    gemmlab_loss loss;
    int count;
    training_setup setup;
  } cases[] = {
      {"784-100-10", RELU, SOFTMAX, 203, {TRAIN_RESIDENT, 1, 0.005}},
      {"784-100-10", SIGMOID, SQUARED, 64, {TRAIN_RESIDENT, 1, 0.5}},
      {"5-3-2", SIGMOID, SOFTMAX, 301, {TRAIN_RESIDENT, 1, 0.1}},
      {"101-33-16", RELU, SQUARED, 7, {TRAIN_RESIDENT, 1, 0.01}},
      {"2048-9-3", RELU, SOFTMAX, 41, {TRAIN_RESIDENT, 1, 0.002}},
      {"30-150-17", RELU, SOFTMAX, 99, {TRAIN_RESIDENT, 1, 0.02}},
      {"63-129-32", SIGMOID, SQUARED, 33, {TRAIN_RESIDENT, 1, 0.3}},
      {"784-100-10", RELU, SOFTMAX, 131, {TRAIN_BY_STEPS, 1, 0.005}},
      {"50-20-10", RELU, SOFTMAX, 1000, {TRAIN_BY_STEPS, 7, 0.05}},
      {"50-20-30-40", SIGMOID, SQUARED, 100, {TRAIN_BY_STEPS, 64, 1}},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const network_shape shape = shape_of(cases[i].layers, cases[i].activation, cases[i].loss);
    expect_under(1e-4, training_error(&shape, cases[i].count, cases[i].setup),
                 cases[i].setup.way == TRAIN_RESIDENT ? "resident" : "by steps", cases[i].layers);
  }
}

static gemmlab_status enqueue_step(const void *step) { return step_run(step, 1e-4F); }

/* In a graph each kernel starts before the one before it has ended, which must change no bit. */
static void test_steps_back_to_back(const char *layers, int rows) {
  enum { STEPS = 20 };
  const network_shape shape = shape_of(layers, RELU, SOFTMAX);
  step_example example = example_create(&shape, rows, 1);
  network apart = network_create(&shape), together = network_create(&shape);
  sgd_step step;
  cudaGraphExec_t graph;
  REQUIRE(!step_create(&step, &shape, rows, (multiplier){&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT},
                       STEP_LEARNS));
  REQUIRE(!example_stage(&example, &step.buffers));
  for (int i = 0; i < STEPS; i++)
    REQUIRE(!enqueue_step(&step) && !cudaDeviceSynchronize());
  REQUIRE(!buffers_get_weights(&step.buffers, &apart) && !example_stage(&example, &step.buffers));
  REQUIRE(!gemmlab_capture((gemmlab_call){enqueue_step, &step}, STEPS, cudaStreamPerThread, &graph));
  REQUIRE(!cudaGraphLaunch(graph, cudaStreamPerThread) && !buffers_get_weights(&step.buffers, &together));
  double gap = 0;
  for (size_t i = 0; i < parameter_count(&shape); i++)
    gap += fabsf(apart.parameters[i] - together.parameters[i]);
  expect_under(0, gap, "back to back", layers);
  REQUIRE_CUDA(cudaGraphExecDestroy(graph));
  step_destroy(&step);
  network_free(&apart);
  network_free(&together);
  example_free(&example);
}

/* Each kernel once, on little data. */
static void test_for_the_sanitizer(void) {
  const network_shape narrow = shape_of("131-37-10", RELU, SOFTMAX),
                      wide = shape_of("5-513-3", RELU, SQUARED);
  expect_under(1e-4, training_error(&narrow, 43, (training_setup){TRAIN_RESIDENT, 1, 0.01}), "resident",
               "narrow");
  expect_under(1e-4, training_error(&narrow, 10, (training_setup){TRAIN_BY_STEPS, 7, 0.01}), "by steps",
               "narrow");
  const multiplier best = {&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT};
  expect_under(1e-5, checked_step(&wide, 3, best, 1).error, "best", "wide");
}

int main(int argc, char **argv) {
  (void)argv;
  skip_without_gpu();
  test_for_the_sanitizer();
  if (argc > 1)
    return conclusion();
  expect_under(1e-6, textbook_error(TRAIN_RESIDENT), "textbook, resident", "3-2-1");
  expect_under(1e-6, textbook_error(TRAIN_BY_STEPS), "textbook, by steps", "3-2-1");
  test_runs();
  for (int rows = 1; rows <= 1024; rows *= 4)
    test_steps_back_to_back("784-100-10", rows);
  test_steps_back_to_back("784-1000-1000-10", 1000);
  test_steps();
  return conclusion();
}
