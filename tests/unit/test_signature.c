/* Reading a function's parameters as the parts of a product. */
#include "harness/base/features.h"
#include "harness/plugin/signature.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TYPE(name) GEMMLAB_TYPE_BIT(GEMMLAB_##name)

static void parameters_are_matched_by_kind(void **state) {
  (void)state;
  static const struct {
    const char *type, *reading;
    unsigned types;
  } cases[] = {
      {"void (int, int, int, float, float const*, float const*, float, float*)",
       "(int m, int n, int k, float alpha, float const* A, float const* B, float beta, float* C)",
       TYPE(F32) | TYPE(TF32)},
      {"void (CUstream_st*, __half*, __half*, __half*, unsigned long, long, int const&)",
       "(cudaStream_t stream, __half* A, __half* B, __half* C, unsigned long m, long n, int const& k)",
       TYPE(F16)},
      {"void (int, int, int, double*, int, double*, int, double*, int)",
       "(int m, int n, int k, double* A, int lda, double* B, int ldb, double* C, int ldc)", TYPE(F64)},
      {"void (int*, int, int const*, int, int const*, int, int, int, int)",
       "(int* C, int ldc, int const* A, int lda, int const* B, int ldb, int m, int n, int k)",
       TYPE(I32) | TYPE(I8)},
      {"void (int*, int*, int*, int, int, int, int, int, int)",
       "(int* A, int* B, int* C, int m, int n, int k, int lda, int ldb, int ldc)", TYPE(I32) | TYPE(I8)},
      {"void (int, int, int, void const*, void const*, void*, void*)",
       "(int m, int n, int k, void const* A, void const* B, void* C, void* stream)", EVERY_TYPE},
      {"void (int, int, int, signed char*, signed char*, int*)",
       "(int m, int n, int k, signed char* A, signed char* B, int* C)", TYPE(I8)},
      {"void (int, int, int, __nv_fp8_e4m3*, float*, __nv_fp8_e4m3*, float*, void*, void*)",
       "(int m, int n, int k, __nv_fp8_e4m3* A, float* scale_a, __nv_fp8_e4m3* B, float* scale_b, void* C, void* stream)",
       TYPE(E4M3)},
      {"void (void*, void*, float*, float const*, float const*, int, int, int)",
       "(void* A, void* B, float* C, float const* scale_a, float const* scale_b, int m, int n, int k)",
       EIGHT_BIT_TYPES},
      {"void (int, int, int, pack<int, (kind)2>*, unsigned short*, void*)",
       "(int m, int n, int k, pack<int, (kind)2>* A, unsigned short* B, void* C)", TYPE(F16) | TYPE(BF16)},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    signature read;
    assert_int_equal(signature_read(&read, cases[i].type), GEMMLAB_OK);
    char text[256];
    FILE *stream = fmemopen(text, sizeof text, "w");
    signature_print(stream, &read);
    fclose(stream);
    assert_string_equal(text, cases[i].reading);
    assert_int_equal(read.types, cases[i].types);
  }
}

static void a_c_of_float_beside_sixteen_bits_is_f32_output(void **state) {
  (void)state;
  signature read;
  assert_int_equal(signature_read(&read, "void (int, int, int, __half const*, __half const*, float*)"),
                   GEMMLAB_OK);
  assert_int_equal(read.types, TYPE(F16));
  assert_int_equal(read.c_types, TYPE(F32) | TYPE(TF32));
  assert_int_equal(signature_read(&read, "void (int, int, int, __half*, __half*, __half*)"), GEMMLAB_OK);
  assert_int_equal(read.c_types, TYPE(F16));
}

static void a_misfit_says_what_was_found_and_what_would_do(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"void ()", "0 integers, 0 pointers"},
      {"void (float*, float*, float*, int)", "(float*, float*, float*, int): 1 integers, 3 pointers"},
      {"void (int, int, int, float, float*, float*, float*)", "0 or 2 floating values"},
      {"void (int, int, int, float*, float*, float*, bool)", "1 of other kinds"},
      {"void (int, int, int, float**, float**, float**)", "3 of other kinds"},
      {"void (int, int, int, int, int, int, float, float, int*, int*, int*, CUstream_st*, int)",
       "It needs 3"},
      {"void (int, int, int, float*, double*, float*)", "must point to one type"},
      {"void (int, int, int, signed char*, signed char*, float*)", "from int8_t without, it is int"},
      {"void (int, int, int, __half*, __half*, __half*, float*, float*)", "must point to one type"},
      {"void (int, int, int, signed char*, signed char*, float*, float*, float*)", "two const float*"},
      {"void (int, int, int, __half const*, __half const*, double*)", "C may also be float"},
      {"void (int, int, int, float*, float*, __nv_bfloat16*)", "must point to one type"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    signature read;
    assert_int_not_equal(signature_read(&read, cases[i][0]), GEMMLAB_OK);
    if (!strstr(gemmlab_last_error(), cases[i][1]))
      fail_msg("no '%s' in: %s", cases[i][1], gemmlab_last_error());
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(parameters_are_matched_by_kind),
                                     cmocka_unit_test(a_c_of_float_beside_sixteen_bits_is_f32_output),
                                     cmocka_unit_test(a_misfit_says_what_was_found_and_what_would_do)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
