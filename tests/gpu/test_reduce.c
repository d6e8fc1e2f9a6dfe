/* Every reduction on the card. With an argument it runs one part, for test_reduce_sanitizer.sh. */
#include "harness/check/reduce_check.h"
#include "harness/measure/machine.h"
#include "tests/support/reduce_trials.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { SKIPPED = 77 };

static int failures;

static void expect(bool holds, const char *name, const char *what) {
  if (!holds)
    printf("FAILED %s: %s\n", name, what);
  failures += !holds;
}

static void check_every_strategy(int operation, int64_t n) {
  const reduce_problem problem = operation_at(operation, n);
  result room = {0};
  if (!fits_on_device((double)n * (double)gemmlab_type_size(problem.type), &room)) {
    printf("skipped %" PRId64 " elements: %s\n", n, room.note);
    return;
  }
  reduce_checker *checker = reduce_checker_create(&problem, 1);
  const reduce_strategy *strategy;
  for (size_t i = 0; (strategy = reduce_strategy_at(i)); i++)
    if (!(strategy->flags & GEMMLAB_ON_HOST)) {
      const result outcome = check_reduction_with(checker, strategy);
      expect(outcome.status == ROW_OK, strategy->name, outcome.note);
    }
  reduce_checker_destroy(checker);
}

static void check_lengths(const int64_t lengths[]) {
  for (; *lengths; lengths++)
    for (int operation = 0; operation < OPERATION_COUNT; operation++)
      check_every_strategy(operation, *lengths);
}

static bool is_failed(const reduce_strategy *strategy, int64_t n) {
  return result_is_fault((result[]){check_reduction(strategy, operation_at(0, n))});
}

int main(int argc, char **argv) {
  gemmlab_card card;
  if (gemmlab_current_card(&card) != GEMMLAB_OK) {
    printf("skipped: %s\n", gemmlab_last_error());
    return SKIPPED;
  }
  if (argc > 1 && strcmp(argv[1], "unrolled_last_warp") == 0) {
    check_reduction(&unrolled_last_warp, operation_at(0, 16));
    return 0;
  }
  check_lengths((const int64_t[]){3, 20001, 0});
  if (argc > 1)
    return failures > 0;

  check_lengths((const int64_t[]){1, 32, 33, 4099, 8197, 1000003, 30000001, (INT64_C(1) << 31) + 5, 0});
  check_every_strategy(0, (INT64_C(1) << 32) + 3);
  for (size_t i = 0; reduce_strategy_at(i); i++) {
    const char *wrong = wrong_known_answer(reduce_strategy_at(i));
    expect(!wrong, reduce_strategy_at(i)->name, wrong);
  }
  expect(is_failed(&barrier_across_blocks, 1 << 24), "barrier_across_blocks", "passed the checks");
  expect(is_failed(&overwrites_its_input, 200), "overwrites_its_input", "passed the checks");
  return failures > 0;
}
