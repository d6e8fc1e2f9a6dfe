/* cuBLASLt's logs and TunableOp's files. */
#include "tests/sanitized/shapes_test.h"

#include <zlib.h>

#define ENTRY(level, function) "[2025-01-02 03:04:05][cublasLt][77][" level "][" function "] "
#define MATRICES(a, b, d)                                                                                    \
  "A=0X1 Adesc=[type=" a "] B=0X2 Bdesc=[type=" b "] C=0X3 Cdesc=[type=" d "] D=0X3 Ddesc=[type=" d "] "
#define PRODUCT(a, b, d, operation)                                                                          \
  ENTRY("Trace", "cublasLtSSSMatmul")                                                                        \
  MATRICES(a, b, d) "computeDesc=[computeType=COMPUTE_" operation "] algo=[algoId=1] beta=0 stream=0X0\n"
/* BLAS's m, n and k are 8, 4 and 2. */
#define NN(in, out, operation)                                                                               \
  PRODUCT(in " rows=8 cols=2 ld=8", in " rows=2 cols=4 ld=2", out " rows=8 cols=4 ld=8", operation)
#define PLAIN NN("R_32F", "R_32F", "32F")

static void a_log_gives_the_row_major_products(void **state) {
  (void)state;
  const char *const cases[][2] = {
      {PLAIN PLAIN, "4x8x2/f32*2"},
      {NN("R_32F", "R_32F", "32F_FAST_TF32"), "4x8x2/tf32"},
      {NN("R_8I", "R_32I", "32I") NN("R_8I", "R_32F", "32F"), "4x8x2/i8 4x8x2/i8[tensor scales, f32 out]"},
      {NN("R_8F_E4M3", "R_16BF", "32F aScalePointer=0x1"), "4x8x2/e4m3"},
      {NN("R_8F_E4M3", "R_16F", "32F aScaleMode=OUTER_VEC_32F bScaleMode=OUTER_VEC_32F"),
       "4x8x2/e4m3[row scales, f16 out]"},
      {NN("R_8F_E4M3", "R_16BF", "32F aScaleMode=BLK128x128_32F bScaleMode=VEC128_32F"),
       "4x8x2/e4m3[block scales]"},
      {NN("R_16BF", "R_32F", "32F epilogue=EPILOGUE_GELU_BIAS"), "4x8x2/bf16[f32 out, bias+gelu]"},
      {PRODUCT("R_64F rows=2 cols=8", "R_64F rows=2 cols=4", "R_64F rows=8 cols=4 batchCount=3",
               "64F transa=OP_T"),
       "4x8x2:NT/f64[batch 3]"},
      {PRODUCT("R_16F rows=8 cols=2", "R_16F rows=4 cols=2", "R_16F rows=8 cols=4", "16F transb=OP_C"),
       "4x8x2:TN/f16"},
      {PRODUCT("R_16F rows=8 cols=2 order=ORDER_ROW", "R_16F rows=4 cols=2 order=ORDER_ROW",
               "R_16F rows=8 cols=4 order=ORDER_ROW", "32F transb=OP_T"),
       "8x4x2:NT/f16"},
      {PRODUCT("R_16F rows=8 cols=2 order=ORDER_ROW", "R_16F rows=2 cols=4", "R_16F rows=8 cols=4", "32F"),
       "4x8x2:NT/f16"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    assert_string_equal(outcome_of_file(cases[i][0]), cases[i][1]);
    assert_string_equal(last_complaint(), "none");
  }
}

static const char mixed_log[] = "{\"loss\": 2.5}\nm n k\n" ENTRY("Api", "cublasLtMatmulAlgoGetHeuristic")
    MATRICES("R_32F rows=1 cols=1", "R_32F rows=1 cols=1", "R_32F rows=1 cols=1") "computeDesc=[computeType=COMPUTE_32F]\n" ENTRY(
        "Api",
        "cublasLtMatmul") "A=0X1 Adesc=0X5 B=0X2 Bdesc=0X6 stream=0X0\n" ENTRY("Trace",
                                                                               "cublasLtMatrixTransform") "A=0X1 Adesc=[type=R_32F rows=1 cols=1 ld=1] stream=0X0\n"
                                                                                                          "[rank 1] 40%\r" PLAIN
                                                                                                          "done\n";

static void other_lines_and_levels_add_nothing(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file(mixed_log), "4x8x2/f32");
  assert_string_equal(last_complaint(), "none");
}

static void a_log_cut_anywhere_gives_its_whole_lines(void **state) {
  (void)state;
  char text[] = PLAIN NN("R_16F", "R_16F", "32F epilogue=EPILOGUE_BIAS");
  for (size_t length = (size_t)(strrchr(text, '=') - text); length >= strlen(PLAIN); length--) {
    text[length] = '\0';
    assert_string_equal(outcome_of_file(text), "4x8x2/f32");
  }
  assert_string_equal(outcome_of_file(ENTRY("Trace", "cublasLtMatmul") "A=0X1 Adesc=[ty" PLAIN), "4x8x2/f32");
  assert_holds(last_complaint(), "left out 1 call whose line is cut off");
}

static void what_cannot_be_run_is_named(void **state) {
  (void)state;
  const char *const cases[][2] = {
      {NN("C_32F", "C_32F", "32F"), "left out 1 call that gemmlab cannot run, with complex inputs: 4x8x2:NN"},
      {NN("R_8F_E5M2", "R_16BF", "32F"), "with e5m2 inputs and bf16 output"},
      {NN("R_8I", "R_8I", "32I"), "with i8 inputs and i8 output"},
      {NN("R_8F_E4M3", "R_16BF", "32F aScaleMode=VEC128_32F bScaleMode=VEC128_32F"),
       "another layout of scales"},
      {NN("R_32F", "R_32F", "32F fillMode=FILL_MODE_UPPER"), "one triangle"},
      {NN("R_16F", "R_16F", "32F epilogue=EPILOGUE_DGELU_BGRAD"), "kept 1 call without the epilogue"},
      {PRODUCT("R_16F rows=8 cols=2", "R_16F rows=3 cols=4", "R_16F rows=8 cols=4", "32F"),
       "cut off or damaged"},
      {ENTRY("Error", "cublasLtMatmul") "no\n", "CUBLASLT_LOG_LEVEL=2"},
      {"I! cuBLAS (v12.4) function cublasStatus_t cublasCreate_v2(cublasContext**) called:\n",
       "is cuBLAS's API log, which gemmlab does not read; 'gemmlab record"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    outcome_of_file(cases[i][0]);
    assert_holds(last_complaint(), cases[i][1]);
  }
}

static void a_long_compressed_log_may_start_late(void **state) {
  (void)state;
  gzFile file = gzopen(scratch_path("long.gz"), "w1");
  for (int i = 0; i < 3 << 20; i++)
    gzputc(file, i % 1000 ? 'x' : '\0');
  for (int i = 0; i < 20000; i++)
    gzputs(file, "\n" PLAIN);
  gzclose(file);
  shape_list list = {0};
  assert_string_equal(
      outcome_of(shapes_add_file(&list, scratch_path("long.gz"), &(reading_options){0}), &list),
      "4x8x2/f32*20000");
}

static const char tunableop_file[] =
    "Validator,PT_VERSION,2.5.0\n"
    "GemmTunableOp_float_TN,tn_8_4_2_ld_2_2_8,Default,0.01\n"
    "GemmTunableOp_tf32_NT,nt_8_4_2,Default,0.01\n"
    "\"GemmAndBiasTunableOp_Half_NN\";\"nn_8_4_2_ld_8_2_8\"\r\n"
    "GemmStridedBatchedTunableOp_BFloat16_TT,tt_8_4_2_B_12_ld_2_4_8\n"
    "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_8_4_2_ld_2_2_8_rw_0_bias_BFloat16\n"
    "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_Half_TN,tn_8_4_2_ld_2_2_8_rw_1_bias_None\n"
    "ScaledGemmTunableOp_Float8_e4m3fnuz_NN,nn_8_4_2_ld_2_2_8_rw_0_bias_None\n";

static void tunableop_gives_the_row_major_products(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file(tunableop_file),
                      "4x8x2:NT/f32 4x8x2:TN/tf32 4x8x2/f16[bias] 4x8x2:TT/bf16[batch 12] "
                      "4x8x2:NT/e4m3[bias] 4x8x2:NT/e4m3[row scales, f16 out]");
  assert_holds(last_complaint(), "with e4m3fnuz inputs: 4x8x2:NN");
  assert_string_equal(outcome_of_file("GemmTunableOp_double_NN,nn_8_4_2\nGemmTunableOp_double_NN,nn_8_4_10"),
                      "4x8x2/f64");
  assert_holds(last_complaint(), "cut off");
}

static void mutated_logs_give_valid_shapes_or_a_complaint(void **state) {
  (void)state;
  assert_survives_mutation(mixed_log, (reading_options){0});
  assert_survives_mutation("GemmStridedBatchedTunableOp_Half_TN,tn_8_4_2_B_12_ld_2_2_8,Default,0.1\n",
                           (reading_options){0});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_log_gives_the_row_major_products),
      cmocka_unit_test(other_lines_and_levels_add_nothing),
      cmocka_unit_test(a_log_cut_anywhere_gives_its_whole_lines),
      cmocka_unit_test(what_cannot_be_run_is_named),
      cmocka_unit_test(a_long_compressed_log_may_start_late),
      cmocka_unit_test(tunableop_gives_the_row_major_products),
      cmocka_unit_test(mutated_logs_give_valid_shapes_or_a_complaint),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
