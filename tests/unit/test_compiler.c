/* Compiling a user's file for a card that nvcc does not know. */
#include "harness/plugin/compiler.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static void a_card_newer_than_nvcc_gets_ptx(void **state) {
  (void)state;
  compilation compiled;
  assert_int_equal(
      compile_kernel_file(&(plugin_request){.path = "tests/fixtures/0.1.0/plain_kernel.cu", .arch = 990},
                          &compiled),
      EXIT_FINE);
  assert_int_equal(close(compiled.library), 0);
  free(compiled.kernels);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_card_newer_than_nvcc_gets_ptx)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
