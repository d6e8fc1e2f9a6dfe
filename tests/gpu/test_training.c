/* Steps, the resident kernel and whole training runs on the card, against the twin. */
#include "tests/support/training.h"

#include <stdio.h>

enum { SKIPPED = 77 };

static int failures;

static void expect_under(double limit, double error, const char *what, const char *layers) {
  const bool right = error <= limit;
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
      failures += result.status != ROW_OK;
      printf("%s step %s by %s: error %.2g %s\n", result.status == ROW_OK ? "ok  " : "FAIL", cases[i].layers,
             strategies[s], result.error, result.note);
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

int main(void) {
  gemmlab_card card;
  if (gemmlab_current_card(&card) != GEMMLAB_OK) {
    printf("skipped: %s\n", gemmlab_last_error());
    return SKIPPED;
  }
  expect_under(1e-6, textbook_error(TRAIN_RESIDENT), "textbook, resident", "3-2-1");
  expect_under(1e-6, textbook_error(TRAIN_BY_STEPS), "textbook, by steps", "3-2-1");
  test_runs();
  test_steps();
  return failures > 0;
}
