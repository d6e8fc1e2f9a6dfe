/* Shapes files with batches, groups and epilogues, and in other tools' spellings. */
#include "harness/workload/shapes_csv.h"
#include "tests/sanitized/shapes_test.h"

static const reading_options column_major = {.column_major = true};

#define FEATURES "name,type,m,n,k,trans,batch,groups,out_type,epilogue,scaling,calls\n"
static const char with_features_file[] = FEATURES "\"#a, b\",bf16,1,2,3,NT,12,,f32,bias+gelu,,4\n"
                                                  ",f16,1,2,3,NN,1,8,f16,SILU,,1\n"
                                                  ",,1,2,3,TN,,,,,,1\n"
                                                  ",,1,2,3,TN,1,none,,none,none,2\n";

static const char cutlass_file[] = "Problem,Operation,m,n,k,A,B,C,D,batch_count,Runtime\n"
                                   "1,x,8,4,2,f16:row,f16:column,void:row,f32:row,1,0.1\n"
                                   "2,x,8,4,2,f32:column,f32:row,f32:row,f32:row,3,0.1\n"
                                   "3,x,8,4,2,bf16:row,bf16:column,bf16:column,bf16:column,1,0.1\n";

#define HIPBLASLT_HEADER                                                                                     \
  "transA,transB,grouped_gemm,batch_count,m,n,k,a_type,b_type,c_type,d_type,compute_type,activation_type,bias_vector,us\n"
static const char hipblaslt_file[] =
    "hipBLASLt version: 1\nIs supported 1 / Total solutions: 1\n"
    "[0]:" HIPBLASLT_HEADER "    T,N,0,2,8,4,2,f16_r,f16_r,f32_r,f32_r,f32_r,relu,1,5.1\n"
    "    --Solution index: 7\nwith 1 GB memory, max. SCLK 2 MHz, max. MCLK 3 MHz\n"
    "[1]:" HIPBLASLT_HEADER "    N,N,0,1,8,4,2,f32_r,f32_r,f32_r,f32_r,xf32_r,none,0,5.1\n";

static void features_are_read_and_written(void **state) {
  (void)state;
  static const char wanted[] =
      "1x2x3:NT/bf16[batch 12, f32 out, bias+gelu]*4(#a, b) 1x2x3/f16[8 groups, silu] 1x2x3:TN*3";
  assert_string_equal(outcome_of_file(with_features_file), wanted);
  assert_holds(last_complaint(), "'batch' is honoured");
  shape_list list = {0};
  assert_true(shapes_add_file(&list, scratch_path("s.csv"), &(reading_options){0}));
  assert_true(write_shapes_csv(scratch_path("written.csv"), &list));
  shapes_free(&list);
  assert_string_equal(outcome_of_file(scratch_text("written.csv")), wanted);
}

static void eight_bit_rows_keep_their_scaling(void **state) {
  (void)state;
  assert_string_equal(
      outcome_of_file("m,n,k,type,scaling,out_type\n1,2,3,fp8,,\n1,2,3,torch.float8_e4m3fn,Per-Tensor,bf16\n"
                      "1,2,3,E4M3,blockwise,\n1,2,3,int8,none,int32\n1,2,3,i8,row,half\n"),
      "1x2x3/e4m3*2 1x2x3/e4m3[block scales] 1x2x3/i8 1x2x3/i8[row scales, f16 out]");
  assert_holds(outcome_of_file("m,n,k,scaling\n1,2,3,rows\n"), "expected tensor, row, block or none");
}

static void a_problem_has_its_shapes_features_and_dense_strides(void **state) {
  (void)state;
  const shape batched = {
      .m = 2, .n = 3, .k = 5, .trans_a = true, .features = {.batch = 7, .out_type = GEMMLAB_OUT_F32}};
  const gemmlab_problem problem = shape_problem(&batched, GEMMLAB_F16);
  assert_true(problem.stride_a == 10 && problem.stride_b == 15 && problem.stride_c == 6);
  assert_string_equal(features_options(features_of(&problem)).text, " --batched 7 --out-type f32");
  const gemmlab_problem grouped = shape_problem(
      &(shape){.m = 2, .n = 3, .k = 5, .features = {.groups = 4, .out_type = GEMMLAB_OUT_F32}}, GEMMLAB_F32);
  assert_true(grouped.stride_a == 0 && grouped.stride_b == 15 && grouped.out_type == GEMMLAB_OUT_DEFAULT);
}

static void bad_features_are_named(void **state) {
  (void)state;
  const char *const cases[][2] = {{"m,n,k,batch\n1,2,3,0\n", "s.csv:2: batch is '0'"},
                                  {"m,n,k,batch,groups\n1,2,3,2,2\n", "a batch or groups, not both"},
                                  {"m,n,k,epilogue\n1,2,3,relu+gelu\n", "epilogue is 'relu+gelu'"},
                                  {"m,n,k,out_type\n1,2,3,wide\n", "out_type is 'wide'"},
                                  {"m,n,k,type,scaling\n1,2,3,f16,row\n", "only 8-bit inputs have scales"},
                                  {"m,n,k,A\n1,2,3,f16:row\n1,2,3,f16:nhwc\n", "s.csv:3: A is 'f16:nhwc'"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_holds(outcome_of_file(cases[i][0]), cases[i][1]);
}

static void other_spellings_read_as_the_own(void **state) {
  (void)state;
  const char *const files[] = {"m,n,k,a_t,b_t,batch_count,precision\n1,2,3,1,0,4,half\n",
                               "B,M,N,K,ta,tb,dtype\n4, 1, 2, 3, T, N, fp16\n",
                               "transposeA;transposeB;m;n;k;batch;type\ntrue;false;1;2;3;4;f16\n",
                               "[0]transA,transB,batch_count,m,n,k,d_type\nT,N,4,1,2,3,fp16_r\n"};
  for (size_t i = 0; i < COUNT_OF(files); i++)
    assert_string_equal(outcome_of_file(files[i]), "1x2x3:TN/f16[batch 4]");
}

static void blas_order_is_suggested_and_never_assumed(void **state) {
  (void)state;
  static const char file[] = "m,n,k,a_t,b_t\n1,2,3,1,0\n";
  assert_string_equal(outcome_of_file(file), "1x2x3:TN");
  assert_holds(last_complaint(), "add --column-major");
  assert_string_equal(outcome_with(file, column_major), "2x1x3:NT");
  assert_string_equal(last_complaint(), "none");
}

static void cutlass_gives_each_operands_order(void **state) {
  (void)state;
  static const char wanted[] = "8x4x2:NT/f16[f32 out] 8x4x2:TN/f32[batch 3] 4x8x2:NT/bf16";
  assert_string_equal(outcome_of_file(cutlass_file), wanted);
  assert_string_equal(outcome_with(cutlass_file, column_major), wanted);
}

static void hipblaslts_rows_are_found_in_its_output(void **state) {
  (void)state;
  assert_string_equal(outcome_with(hipblaslt_file, column_major),
                      "4x8x2:NT/f16[batch 2, f32 out, bias+relu] 4x8x2/tf32");
}

static void nothing_is_dropped_in_silence(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file("m,n,k,B,,layer\n1,1,1,left,x,7\n"), "1");
  assert_holds(last_complaint(), "ignored the columns B, number 5, layer");
  assert_string_equal(outcome_of_file("name,m,n,k\n#heads,2,2,2\n# only, some, words\na,1,1,1\n"), "1(a)");
  assert_holds(last_complaint(), "s.csv:2: '#heads,2,2,2' is left out as a comment (1 in all");
  assert_string_equal(outcome_of_file("m,n,k\n#DIV/0!,2,2\n1,1,1\n"), "1");
  assert_holds(last_complaint(), "left out as a comment");
  static const char lacking[] = "type,m,n,k,calls\nf32,1,1,1,1\ncomplex64,2,3,4,5\nCUDA_C_64F,5,6,7,1\n";
  assert_string_equal(outcome_of_file(lacking), "1/f32");
  assert_holds(last_complaint(),
               "left out 6 calls that gemmlab cannot run, with complex inputs: 2x3x4:NN, 5x6x7:NN");
  assert_string_equal(outcome_with(lacking, (reading_options){.ignore_types = true}), "1 2x3x4*5 5x6x7");
  assert_string_equal(outcome_of_file("type,out_type,m,n,k\nf32,f16,1,1,1\n"), "");
  assert_holds(last_complaint(), "with f32 inputs and f16 output");
}

static void mutated_files_give_valid_shapes_or_a_complaint(void **state) {
  (void)state;
  assert_survives_mutation(with_features_file, (reading_options){0});
  assert_survives_mutation(cutlass_file, (reading_options){0});
  assert_survives_mutation(hipblaslt_file, column_major);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(features_are_read_and_written),
      cmocka_unit_test(a_problem_has_its_shapes_features_and_dense_strides),
      cmocka_unit_test(eight_bit_rows_keep_their_scaling),
      cmocka_unit_test(bad_features_are_named),
      cmocka_unit_test(other_spellings_read_as_the_own),
      cmocka_unit_test(blas_order_is_suggested_and_never_assumed),
      cmocka_unit_test(cutlass_gives_each_operands_order),
      cmocka_unit_test(hipblaslts_rows_are_found_in_its_output),
      cmocka_unit_test(nothing_is_dropped_in_silence),
      cmocka_unit_test(mutated_files_give_valid_shapes_or_a_complaint),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
