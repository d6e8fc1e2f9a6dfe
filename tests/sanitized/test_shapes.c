/* Sizes on the command line, and shapes files as people save them. */
#include "tests/sanitized/shapes_test.h"

#include <glob.h>

static const char *from_sizes(const char *text) {
  shape_list list = {0};
  return outcome_of(shapes_add_sizes(&list, text), &list);
}

static void sizes_and_ranges_are_read(void **state) {
  (void)state;
  const char *const cases[][2] = {{"16, 500,64X32x128,", "16 500 64x32x128"},
                                  {"64..600", "64 128 256 512"},
                                  {"100..300+100,10..1000*10", "100*2 200 300 10 1000"},
                                  {"1..2x2^10x8:nt", "1x1024x8:NT 2x1024x8:NT"},
                                  {"8:TN,8,8x8x8", "8x8x8:TN 8*2"}};
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_string_equal(from_sizes(cases[i][0]), cases[i][1]);
}

static void bad_sizes_are_named(void **state) {
  (void)state;
  const char *const sizes[] = {"0",
                               "-1",
                               "12x",
                               "abc",
                               "18446744073709551616",
                               "2^64",
                               "4x4",
                               "1x2x3x4",
                               "8:XY",
                               "64..8",
                               "1..8+0",
                               "1..8*1",
                               "1,024",
                               "1.5",
                               "1..2^40+1",
                               "1..1000+1x1..1000+1x1..1000+1",
                               ","};
  for (size_t i = 0; i < COUNT_OF(sizes); i++) {
    complain("none");
    from_sizes(sizes[i]);
    assert_holds(last_complaint(), sizes[i]);
  }
}

static void a_range_may_end_at_the_largest_integer(void **state) {
  (void)state;
  integer_list list = {0};
  assert_true(parse_integers("--n", "2^61..9223372036854775807", INT64_MAX, &list));
  assert_int_equal(list.count, 2);
  assert_int_equal(list.items[1], (int64_t)1 << 62);
  free(list.items);
}

static void files_as_people_save_them_read_as_the_clean_one(void **state) {
  (void)state;
  const char *const files[] = {
      "m,n,k,transB\n1024,2,3,T\n4,5,6,N\n",
      "\ufeffM,N,K,TRANSB\r\n1024,2,3,t\r\n4,5,6,n",
      "m;n;k;trans_b;;\r1024,0;2;3;TRUE;;\r;;;;;\r4;5;6;FALSE;;\r",
      "Shapes by m n k\n\"of our\tmodel\n\nm\tn\tk\tTrans B\n1 024\t2\t3\t1\n\n4\t5\t6\t\n",
      "sep=,\n\"note\",\"k\",\"transB\",\"n\",\"m\"\n\"a, \"\"b\"\"\nc\",\"3\",\"yes\",\"2\",\"1024\"\n#1,6,no,5,4\n",
      "# m, n, k, trans\n1.024e3, 2, 3, NT\n# 7, 8, 9, NN\n 4, 5, 6, NN \n",
      "m     n  k  transB\n1024  2  3  T\n4     5  6  N\n",
      "m,n,k,transB\n1024,2,3,T\n\ufeffm,n,k,transB\n4,5,6\n",
  };
  for (size_t i = 0; i < COUNT_OF(files); i++)
    assert_string_equal(outcome_of_file(files[i]), "1024x2x3:NT 4x5x6");
}

static void bad_files_name_the_line_and_the_cause(void **state) {
  (void)state;
  const char *const cases[][2] = {
      {" \n", "s.csv is empty"},
      {"m,n,k\n", "no shapes"},
      {"1,2,3\n", "no header with the columns m,n,k"},
      {"title\nm,n,depth\n1,2,3\n", "s.csv:2: no column 'k'"},
      {"m,n,k,M\n1,2,3,4\n", "s.csv:1: two columns are named 'M'"},
      {"m;n;k\n\n1.024;2;3\n", "s.csv:3: m is '1.024': it could be read two ways"},
      {"m,n,k\r\n1,\"2,000\",3\r\n", "s.csv:2: n is '2,000': it could be read two ways"},
      {"m,n,k,name\n1,024,2,3\n", "s.csv:2: n is '024': it could be read two ways"},
      {"m,n,k\n1,760,2,3\n", "s.csv:2: 4 cells under a header of 3"},
      {"name,m,n,k\n\"a\nb\",1,2,3\nc,1,2\n", "s.csv:4: k is '': expected a whole number"},
      {"m,n,k\n0,2,3\n", "s.csv:2: m is '0'"},
      {"m,n,k\n1,2.5,3\n", "s.csv:2: n is '2.5'"},
      {"m,n,k,transA\n1,2,3,maybe\n", "s.csv:2: transA is 'maybe': expected N or T"},
      {"m,n,k,type\n1,2,3,f16\n1,2,3,f61\n", "s.csv:3: type is 'f61': expected a type"},
      {"m,n,k,calls\n1,2,3,-1\n", "s.csv:2: calls is '-1'"},
      {"m,n,k\n1,2,3\n\"4,5,6\n", "s.csv:3: a quote is never closed"},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++)
    assert_holds(outcome_of_file(cases[i][0]), cases[i][1]);
}

static void a_repeated_shape_adds_its_calls(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file("name,m,n,k,calls\n=a,1,2,3,4\nb,8,8,8,\nc,1,2,3,10\n"),
                      "1x2x3*14(=a) 8(b)");
}

static void types_are_read_in_their_usual_spellings(void **state) {
  (void)state;
  assert_string_equal(
      outcome_of_file("Type,m,n,k\nFP16,1,1,1\nhalf,1,1,1\ntorch.bfloat16,1,1,1\nfloat32,1,1,1\n"
                      "double,1,1,1\nint32,1,1,1\nTF32,1,1,1\n,1,1,1\n"),
      "1/f16*2 1/bf16 1/f32 1/f64 1/i32 1/tf32 1");
  assert_string_equal(outcome_of_file("type,dtype,m,n,k\nlinear,bf16,1,1,1\n"), "1/bf16");
  assert_string_equal(
      outcome_with("type,m,n,k\nf16,1,1,1\nf61,1,1,1\n", (reading_options){.ignore_types = true}), "1*2");
}

static void a_type_column_about_something_else_is_ignored_with_a_note(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file("type,m,n,k\nlinear,1,1,1\nattention,2,2,2\n"), "1 2");
  assert_holds(last_complaint(), "the column 'type'");
}

static void a_row_of_totals_is_no_shape(void **state) {
  (void)state;
  assert_string_equal(outcome_of_file("name,m,n,k\na,1,1,1\nb,2,2,2\nTotal,3,3,3\n"), "1(a) 2(b)");
  assert_string_equal(outcome_of_file("name,m,n,k\na,1,1,1\nb,2,2,2\ntotal,4,4,4\n"), "1(a) 2(b) 4(total)");
}

static void column_major_swaps_the_operands(void **state) {
  (void)state;
  assert_string_equal(
      outcome_with("m,n,k,transA,transB\n1,2,3,T,N\n", (reading_options){.column_major = true}), "2x1x3:NT");
}

static const char *shard_of_five(const char *shard) {
  shape_list list = {0};
  return outcome_of(shapes_add_sizes(&list, "1..5+1") && shapes_keep_shard(&list, shard), &list);
}

static void shards_cover_each_shape_once(void **state) {
  (void)state;
  assert_string_equal(shard_of_five("1/2"), "1 3 5");
  assert_string_equal(shard_of_five("2/2"), "2 4");
  assert_string_equal(shard_of_five("6/6"), "");
  const char *const bad[] = {"0/2", "3/2", "1", "1/0", "a/b"};
  for (size_t i = 0; i < COUNT_OF(bad); i++)
    assert_holds(shard_of_five(bad[i]), "(I/N)");
}

static bool read_rows(int count, shape_list *list) {
  FILE *file = fopen(scratch_file("many.csv", "m,n,k\n"), "a");
  for (int i = 0; i < count; i++)
    fprintf(file, "%d,64,64\n", 1024 * (1 + i % 50000));
  fclose(file);
  return shapes_add_file(list, scratch_path("many.csv"), &(reading_options){0});
}

static void many_rows_are_read_and_too_many_refused(void **state) {
  (void)state;
  shape_list list = {0};
  assert_true(read_rows(100000, &list));
  assert_int_equal(list.count, 50000);
  assert_true(list.items[49999].m == 1024 * 50000 && list.items[49999].calls == 2);
  assert_holds(outcome_of(read_rows(CSV_MAX_ROWS + 1, &list), &list), "limit of 1000000 rows");
}

static void any_shape_is_read_back_from_its_text(void **state) {
  (void)state;
  unsigned short random[3] = {2};
  for (int i = 0; i < 2000; i++) {
    const long most = 1L << (nrand48(random) % 31);
    const shape written = {.m = 1 + nrand48(random) % most,
                           .n = 1 + nrand48(random) % most,
                           .k = 1 + nrand48(random) % most,
                           .trans_a = i & 1,
                           .trans_b = i & 2};
    shape_list list = {0};
    assert_true(shapes_add_sizes(&list, shape_as_size(&written).text));
    assert_true(list.count == 1 && list.items->m == written.m && list.items->n == written.n &&
                list.items->k == written.k);
    assert_string_equal(shape_trans(list.items), shape_trans(&written));
    shapes_free(&list);
  }
}

static void mutated_input_gives_valid_shapes_or_a_complaint(void **state) {
  (void)state;
  static const char alphabet[] = ",;\t\"\n\r .#'x^:+*-09mT\xef\xc2";
  unsigned short random[3] = {3};
  int accepted = 0;
  for (int i = 0; i < 4000; i++) {
    char file[] = "title\nname,m,n,k,transA,calls\n\"a,b\",1 024,32,16,T,2\nc,8,8,8,N,\n";
    char sizes[] = "16,8..32x2^4x1..9+4:NT,100";
    char *text = i % 2 ? file : sizes;
    for (long edits = 1 + nrand48(random) % 3, length = (long)strlen(text); edits > 0; edits--)
      text[nrand48(random) % length] = alphabet[nrand48(random) % sizeof alphabet];
    shape_list list = {0};
    complain("none");
    const bool is_read = i % 2 ? shapes_add_file(&list, scratch_file("m.csv", text), &(reading_options){0})
                               : shapes_add_sizes(&list, text);
    assert_int_equal(is_read,
                     strcmp(last_complaint(), "none") == 0 || strncmp(last_complaint(), "note:", 5) == 0);
    assert_true(!is_read || list.count > 0);
    for (size_t j = 0; j < list.count; j++)
      assert_true(list.items[j].m > 0 && list.items[j].n > 0 && list.items[j].k > 0 &&
                  list.items[j].calls > 0);
    accepted += is_read;
    shapes_free(&list);
  }
  assert_in_range(accepted, 200, 3800);
}

static void the_suites_are_valid(void **state) {
  (void)state;
  glob_t suites;
  assert_int_equal(glob("bench/suites/*.csv", 0, NULL, &suites), 0);
  shape_list list = {0};
  for (size_t i = 0; i < suites.gl_pathc; i++)
    assert_true(shapes_add_file(&list, suites.gl_pathv[i], &(reading_options){0}));
  globfree(&suites);
  shapes_free(&list);
  char *defaults = must_have(strdup(from_sizes(DEFAULT_SIZES)));
  assert_string_equal(
      outcome_of(shapes_add_file(&list, "bench/suites/squares.csv", &(reading_options){0}), &list), defaults);
  free(defaults);
}

static int64_t products_in(const char *model, const char *phase) {
  char *path = formatted("bench/suites/%s_%s.csv", model, phase);
  shape_list list = {0};
  assert_true(shapes_add_file(&list, path, &(reading_options){0}));
  int64_t products = 0;
  for (const shape *shape = list.items; shape < list.items + list.count; shape++)
    products += shape->m * shape->n * shape->k * shape->calls;
  shapes_free(&list);
  free(path);
  return products;
}

/* A token meets each weight once. The published parameter counts include some that no product uses: norms,
 * biases, positions, and an embedding that is not tied to the logits. */
static void the_models_suites_hold_their_weights(void **state) {
  (void)state;
  const struct {
    const char *name;
    int64_t parameters, unused, logits, prompt_tokens, training_tokens;
  } models[] = {
      {"llama3_8b", 8030261248, 128256L * 4096 + 65L * 4096, 128256L * 4096, 512 + 2048, 2048},
      {"llama3_70b", 70553706496, 128256L * 8192 + 161L * 8192, 128256L * 8192, 512 + 2048, 2048},
      {"gpt2", 124439808, (1024L + 25L * 2 + 12L * 9) * 768, 50257L * 768, 256 + 1024, 8192},
  };
  for (size_t i = 0; i < COUNT_OF(models); i++) {
    const int64_t weights = models[i].parameters - models[i].unused;
    assert_int_equal(products_in(models[i].name, "decode"), weights * (1 + 16 + 128));
    assert_int_equal(products_in(models[i].name, "prompt"),
                     (weights - models[i].logits) * models[i].prompt_tokens);
    assert_int_equal(products_in(models[i].name, "training"), 3 * weights * models[i].training_tokens);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(sizes_and_ranges_are_read),
      cmocka_unit_test(bad_sizes_are_named),
      cmocka_unit_test(a_range_may_end_at_the_largest_integer),
      cmocka_unit_test(files_as_people_save_them_read_as_the_clean_one),
      cmocka_unit_test(bad_files_name_the_line_and_the_cause),
      cmocka_unit_test(a_repeated_shape_adds_its_calls),
      cmocka_unit_test(types_are_read_in_their_usual_spellings),
      cmocka_unit_test(a_type_column_about_something_else_is_ignored_with_a_note),
      cmocka_unit_test(the_models_suites_hold_their_weights),
      cmocka_unit_test(a_row_of_totals_is_no_shape),
      cmocka_unit_test(column_major_swaps_the_operands),
      cmocka_unit_test(shards_cover_each_shape_once),
      cmocka_unit_test(many_rows_are_read_and_too_many_refused),
      cmocka_unit_test(any_shape_is_read_back_from_its_text),
      cmocka_unit_test(mutated_input_gives_valid_shapes_or_a_complaint),
      cmocka_unit_test(the_suites_are_valid),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
