/* What the mma.sync strategies offer on cards other than the one that they were tuned on. */
#include "core/best.h"
#include "cost/fallback_cost.h"
#include "harness/check/verify.h"
#include "mma/schedule.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static gemmlab_card card_of(int arch, int sm_count, size_t shared_kib, double clock_ghz, double gb_per_s) {
  return (gemmlab_card){.arch = arch,
                        .code_arch = arch,
                        .sm_count = sm_count,
                        .threads_per_sm = 1536,
                        .shared_per_block = (shared_kib - 1) << 10,
                        .shared_per_sm = shared_kib << 10,
                        .l2_bytes = 6 << 20,
                        .clock_ghz = clock_ghz,
                        .memory_gb_per_s = gb_per_s};
}

static gemmlab_card a100(void) { return card_of(80, 108, 164, 1.41, 1555); }
static gemmlab_card rtx3090(void) { return card_of(86, 82, 100, 1.7, 936); }
static gemmlab_card h100(void) { return card_of(90, 132, 228, 1.98, 3350); }

static gemmlab_choice choose(const char *name, gemmlab_type type, int64_t m, int64_t n, int64_t k,
                             gemmlab_card card) {
  const gemmlab_problem problem = dense_problem(type, m, n, k, false, false);
  return gemmlab_choose(gemmlab_strategy_find(name), GEMMLAB_ANY_VARIANT, &problem, &card);
}

static const char *family_of(gemmlab_type type) { return type == GEMMLAB_F32 ? "split_tf32" : "mma_sync"; }

static void f32_is_split_only_where_the_tensor_cores_pay(void **state) {
  (void)state;
  assert_string_equal(choose("best", GEMMLAB_F32, 2000, 2000, 2000, a100()).strategy->name, "split_tf32");
  assert_string_equal(choose("best", GEMMLAB_F32, 2000, 2000, 2000, rtx3090()).strategy->arithmetic, "fma");
}

static void large_halves_use_the_tensor_cores_before_hopper(void **state) {
  (void)state;
  assert_string_equal(choose("best", GEMMLAB_F16, 2000, 2000, 2000, a100()).strategy->name, "mma_sync");
  assert_string_equal(choose("best", GEMMLAB_BF16, 2000, 2000, 2000, rtx3090()).strategy->name, "mma_sync");
}

static void every_type_fits_a_small_shared_memory_at_any_size(void **state) {
  (void)state;
  static const int64_t shapes[][3] = {
      {1, 1, 1}, {46341, 46341, 16}, {8388609, 1, 1}, {1, 1, INT64_C(1) << 33}};
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
      const gemmlab_choice choice =
          choose(family_of(type), type, shapes[i][0], shapes[i][1], shapes[i][2], rtx3090());
      assert_null(choice.refusal);
      assert_true(isfinite(choice.estimate_us) && choice.estimate_us > 0);
    }
}

static void a_build_for_turing_is_refused(void **state) {
  (void)state;
  gemmlab_card card = h100();
  card.code_arch = 75;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++)
    assert_non_null(choose(family_of(type), type, 256, 256, 256, card).refusal);
}

static void parts_of_k_meet_in_a_cluster_only_in_a_build_for_hopper(void **state) {
  (void)state;
  const gemmlab_strategy *strategy = gemmlab_strategy_find("split_tf32");
  const int third_tile_in_pairs = 2 * GEMMLAB_MMA_SPLITS + 1;
  gemmlab_job job = {.problem = dense_problem(GEMMLAB_F32, 128, 128, 2048, false, false),
                     .card = h100(),
                     .variant = third_tile_in_pairs};
  assert_null(gemmlab_choose(strategy, job.variant, &job.problem, &job.card).refusal);
  assert_int_equal(strategy->plan(&job), GEMMLAB_OK);
  assert_int_equal(job.workspace_bytes, 0);
  job.card.code_arch = 80;
  assert_non_null(gemmlab_choose(strategy, job.variant, &job.problem, &job.card).refusal);
}

static void a_fallback_on_half_of_the_sms_is_slower_than_on_all(void **state) {
  (void)state;
  const gemmlab_card card = h100();
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 384, 704, 2000, false, false);
  assert_true(gemmlab_fallback_us(&problem, &card, 66, 64 * 64, 2000) >
              gemmlab_fallback_us(&problem, &card, 132, 64 * 64, 1000));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(f32_is_split_only_where_the_tensor_cores_pay),
      cmocka_unit_test(large_halves_use_the_tensor_cores_before_hopper),
      cmocka_unit_test(every_type_fits_a_small_shared_memory_at_any_size),
      cmocka_unit_test(a_build_for_turing_is_refused),
      cmocka_unit_test(parts_of_k_meet_in_a_cluster_only_in_a_build_for_hopper),
      cmocka_unit_test(a_fallback_on_half_of_the_sms_is_slower_than_on_all),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
