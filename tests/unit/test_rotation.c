/* How many copies of the operands the rotating mode makes, and how a sample goes through them. */
#include "baseline/rotation.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define MB 1e6
#define L2_BYTES ((size_t)(50 * MB))

static gemmlab_rotation rotation_of(int copies, double bytes, double call_us, int least_calls) {
  return gemmlab_rotation_of(&(gemmlab_copied_call){.copies = copies, .copy_bytes = bytes}, L2_BYTES, call_us,
                             least_calls);
}

static void copies_are_the_fewest_that_evict_each_other(void **state) {
  (void)state;
  assert_int_equal(gemmlab_copies_wanted(2 * MB, L2_BYTES), 101);
  assert_int_equal(gemmlab_copies_wanted(33 * MB, L2_BYTES), 8);
  assert_int_equal(gemmlab_copies_wanted(2000 * MB, L2_BYTES), 2);
  assert_int_equal(gemmlab_copies_wanted(12, L2_BYTES), GEMMLAB_MOST_COPIES);
}

static void a_sample_is_whole_laps(void **state) {
  (void)state;
  const gemmlab_rotation rotation = rotation_of(8, 33 * MB, 12, 42);
  assert_true(rotation.calls == 48 && rotation.copies == 8 && !rotation.needs_flush);
}

static void no_call_finds_its_operands_in_l2(void **state) {
  (void)state;
  for (int64_t bytes = 12; bytes < 1e10; bytes *= 3)
    for (int room = 1; room <= GEMMLAB_MOST_COPIES; room *= 2)
      for (int call_us = 1; call_us < 1e6; call_us *= 10) {
        const int wanted = gemmlab_copies_wanted((double)bytes, L2_BYTES),
                  made = wanted < room ? wanted : room;
        const gemmlab_rotation rotation = rotation_of(made, (double)bytes, call_us, 1 + 250 / call_us);
        assert_in_range(rotation.copies, made > 1 ? 2 : 1, made);
        if (rotation.needs_flush)
          assert_int_equal(rotation.calls, rotation.copies);
        else
          assert_true(rotation.calls % rotation.copies == 0 && (rotation.copies - 1) * bytes >= 200 * MB);
      }
}

static void a_slow_kernel_uses_few_copies(void **state) {
  (void)state;
  const gemmlab_rotation rotation = rotation_of(101, 2 * MB, 50000, 1);
  assert_true(rotation.calls == 2 && rotation.needs_flush);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(copies_are_the_fewest_that_evict_each_other),
      cmocka_unit_test(a_sample_is_whole_laps),
      cmocka_unit_test(no_call_finds_its_operands_in_l2),
      cmocka_unit_test(a_slow_kernel_uses_few_copies),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
