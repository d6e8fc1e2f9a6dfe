/* What results say about the card and the baseline that they were taken with. */
#include "harness/measure/provenance.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdlib.h>
#include <string.h>

static void f32_rows_say_where_cublas_could_emulate(void **state) {
  (void)state;
  unsetenv("CUBLAS_EMULATE_SINGLE_PRECISION");
  assert_non_null(strstr(emulation_remark(100, GEMMLAB_F32), "was not tried"));
  assert_non_null(strstr(emulation_remark(103, GEMMLAB_F32), "was not tried"));
  assert_null(emulation_remark(100, GEMMLAB_BF16));
  assert_null(emulation_remark(90, GEMMLAB_F32));
  setenv("CUBLAS_EMULATE_SINGLE_PRECISION", "1", 1);
  assert_non_null(strstr(emulation_remark(100, GEMMLAB_F32), "was allowed"));
}

static void only_a_clock_throttled_far_down_is_a_disturbance(void **state) {
  (void)state;
  assert_true(timing_is_disturbed(&(timing){.throttled_samples = 1, .clock_mhz = 345, .rated_mhz = 1980}));
  assert_false(timing_is_disturbed(&(timing){.throttled_samples = 9, .clock_mhz = 1400, .rated_mhz = 1980}));
  assert_false(timing_is_disturbed(&(timing){.clock_mhz = 345, .rated_mhz = 1980}));
  assert_false(timing_is_disturbed(&(timing){.throttled_samples = 1, .rated_mhz = 1980}));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(f32_rows_say_where_cublas_could_emulate),
      cmocka_unit_test(only_a_clock_throttled_far_down_is_a_disturbance),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
