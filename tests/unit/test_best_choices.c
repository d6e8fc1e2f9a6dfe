/* Pins the kernel that `best` chooses, and its estimate, so that no edit changes them unseen. After a change
 * that is meant to, `make pins` writes the file again, and its diff shows the problems that moved. */
#include "core/best.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define PINS "tests/fixtures/best_choices.csv"
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HOPPER_CARD(l2_mib, gb_per_s)                                                                        \
  {.arch = 90,                                                                                               \
   .code_arch = 90,                                                                                          \
   .sm_count = 132,                                                                                          \
   .threads_per_sm = 2048,                                                                                   \
   .shared_per_block = 227 << 10,                                                                            \
   .shared_per_sm = 228 << 10,                                                                               \
   .l2_bytes = (l2_mib) << 20,                                                                               \
   .clock_ghz = 1.98,                                                                                        \
   .memory_gb_per_s = (gb_per_s)}

static const gemmlab_card cards[] = {HOPPER_CARD(50, 3352.32), HOPPER_CARD(60, 4814.304)}; /* H100, H200 */

static const gemmlab_type types[] = {GEMMLAB_F32, GEMMLAB_F64,  GEMMLAB_I32,  GEMMLAB_TF32,
                                     GEMMLAB_F16, GEMMLAB_BF16, GEMMLAB_E4M3, GEMMLAB_I8};

static const int64_t cubes[] = {16, 32, 64, 128, 256, 500, 512, 1000, 1001, 1024, 2000, 4096, 8192};

/* Matrix by vector, thin, short, deep, and the products of an MLP and of a transformer. */
static const int64_t shapes[][3] = {
    {1, 4096, 4096},   {4096, 1, 4096},   {1, 100, 784},      {8, 11008, 4096},   {32, 4096, 11008},
    {64, 100, 784},    {30000, 48, 300},  {48, 30000, 300},   {4096, 4096, 16},   {2048, 2048, 64},
    {3000, 2000, 128}, {16, 16, 500000},  {128, 128, 65536},  {1280, 1280, 4096}, {2048, 1280, 784},
    {2048, 10, 1280},  {784, 1280, 2048}, {2048, 4096, 4096}, {2048, 50257, 768}, {33, 65, 17},
};

enum { RANDOM_SHAPES = 40 };

/* From 8 to 8191, about evenly in the logarithm. Half are multiples of 8, as real sizes often are. */
static int64_t random_side(uint64_t *state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  const uint64_t bits = *state >> 32, low = (uint64_t)1 << (3 + bits % 10);
  const int64_t side = (int64_t)(low + (bits >> 8) % low);
  return bits >> 31 ? side : side / 8 * 8;
}

static void print_choice(FILE *out, const gemmlab_strategy *asked, const gemmlab_problem *p) {
  fprintf(out, "%s,%s,%lld,%lld,%lld,%c%c,%g", asked->name, gemmlab_type_name(p->type), (long long)p->m,
          (long long)p->n, (long long)p->k, "NT"[p->trans_a], "NT"[p->trans_b], p->beta);
  for (size_t i = 0; i < COUNT_OF(cards); i++) {
    const gemmlab_choice choice = gemmlab_choose(asked, GEMMLAB_ANY_VARIANT, p, &cards[i]);
    fprintf(out, ",%s:%d,%.5g", choice.refusal ? "refused" : choice.strategy->name, choice.variant,
            choice.estimate_us);
  }
  fputc('\n', out);
}

/* The three bits of `form` transpose A, transpose B and set beta. */
static void print_shape(FILE *out, int64_t m, int64_t n, int64_t k, size_t form) {
  const bool trans_a = form & 1, trans_b = form & 2;
  gemmlab_problem problem = {.m = m,
                             .n = n,
                             .k = k,
                             .trans_a = trans_a,
                             .trans_b = trans_b,
                             .lda = trans_a ? m : k,
                             .ldb = trans_b ? k : n,
                             .ldc = n,
                             .alpha = 1,
                             .beta = form & 4 ? 1 : 0};
  print_choice(out, &gemmlab_strategy_best_fma, &problem);
  for (size_t i = 0; i < COUNT_OF(types); i++) {
    problem.type = types[i];
    print_choice(out, &gemmlab_strategy_best, &problem);
  }
}

static void print_pins(FILE *out) {
  fputs("kernel,type,m,n,k,trans,beta,h100_choice,h100_estimate_us,h200_choice,h200_estimate_us\n", out);
  for (size_t i = 0; i < COUNT_OF(cubes); i++)
    print_shape(out, cubes[i], cubes[i], cubes[i], 0);
  for (size_t i = 0; i < COUNT_OF(shapes); i++)
    print_shape(out, shapes[i][0], shapes[i][1], shapes[i][2], i % 4);
  uint64_t state = 1;
  for (size_t i = 0; i < RANDOM_SHAPES; i++) {
    const int64_t m = random_side(&state), n = random_side(&state), k = random_side(&state);
    print_shape(out, m, n, k, i % 8);
  }
}

static void choices_and_estimates_are_the_pinned_ones(void **state) {
  (void)state;
  FILE *pinned = fopen(PINS, "r"), *now = tmpfile();
  assert_non_null(pinned);
  print_pins(now);
  assert_int_equal(fseek(now, 0, SEEK_SET), 0);
  int moved = 0;
  for (char was[256], is[256]; fgets(is, sizeof is, now);) {
    assert_non_null(fgets(was, sizeof was, pinned));
    if (strcmp(was, is) != 0 && moved++ < 20)
      print_error("- %s+ %s", was, is);
  }
  assert_int_equal(fgetc(pinned), EOF);
  fclose(pinned);
  fclose(now);
  if (moved)
    fail_msg("%d lines of " PINS " changed. If that is meant, run `make pins`", moved);
}

int main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], "--print") == 0) {
    print_pins(stdout);
    return fflush(stdout) != 0;
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(choices_and_estimates_are_the_pinned_ones)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
