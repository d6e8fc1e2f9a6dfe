// The kernels for tiny, skinny and shallow products, on what the common table of problems leaves out: a K
// deep enough for each variant, rows that end in part of a vector, and the fused epilogues. Buffers end with
// their last element, so that the sanitizer sees a read past it, and whole numbers make the answers exact.
#include "core/best.h"
#include "output/epilogue.h"
#include "tests/emulator/emulator.h"

#include <cmath>
#include <random>
#include <vector>

#include "tests/emulator/cmocka_cpp.h"

namespace {

struct Shape {
  int64_t m, n, k;
};

struct Family {
  const char *name;
  std::vector<Shape> shapes;
};

const Family FAMILIES[] = {
    {"small", {{5, 37, 15}, {19, 3, 128}, {1, 9, 1000}}},
    {"sliced_k", {{5, 7, 1280}, {7, 3, 6700}, {67, 6, 64}, {6, 9, 131}}},
    {"matvec", {{1, 5, 1100}, {1, 1, 9000}, {3, 2, 26000}, {1, 261, 70}}},
    {"short_k",
     {{1, 1031, 1},
      {300, 1, 3},
      {21, 131, 7},
      {3, 5, 16},
      {40, 9, 11},
      {9, 40, 32},
      {70, 67, 17},
      {261, 2, 64}}},
    {"whole_k", {{1, 1, 1}, {45, 131, 7}, {300, 68, 36}, {2300, 5, 5}, {4400, 4, 2}, {20, 260, 96}}},
};

enum class Ending { PLAIN, UPDATE, FORWARD, BACKWARD };

// Rows are aligned for vectors and padded with NaN, except for the last.
class Matrix {
public:
  Matrix(int64_t rows, int64_t columns, bool transposed, std::mt19937 &random) : transposed(transposed) {
    const int64_t run = transposed ? rows : columns;
    ld = (run + 3) / 4 * 4;
    values.assign(((transposed ? columns : rows) - 1) * ld + run, NAN);
    for (int64_t row = 0; row < rows; row++)
      for (int64_t column = 0; column < columns; column++)
        at(row, column) = static_cast<float>(random() % 7) - 3;
  }

  float &at(int64_t row, int64_t column) {
    return values[transposed ? column * ld + row : row * ld + column];
  }

  std::vector<float> values;
  int64_t ld;

private:
  bool transposed;
};

float ended(Ending ending, float product, float old, float bias, float activated) {
  switch (ending) {
  case Ending::UPDATE:
    return old - 2 * product;
  case Ending::FORWARD:
    return std::fmax(product + bias, 0.0F);
  case Ending::BACKWARD:
    return activated > 0 ? product : 0;
  default:
    return product;
  }
}

// False if the variant does not take the problem.
bool is_exact(const gemmlab_strategy *strategy, int variant, Shape shape, int transposes, Ending ending) {
  const auto [m, n, k] = shape;
  const bool trans_a = transposes / 2 == 1, trans_b = transposes % 2 == 1, update = ending == Ending::UPDATE;
  std::mt19937 random(variant);
  Matrix a(m, k, trans_a, random), b(k, n, trans_b, random), c(m, n, false, random), expected = c;
  Matrix bias(1, n, false, random), activated(m, n, false, random);
  const gemmlab_problem problem = {.type = GEMMLAB_F32,
                                   .m = m,
                                   .n = n,
                                   .k = k,
                                   .trans_a = trans_a,
                                   .trans_b = trans_b,
                                   .lda = a.ld,
                                   .ldb = b.ld,
                                   .ldc = c.ld,
                                   .alpha = update ? -2.0 : 1.0,
                                   .beta = update ? 1.0 : 0.0};
  gemmlab_plan *plan = nullptr;
  const gemmlab_status status = gemmlab_plan_create_with(&plan, strategy, variant, &problem);
  if (status == GEMMLAB_UNSUPPORTED)
    return false;
  assert_int_equal(status, GEMMLAB_OK);

  const gemmlab_operands operands = {.a = a.values.data(), .b = b.values.data(), .c = c.values.data()};
  const gemmlab_epilogue forward = {.bias = bias.values.data(), .activation = GEMMLAB_RELU};
  const gemmlab_epilogue backward = {
      .activation = GEMMLAB_RELU, .activated = activated.values.data(), .ld_activated = activated.ld};
  const gemmlab_epilogue *epilogues[] = {nullptr, nullptr, &forward, &backward};
  assert_int_equal(gemmlab_plan_run_fused(plan, &operands, epilogues[static_cast<int>(ending)], nullptr),
                   GEMMLAB_OK);
  gemmlab_plan_destroy(plan);

  for (int64_t row = 0; row < m; row++)
    for (int64_t column = 0; column < n; column++) {
      float product = 0;
      for (int64_t i = 0; i < k; i++)
        product += a.at(row, i) * b.at(i, column);
      float &value = expected.at(row, column);
      value = ended(ending, product, value, bias.at(0, column), activated.at(row, column));
    }
  for (size_t i = 0; i < c.values.size(); i++)
    if (std::isnan(expected.values[i]) ? !std::isnan(c.values[i]) : c.values[i] != expected.values[i])
      fail_msg("%s:%d, %ldx%ldx%ld, transposes %d, ending %d: C[%zu] is %g, not %g", strategy->name, variant,
               m, n, k, transposes, static_cast<int>(ending), i, c.values[i], expected.values[i]);
  return true;
}

void every_variant_is_exact(void **state) {
  constexpr int TRANSPOSES = 4, ENDINGS = 4;
  const auto *family = static_cast<const Family *>(*state);
  const gemmlab_strategy *strategy = gemmlab_strategy_find(family->name);
  assert_non_null(strategy);
  for (int variant = 0; variant < gemmlab_variant_count(strategy); variant++) {
    int passed = 0, turn = variant;
    for (const Shape &shape : family->shapes) {
      for (int transposes = 0; transposes < TRANSPOSES; transposes++)
        passed += is_exact(strategy, variant, shape, transposes,
                           static_cast<Ending>((turn + transposes) % ENDINGS));
      turn++;
    }
    if (passed == 0)
      fail_msg("no shape here reaches %s:%d", family->name, variant);
  }
}

} // namespace

int main() {
  std::vector<CMUnitTest> tests;
  for (const Family &family : FAMILIES)
    tests.push_back({.name = family.name,
                     .test_func = every_variant_is_exact,
                     .initial_state = const_cast<Family *>(&family)});
  return _cmocka_run_group_tests("small shapes", tests.data(), tests.size(), nullptr, nullptr);
}
