/* The checker on 8-bit products: a right kernel passes, and each planted mistake is named. */
#include "common/scales.h"
#include "harness/check/checked_call.h"
#include "harness/check/hard_cases.h"
#include "harness/check/verify.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

typedef enum mistake {
  NONE,
  IGNORES_SCALE_B,
  DIVIDES,
  SWAPS_SCALES,
  ONE_SCALE,
  FIRST_ITEM,
  FIRST_BLOCK,
  LAST_BLOCK,
  LATE_BLOCK,
  TRANSPOSES_SCALE_A,
  TRANSPOSES_SCALE_B,
  FORGETS_PADDING,
  NEXT_ROW,
  COLUMN_IN_TILE,
  MIRRORS_ROWS,
  ROUNDS_SCALES,
  WRITES_SCALE,
  DROPS_K_TAIL,
  UNSIGNED_BYTES,
  SUMS_AS_HOPPER,
  NEVER_PROMOTES,
  SUMS_IN_BF16,
} mistake;

static mistake planted;

/* From the words of gemmlab.h, and not by the library's own formula. */
static double scale_of(const gemmlab_problem *p, const gemmlab_operands *in, bool of_b, int64_t matrix,
                       int64_t line, int64_t block) {
  const int64_t blocks = (p->k + 127) / 128, column_blocks = (p->n + 127) / 128;
  const int64_t pad = planted == FORGETS_PADDING ? 1 : 4;
  const int64_t m4 = round_up(p->m, pad), k4 = round_up(blocks, pad);
  const float *scales = of_b != (planted == SWAPS_SCALES) ? in->scale_b : in->scale_a;
  if (!scales || (of_b && planted == IGNORES_SCALE_B))
    return 1;
  if (planted == FIRST_ITEM || (of_b ? p->stride_b : p->stride_a) == 0)
    matrix = 0;
  if (of_b)
    line %= planted == COLUMN_IN_TILE ? 16 : p->n;
  else
    line = planted == NEXT_ROW ? line + 1 : planted == MIRRORS_ROWS ? p->m - 1 - line : line;
  block = planted == FIRST_BLOCK  ? 0
          : planted == LAST_BLOCK ? blocks - 1
                                  : block - (planted == LATE_BLOCK && block);
  int64_t index = 0;
  if (p->scaling == GEMMLAB_SCALING_ROW && planted != ONE_SCALE)
    index = matrix * (of_b ? p->n : p->m) + line;
  else if (p->scaling == GEMMLAB_SCALING_BLOCK && of_b)
    index = planted == TRANSPOSES_SCALE_B ? block * column_blocks + line / 128
                                          : (matrix * column_blocks + line / 128) * k4 + block;
  else if (p->scaling == GEMMLAB_SCALING_BLOCK)
    index = planted == TRANSPOSES_SCALE_A ? line * blocks + block : (matrix * blocks + block) * m4 + line;
  const double scale = scales[index];
  return planted == DIVIDES         ? 1 / scale
         : planted == ROUNDS_SCALES ? element_rounded(GEMMLAB_BF16, scale)
                                    : scale;
}

static double input_at(gemmlab_type type, const void *matrix, int64_t index) {
  const uint8_t bits = ((const uint8_t *)matrix)[index];
  return planted == UNSIGNED_BYTES ? bits : element_value(type, bits);
}

/* One instruction of a tensor core that cuts its terms off 13 bits below the largest. */
static double add_as_hopper(double sum, const double *terms, int64_t count) {
  double largest = fabs(sum);
  for (int64_t i = 0; i < count; i++)
    largest = fmax(largest, fabs(terms[i]));
  const double step = spacing_at(largest, 14, -100);
  sum = trunc(sum / step);
  for (int64_t i = 0; i < count; i++)
    sum += trunc(terms[i] / step);
  return sum * step;
}

static double add_terms(double sum, const double *terms, int64_t count) {
  if (planted == SUMS_AS_HOPPER || planted == NEVER_PROMOTES)
    return add_as_hopper(sum, terms, count);
  for (int64_t i = 0; i < count; i++)
    sum = planted == SUMS_IN_BF16 ? element_rounded(GEMMLAB_BF16, sum + terms[i]) : sum + terms[i];
  return sum;
}

static double product_at(const gemmlab_problem *p, const gemmlab_operands *in, int64_t item, int64_t of_b,
                         int64_t i, int64_t j) {
  const int64_t depth = planted == DROPS_K_TAIL ? p->k / 32 * 32 : p->k;
  double total = 0, sum = 0;
  for (int64_t first = 0; first < depth; first += 32) {
    double terms[32];
    const int64_t end = smaller(first + 32, depth);
    for (int64_t k = first; k < end; k++)
      terms[k - first] =
          input_at(p->type, in->a, item * p->stride_a + (p->trans_a ? k * p->lda + i : i * p->lda + k)) *
          input_at(p->type, in->b, of_b * p->stride_b + (p->trans_b ? j * p->ldb + k : k * p->ldb + j));
    sum = add_terms(sum, terms, end - first);
    if (end == depth || (end % 128 == 0 && planted != NEVER_PROMOTES)) {
      total +=
          sum * scale_of(p, in, false, item, i, first / 128) * scale_of(p, in, true, of_b, j, first / 128);
      total = p->type == GEMMLAB_E4M3 ? (float)total : total;
      sum = 0;
    }
  }
  return total;
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *in, gemmlab_stream stream) {
  (void)stream;
  const gemmlab_problem *p = &job->problem;
  const gemmlab_type c_type = gemmlab_c_type(p);
  for (int64_t item = 0; item < gemmlab_item_count(p); item++)
    for (int64_t i = 0, group = 0; i < p->m; i++) {
      while (p->groups && in->group_ends[group] <= i)
        group++;
      for (int64_t j = 0; j < p->n; j++) {
        const int64_t at = item * p->stride_c + i * p->ldc + j;
        double value = p->alpha == 0 ? 0 : p->alpha * product_at(p, in, item, item + group, i, j);
        value += p->beta == 0 ? 0 : p->beta * element_value(c_type, element_load(c_type, in->c, at));
        value += p->bias ? element_value(c_type, element_load(c_type, in->bias, j)) : 0;
        element_store(c_type, in->c, at, element_bits(c_type, p->activation ? fmax(value, 0) : value));
      }
    }
  if (planted == WRITES_SCALE)
    ((float *)in->scale_b)[1] = 7;
  return GEMMLAB_OK;
}

static const gemmlab_strategy strategy = {.version = GEMMLAB_STRATEGY_VERSION,
                                          .name = "mine",
                                          .types = EIGHT_BIT_TYPES,
                                          .flags = GEMMLAB_ON_HOST | GEMMLAB_TAKES_BATCH |
                                                   GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE |
                                                   GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_SCALING,
                                          .run = run};
static const kernel_under_test mine = {.strategy = &strategy, .variant = GEMMLAB_ANY_VARIANT};

static const features BY_TENSOR = {.scaling = GEMMLAB_SCALING_TENSOR},
                      BY_ROW = {.scaling = GEMMLAB_SCALING_ROW},
                      BY_BLOCK = {.scaling = GEMMLAB_SCALING_BLOCK};

static check_case e4m3_case(int64_t m, int64_t n, int64_t k, features extras) {
  return featured_case(GEMMLAB_E4M3, m, n, k, extras, 1);
}

static finding checked(mistake chosen, check_case the_case) {
  planted = chosen;
  return verify_case(&the_case, &mine);
}

static finding checked_on(mistake chosen, check_case the_case, input_class inputs) {
  planted = chosen;
  planned_case opened;
  assert_int_equal(planned_case_open(&opened, &the_case, &mine), GEMMLAB_OK);
  const finding found = verify_inputs(opened.checks, &opened.tested, inputs, 0);
  planned_case_close(&opened);
  return found;
}

static void assert_right(finding found) {
  if (found.status != CHECK_RIGHT)
    fail_msg("%s", found.note);
}

static void assert_wrong(finding found, const char *words) {
  if (found.status != CHECK_WRONG || !strstr(found.note, words))
    fail_msg("expected '%s' in: %s", words, found.note);
}

static void e4m3_rounds_to_the_nearest_value_and_ties_to_even(void **state) {
  (void)state;
  assert_true(e4m3_value(0x01) == 0x1p-9 && e4m3_value(0x08) == 0x1p-6 && e4m3_value(0x38) == 1 &&
              e4m3_value(0xbc) == -1.5 && e4m3_value(0x7e) == 448 && isnan(e4m3_value(0xff)));
  for (uint64_t bits = 0; bits < 0xfe; bits += bits == 0x7d ? 3 : 1) {
    const double own = e4m3_value(bits), next = e4m3_value(bits + 1), middle = (own + next) / 2;
    assert_int_equal(e4m3_bits(own), bits);
    assert_int_equal(e4m3_bits(nextafter(middle, own)), bits);
    assert_int_equal(e4m3_bits(middle), bits + bits % 2);
    assert_int_equal(e4m3_bits(nextafter(middle, next)), bits + 1);
  }
  assert_int_equal(e4m3_bits(-1e30), 0xfe);
  assert_int_equal(e4m3_bits(INFINITY), 0x7f);
}

static void a_right_kernel_passes_in_every_layout(void **state) {
  (void)state;
  static const features kinds[] = {
      {.batch = 2}, {.groups = 3}, {0}, {.bias = true, .activation = GEMMLAB_RELU}};
  for (int layout = 0; layout < LAYOUT_COUNT; layout++)
    for (gemmlab_scaling scaling = 0; scaling <= GEMMLAB_SCALING_BLOCK; scaling++) {
      features extras = kinds[(layout + scaling) % 4];
      extras.scaling = scaling;
      extras.out_type = GEMMLAB_OUT_F32 + layout % 3;
      const gemmlab_type type = scaling == GEMMLAB_SCALING_BLOCK || layout % 2 ? GEMMLAB_E4M3 : GEMMLAB_I8;
      if (type == GEMMLAB_I8 && !scaling)
        extras = (features){.batch = extras.batch, .groups = extras.groups};
      assert_right(checked(NONE, featured_case(type, 3, 131, 133, extras, layout)));
    }
}

static void a_large_batch_is_checked_with_pooled_block_scales(void **state) {
  (void)state;
  const check_case large = e4m3_case(2, 300, 260, (features){.batch = 14, .scaling = GEMMLAB_SCALING_BLOCK});
  const finding found = checked_on(NONE, large, INPUTS_UNIFORM);
  assert_right(found);
  assert_non_null(strstr(found.note, "large case"));
  assert_right(checked_on(NONE, large, INPUTS_GAUSSIAN));
}

static void each_mix_up_of_scales_is_named(void **state) {
  (void)state;
  const struct {
    mistake chosen;
    features extras;
    const char *words;
  } cases[] = {
      {IGNORES_SCALE_B, BY_TENSOR, "it ignores scale_b: multiply each sum by"},
      {DIVIDES, BY_ROW, "it divides by scale_a and scale_b"},
      {SWAPS_SCALES, BY_ROW, "it swaps scale_a and scale_b"},
      {ONE_SCALE, BY_ROW,
       "only the first value of scale_a and scale_b: C[i][j] takes scale_a[i] * scale_b[j]"},
      {FIRST_ITEM,
       {.batch = 2, .scaling = GEMMLAB_SCALING_ROW},
       "the first item's or group's scale_a and scale_b"},
      {NEXT_ROW, BY_ROW, "scale_a for the wrong row or column, off by 1"},
      {COLUMN_IN_TILE, BY_ROW, "scale_b by the place within a tile of 16"},
      {MIRRORS_ROWS, BY_ROW, "it is right when every scale is 1"},
      {WRITES_SCALE, BY_ROW, "it changed its input scale_b"},
      {FIRST_BLOCK, BY_BLOCK, "the first block's scale_a and scale_b all along K"},
      {LAST_BLOCK, BY_BLOCK, "the last block's scale_a and scale_b all along K"},
      {LATE_BLOCK, BY_BLOCK, "one block of K late"},
      {TRANSPOSES_SCALE_A, BY_BLOCK, "it reads scale_a transposed"},
      {TRANSPOSES_SCALE_B, BY_BLOCK, "it reads scale_b transposed"},
      {FORGETS_PADDING, BY_BLOCK, "without the padding"},
      {DROPS_K_TAIL, BY_BLOCK, "only the first 256 of its 260 products"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const bool by_blocks = cases[i].extras.scaling == GEMMLAB_SCALING_BLOCK;
    const check_case small = e4m3_case(7, by_blocks ? 140 : 20, by_blocks ? 260 : 9, cases[i].extras);
    assert_wrong(checked(cases[i].chosen, small), cases[i].words);
  }
  assert_wrong(checked(NEXT_ROW, e4m3_case(7, 20, 9, BY_ROW)), "--types e4m3 --sizes 2x1x1:NT --scaling row");
}

static void i8_is_exact_and_its_scales_keep_all_their_bits(void **state) {
  (void)state;
  assert_wrong(checked(UNSIGNED_BYTES, case_in_layout(GEMMLAB_I8, 5, 6, 7, 1)), "elements of C are wrong");
  const features scaled = {.scaling = GEMMLAB_SCALING_ROW, .out_type = GEMMLAB_OUT_F32};
  assert_wrong(checked(ROUNDS_SCALES, featured_case(GEMMLAB_I8, 5, 6, 7, scaled, 1)), "the scales are f32");
}

static void sums_that_join_an_f32_total_pass_on_every_class(void **state) {
  (void)state;
  const features extras = {.scaling = GEMMLAB_SCALING_BLOCK, .out_type = GEMMLAB_OUT_F32};
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    if (input_class_suits(inputs, GEMMLAB_E4M3))
      assert_right(checked_on(SUMS_AS_HOPPER, e4m3_case(12, 24, 700, extras), inputs));
  assert_right(checked(SUMS_AS_HOPPER, e4m3_case(2, 3, 40000, (features){.out_type = GEMMLAB_OUT_F16})));
}

static void the_bits_of_a_sum_are_measured_in_any_type_of_c(void **state) {
  (void)state;
  for (gemmlab_out_type out = GEMMLAB_OUT_F32; out <= GEMMLAB_OUT_BF16; out++) {
    const check_case the_case =
        e4m3_case(2, 23, 384, (features){.out_type = out, .bias = true, .groups = out});
    assert_int_equal(checked(SUMS_AS_HOPPER, the_case).sum_bits, 24);
    assert_int_equal(checked(NEVER_PROMOTES, the_case).sum_bits, 14);
  }
  assert_int_equal(checked(NEVER_PROMOTES, e4m3_case(2, 23, 128, BY_ROW)).sum_bits, 0);
}

static void narrow_sums_fail(void **state) {
  (void)state;
  assert_wrong(checked_on(NEVER_PROMOTES, e4m3_case(1, 2, 4096, BY_TENSOR), INPUTS_POSITIVE),
               "every 128 of K");
  assert_wrong(checked_on(SUMS_IN_BF16, e4m3_case(30, 30, 64, BY_TENSOR), INPUTS_UNIFORM), "loses bits");
}

static void the_hard_cases_are_valid_and_reach_every_scaling_as_nt(void **state) {
  (void)state;
  for (gemmlab_type type = GEMMLAB_E4M3; type <= GEMMLAB_I8; type++) {
    case_list cases = {0};
    add_hard_shapes(&cases, type);
    add_hard_features(&cases, type);
    adapt_8_bit_cases(&cases, true);
    int aligned[GEMMLAB_SCALING_BLOCK + 1] = {0};
    for (const check_case *each = cases.items; each < cases.items + cases.count; each++) {
      const gemmlab_problem *p = &each->problem;
      assert_int_equal(gemmlab_check_problem(p), GEMMLAB_OK);
      aligned[p->scaling] += !p->trans_a && p->trans_b && (p->lda | p->ldb | each->offset) % 16 == 0;
    }
    for (int kind = 0; kind < 3; kind++)
      assert_true(aligned[kind + (type == GEMMLAB_E4M3)] >= 30);
    free(cases.items);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(e4m3_rounds_to_the_nearest_value_and_ties_to_even),
      cmocka_unit_test(a_right_kernel_passes_in_every_layout),
      cmocka_unit_test(a_large_batch_is_checked_with_pooled_block_scales),
      cmocka_unit_test(each_mix_up_of_scales_is_named),
      cmocka_unit_test(i8_is_exact_and_its_scales_keep_all_their_bits),
      cmocka_unit_test(sums_that_join_an_f32_total_pass_on_every_class),
      cmocka_unit_test(the_bits_of_a_sum_are_measured_in_any_type_of_c),
      cmocka_unit_test(narrow_sums_fail),
      cmocka_unit_test(the_hard_cases_are_valid_and_reach_every_scaling_as_nt),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
