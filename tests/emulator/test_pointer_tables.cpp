// pointer_naive keeps its tables of row pointers between calls, and graphs must not make them stale.
#include "tests/emulator/runtime.h"

#include "tests/emulator/cmocka_cpp.h"

namespace {

using Graph = std::vector<std::function<void()>>;

struct Scalars {
  float a, b, c = 0;

  gemmlab_operands operands() { return {.a = &a, .b = &b, .c = &c}; }
};

void run(gemmlab_plan *plan, Scalars &scalars) {
  const gemmlab_operands operands = scalars.operands();
  assert_int_equal(gemmlab_plan_run(plan, &operands, nullptr), GEMMLAB_OK);
}

Graph capture(gemmlab_plan *plan, Scalars &scalars) {
  Graph graph;
  emulator::capture = &graph;
  run(plan, scalars);
  emulator::capture = nullptr;
  return graph;
}

void expect_product_by_run(gemmlab_plan *plan, Scalars &scalars) {
  scalars.c = 0;
  run(plan, scalars);
  assert_true(scalars.c == scalars.a * scalars.b);
}

void expect_product_by_replay(const Graph &graph, Scalars &scalars) {
  scalars.c = 0;
  for (const auto &kernel : graph)
    kernel();
  assert_true(scalars.c == scalars.a * scalars.b);
}

void a_repeated_call_fills_no_table(void **state) {
  auto *plan = static_cast<gemmlab_plan *>(*state);
  Scalars first = {2, 3}, second = {5, 7};
  expect_product_by_run(plan, first);
  expect_product_by_run(plan, second);
  const Graph graph = capture(plan, second);
  assert_int_equal(graph.size(), 1);
  expect_product_by_replay(graph, second);
}

void a_captured_first_call_may_run_late(void **state) {
  auto *plan = static_cast<gemmlab_plan *>(*state);
  Scalars scalars = {2, 3};
  const Graph graph = capture(plan, scalars);
  expect_product_by_run(plan, scalars);
  expect_product_by_replay(graph, scalars);
}

void graphs_and_calls_on_other_addresses_interleave(void **state) {
  auto *plan = static_cast<gemmlab_plan *>(*state);
  Scalars first = {2, 3}, second = {5, 7}, third = {11, 13};
  expect_product_by_run(plan, first);
  const Graph of_first = capture(plan, first), of_second = capture(plan, second);
  for (int round = 0; round < 2; round++) {
    expect_product_by_run(plan, third);
    expect_product_by_replay(of_first, first);
    expect_product_by_replay(of_second, second);
  }
}

int create_plan(void **state) {
  const gemmlab_problem problem = {.m = 1, .n = 1, .k = 1, .lda = 1, .ldb = 1, .ldc = 1, .alpha = 1};
  return gemmlab_plan_create(reinterpret_cast<gemmlab_plan **>(state), "pointer_naive", &problem);
}

int destroy_plan(void **state) {
  gemmlab_plan_destroy(static_cast<gemmlab_plan *>(*state));
  return 0;
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(a_repeated_call_fills_no_table, create_plan, destroy_plan),
      cmocka_unit_test_setup_teardown(a_captured_first_call_may_run_late, create_plan, destroy_plan),
      cmocka_unit_test_setup_teardown(graphs_and_calls_on_other_addresses_interleave, create_plan,
                                      destroy_plan),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
