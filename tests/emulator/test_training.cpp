// The training kernels, against the twin.
#include "tests/emulator/emulator.h"

#include "baseline/stopwatch.h"
#include "nn/nn.h"

extern "C" {
#include "tests/support/training.h"

// There is no cuBLAS here, no CPU strategy and no graph.
bool multiplier_is_cublas(multiplier) { return false; }
gemmlab_status product_by_cublas(product *, multiplier) { return GEMMLAB_UNSUPPORTED; }
void gemmlab_lt_destroy(gemmlab_lt_product *) {}
const gemmlab_strategy *strategy_at(size_t) { return nullptr; }
gemmlab_status gemmlab_capture(gemmlab_call, int, cudaStream_t, cudaGraphExec_t *) {
  return GEMMLAB_UNSUPPORTED;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaErrorNotSupported; }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t) { return cudaErrorNotSupported; }
}

#include "tests/emulator/cmocka_cpp.h"

namespace {

void expect_right(const gemmlab_strategy *strategy, const char *layers, int rows,
                  gemmlab_activation activation, gemmlab_loss loss) {
  const network_shape shape = shape_of(layers, activation, loss);
  const result outcome = checked_step(&shape, rows, {strategy, GEMMLAB_ANY_VARIANT}, 1);
  assert_string_equal(outcome.note, "");
  assert_true(outcome.status == ROW_OK && outcome.error < 1e-5);
}

void the_fused_head_is_right_at_each_width(void **) {
  const gemmlab_strategy *best = gemmlab_strategy_find("best_fma");
  expect_right(best, "150-20-3", 1, RELU, SOFTMAX);
  expect_right(best, "7-33-16", 7, SIGMOID, SQUARED);
  expect_right(best, "5-6-9-10", 51, RELU, SQUARED);
  expect_right(best, "3-130-2", 3, RELU, SOFTMAX);
  expect_right(best, "3-513-5", 51, SIGMOID, SOFTMAX);
}

void the_loss_kernel_is_right_for_many_classes(void **) {
  const gemmlab_strategy *naive = gemmlab_strategy_find("flat_naive");
  expect_right(naive, "9-32", 5, RELU, SQUARED);
  expect_right(naive, "9-70", 5, RELU, SOFTMAX);
  expect_right(naive, "9-8-7-33", 6, SIGMOID, SQUARED);
}

void a_kernel_for_dense_multiples_gets_padded_copies(void **) {
  gemmlab_strategy fussy = *gemmlab_strategy_find("flat_naive");
  fussy.flags = 0;
  fussy.refuse = [](const gemmlab_problem *p, const gemmlab_card *) -> const char * {
    const bool dense = !p->trans_a && !p->trans_b && p->lda == p->k && p->ldb == p->n && p->ldc == p->n;
    return dense && p->alpha == 1 && p->beta == 0 && (p->m | p->n | p->k) % 8 == 0 ? nullptr : "not so";
  };
  expect_right(&fussy, "37-35-3", 34, RELU, SOFTMAX);
}

void expect_like_the_twin(const char *layers, gemmlab_activation activation, gemmlab_loss loss, int count,
                          training_setup setup) {
  emulator::for_cooperative_grids = setup.way == TRAIN_RESIDENT;
  const network_shape shape = shape_of(layers, activation, loss);
  const double error = training_error(&shape, count, setup);
  emulator::for_cooperative_grids = false;
  print_message("%s: error %g\n", layers, error);
  assert_true(error < 1e-4);
}

void training_by_steps_counts_each_sample_once(void **) {
  expect_like_the_twin("9-6-4", RELU, SOFTMAX, 17, {TRAIN_BY_STEPS, 7, 0.1});
}

void the_resident_kernel_keeps_the_order_of_sgd(void **) {
  expect_like_the_twin("5-3-2", SIGMOID, SOFTMAX, 7, {TRAIN_RESIDENT, 1, 0.1});
  expect_like_the_twin("131-7-10", RELU, SOFTMAX, 75, {TRAIN_RESIDENT, 1, 0.02});
  expect_like_the_twin("6-33-17", SIGMOID, SQUARED, 9, {TRAIN_RESIDENT, 1, 0.3});
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_fused_head_is_right_at_each_width),
      cmocka_unit_test(the_loss_kernel_is_right_for_many_classes),
      cmocka_unit_test(a_kernel_for_dense_multiples_gets_padded_copies),
      cmocka_unit_test(training_by_steps_counts_each_sample_once),
      cmocka_unit_test(the_resident_kernel_keeps_the_order_of_sgd),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
