/* The library's promises on bits, memory and size. */
#include "tests/gpu/gpu_test.h"

#include <string.h>

#define MB ((int64_t)1 << 20)

static void gives_the_same_bits(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  const finding first = verify_inputs(on->checks, tested, on->the_case.inputs, 0);
  expect_right(first, tested, &on->the_case.problem);
  expect_right(verify_inputs(on->checks, tested, INPUTS_INTEGERS, 0), tested, &on->the_case.problem);
  expect(verify_inputs(on->checks, tested, on->the_case.inputs, 0).checksum == first.checksum, tested,
         &on->the_case.problem, "the same inputs give other bits after a call on others");
}

static kernel_under_test best_for(const gemmlab_problem *problem) {
  kernel_under_test best = {
      .strategy = &gemmlab_strategy_best, .variant = GEMMLAB_ANY_VARIANT, .stream = cudaStreamPerThread};
  plan_tested(&best, problem);
  return best;
}

static int64_t padded(int64_t side) { return (side + 127) / 128 * 128; }

static void workspace_is_bounded(gemmlab_type type) {
  static const int64_t shapes[][3] = {
      {1, 1, 1},         {500, 500, 500},  {2001, 2001, 2001}, {4096, 4096, 4096}, {16, 16, 500000},
      {512, 512, 50001}, {8000, 8000, 65}, {1, 8000, 8000},    {1000000, 64, 64},  {1500, 1500, 20000}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    const check_case laid = case_in_layout(type, shapes[i][0], shapes[i][1], shapes[i][2], (int)i);
    const gemmlab_problem *problem = &laid.problem;
    const kernel_under_test best = best_for(problem);
    const int64_t inputs =
        (padded(problem->m) + padded(problem->n)) * padded(problem->k) * (int64_t)gemmlab_type_size(type);
    expect((int64_t)gemmlab_plan_workspace_bytes(best.plan) <= inputs + 64 * MB, &best, problem,
           "the workspace is larger than padded A and B plus 64 MiB");
    gemmlab_plan_destroy(best.plan);
  }
}

/* Twice the operands, to leave room for a workspace. */
static bool card_holds(const gemmlab_problem *problem) {
  size_t free_bytes, total_bytes;
  REQUIRE_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  const bool holds = 2.2 * checker_operand_bytes(problem) < (double)free_bytes;
  if (!holds)
    printf("skipped: a case of %.0f GB\n", checker_operand_bytes(problem) * 1e-9);
  return holds;
}

static void is_right_on_integers(const kernel_under_test *tested, void *context) {
  const fixture *on = context;
  expect_right(verify_inputs(on->checks, tested, INPUTS_INTEGERS, 0), tested, &on->the_case.problem);
}

/* `gemmlab check` has the case of a large C. Here the elements past 2^31 are in A, and then in B. */
static void inputs_may_pass_two_to_the_31(gemmlab_type type) {
  const check_case cases[] = {usual_case(type, 1048583, 136, 2048),
                              case_in_layout(type, 3, 1048583, 2049, 0)};
  for (size_t i = 0; i < sizeof cases / sizeof *cases && card_holds(&cases[i].problem); i++) {
    const kernel_under_test best = best_for(&cases[i].problem);
    fixture on = {cases[i], checker_create(&cases[i])};
    is_right_on_integers(&best, &on);
    checker_destroy(on.checks);
    gemmlab_plan_destroy(best.plan);
  }
}

static void a_refused_call_leaves_the_plan_usable(void) {
  const check_case small = case_in_layout(GEMMLAB_F32, 8, 8, 8, 0);
  const kernel_under_test best = best_for(&small.problem);
  fixture on = {small, checker_create(&small)};
  expect(gemmlab_plan_run(best.plan, &(gemmlab_operands){0}, NULL) == GEMMLAB_INVALID_ARGUMENT &&
             strstr(gemmlab_last_error(), "operand a is NULL"),
         &best, &small.problem, "null operands are not refused by name");
  gemmlab_plan *plan;
  const gemmlab_problem integers = dense_problem(GEMMLAB_I32, 8, 8, 8, false, false);
  expect(gemmlab_plan_create(&plan, "cublas", &integers) == GEMMLAB_UNSUPPORTED && !plan, &best, &integers,
         "cuBLAS does not refuse i32");
  is_right_on_integers(&best, &on);
  checker_destroy(on.checks);
  gemmlab_plan_destroy(best.plan);
}

int main(void) {
  skip_without_gpu();
  a_refused_call_leaves_the_plan_usable();
  check_case spiky = case_in_layout(GEMMLAB_F32, 264, 200, 1000, 0);
  spiky.inputs = INPUTS_RARE_SPIKES;
  with_fixture(OWN_VARIANTS, spiky, gives_the_same_bits);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    with_fixture(OWN_VARIANTS, case_in_layout(type, 7, 72, 9000, 0), gives_the_same_bits);
    workspace_is_bounded(type);
    inputs_may_pass_two_to_the_31(type);
  }
  return conclusion();
}
