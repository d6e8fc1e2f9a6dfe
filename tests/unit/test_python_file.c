/* Calling Python files, with a stand-in for PyTorch whose tensors are in host memory. */
#include "bench/cli/file_output.h"
#include "harness/check/verify.h"
#include "harness/measure/worker.h"
#include "harness/plugin/plugin.h"
#include "harness/plugin/python_file.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static char path[] = P_tmpdir "/gemmlab-python-XXXXXX.py";

static void create(plugin *plugin, const char *source, plugin_request request) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(source, file);
  fclose(file);
  request.path = path;
  assert_int_equal(plugin_create(plugin, &request), EXIT_FINE);
}

static kernel_under_test on_host(const plugin *plugin) {
  gemmlab_strategy *strategy = (gemmlab_strategy *)plugin_strategy(plugin);
  if (strategy)
    strategy->flags |= GEMMLAB_ON_HOST;
  return (kernel_under_test){
      .strategy = strategy, .variant = GEMMLAB_ANY_VARIANT, .selector = plugin->selector};
}

static finding check(const plugin *plugin, int64_t m, int transposes) {
  const kernel_under_test tested = on_host(plugin);
  return verify_case(
      &(check_case){.problem = dense_problem(GEMMLAB_F32, m, 5, 7, transposes & 2, transposes & 1)}, &tested);
}

static void assert_finding(finding found, check_status status, const char *words) {
  if (found.status != status || !strstr(found.note, words))
    fail_msg("wanted status %d and \"%s\"; got %d and \"%s\"", status, words, found.status, found.note);
}

static void both_forms_are_right_with_every_transpose(void **state) {
  (void)state;
  static const char *const sources[] = {"def gemm_f32(a, b, c):\n  c.copy_(a @ b)\n",
                                        "\xEF\xBB\xBF"
                                        "def gemm_f32(a, b, unused=1):\r\n  return a @ b\r\n"};
  for (int i = 0; i < 2; i++) {
    plugin plugin;
    create(&plugin, sources[i], (plugin_request){0});
    assert_int_equal(plugin.offer.types, GEMMLAB_TYPE_BIT(GEMMLAB_F32));
    for (int transposes = 0; transposes < 4; transposes++)
      assert_finding(check(&plugin, 3, transposes), CHECK_RIGHT, "");
    plugin_destroy(&plugin);
  }
}

static void column_major_operands_have_unit_row_strides(void **state) {
  (void)state;
  plugin plugin;
  create(&plugin,
         "gemm_multiples = 5, 3, 1\n"
         "def mine(a, b, c):\n  assert a.strides[0] == b.strides[0] == c.strides[0] == 1\n  c.copy_(a @ b)\n",
         (plugin_request){.entry = {.name = "mine", .layout = {"column", .column_major = true}}});
  assert_finding(check(&plugin, 3, 0), CHECK_RIGHT, "");
  assert_finding(check(&plugin, 4, 0), CHECK_SKIPPED, "multiples of 3x5x1");
  assert_finding(check(&plugin, 3, 1), CHECK_SKIPPED, "only the layout column");
  plugin_destroy(&plugin);
}

static void an_exception_or_an_odd_result_costs_its_case_alone(void **state) {
  (void)state;
  plugin plugin;
  create(&plugin,
         "def gemm_f32(a, b):\n"
         "  c, m = a @ b, a.shape[0]\n"
         "  if m == 1: raise SystemExit('too small')\n"
         "  if m == 2: c.dtype = 'torch.float64'\n"
         "  return {3: None, 4: a}.get(m, c)\n",
         (plugin_request){0});
  assert_finding(check(&plugin, 1, 0), CHECK_CRASHED, "it raised SystemExit: too small");
  assert_finding(check(&plugin, 2, 0), CHECK_CRASHED, "the dtype torch.float64, and C has torch.float32");
  assert_finding(check(&plugin, 3, 0), CHECK_CRASHED, "must return a tensor");
  assert_finding(check(&plugin, 4, 0), CHECK_CRASHED, "the shape (4, 7), and C has (4, 5)");
  assert_finding(check(&plugin, 5, 0), CHECK_RIGHT, "");
  plugin_destroy(&plugin);
}

static void a_returned_f32_makes_that_the_output_of_sixteen_bit_inputs(void **state) {
  (void)state;
  plugin plugin;
  create(&plugin, "def gemm_f16(a, b):\n  assert a.dtype == 'torch.float16'\n  return a @ b\n",
         (plugin_request){0});
  const kernel_under_test tested = on_host(&plugin);
  kernel file = {.plugin = &plugin, .on_host = true, .variant = GEMMLAB_ANY_VARIANT};
  const gemmlab_problem narrow = dense_problem(GEMMLAB_F16, 3, 5, 7, false, false);
  learn_output_of_file(&file, &narrow);
  const gemmlab_problem wide = with_output_of_files(&(kernel_list){&file, 1}, narrow);
  assert_int_equal(wide.out_type, GEMMLAB_OUT_F32);
  assert_finding(verify_case(&(check_case){.problem = wide}, &tested), CHECK_RIGHT, "");
  assert_finding(verify_case(&(check_case){.problem = narrow}, &tested), CHECK_SKIPPED, "its C is f32");
  plugin_destroy(&plugin);
}

#define SCALED_PRODUCT                                                                                       \
  "import torch\n"                                                                                           \
  "def scaled(x, s):\n"                                                                                      \
  "  (m, n), (p, q) = x.shape, s.shape\n"                                                                    \
  "  at = lambda i, size, count: i if count == size else i // 128 if count > 1 else 0\n"                     \
  "  values = [x[i, j] * s[at(i, m, p), at(j, n, q)] for i in range(m) for j in range(n)]\n"                 \
  "  return torch.Tensor(values, (m, n), (n, 1))\n"

static void each_form_gets_its_scales_in_every_scaling(void **state) {
  (void)state;
  static const char *const sources[] = {
      "def gemm_e4m3(a, b):\n  return a @ b\n",
      SCALED_PRODUCT "def gemm_e4m3(a, b, x, y):\n  return scaled(a, x) @ scaled(b, y)\n",
      SCALED_PRODUCT
      "def gemm_e4m3(a, b, c, scale_a=None, y=None):\n  c.copy_(scaled(a, scale_a) @ scaled(b, y))\n",
      SCALED_PRODUCT "def gemm_e4m3(a, b, a_scale, y, c):\n  c.copy_(scaled(a, a_scale) @ scaled(b, y))\n"};
  for (int i = 0; i < 4; i++) {
    plugin plugin;
    create(&plugin, sources[i], (plugin_request){0});
    on_host(&plugin);
    kernel file = {.plugin = &plugin, .on_host = true, .variant = GEMMLAB_ANY_VARIANT};
    const kernel_under_test tested = under_test(&file, NULL, NULL);
    for (gemmlab_scaling scaling = GEMMLAB_SCALING_TENSOR; scaling <= GEMMLAB_SCALING_BLOCK; scaling++) {
      const int64_t side = i == 1 && scaling == GEMMLAB_SCALING_BLOCK ? 129 : 4;
      gemmlab_problem problem = dense_problem(GEMMLAB_E4M3, 3, side, side, false, true);
      problem.scaling = scaling;
      problem.out_type = i < 2 ? GEMMLAB_OUT_DEFAULT : GEMMLAB_OUT_F32;
      learn_output_of_file(&file, &problem);
      const bool is_refused = i == 0 && scaling != GEMMLAB_SCALING_TENSOR;
      assert_finding(verify_case(&(check_case){.problem = plugin_fitted(&plugin, problem)}, &tested),
                     is_refused ? CHECK_SKIPPED : CHECK_RIGHT, is_refused ? "takes no scale_a" : "");
    }
    plugin_destroy(&plugin);
  }
}

static float product_of_one(const plugin *plugin, gemmlab_stream stream) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F32, 1, 1, 1, false, false);
  float a = 2, b = 3, c = 0;
  gemmlab_plan *plan;
  gemmlab_plan_create_with(&plan, on_host(plugin).strategy, GEMMLAB_ANY_VARIANT, &problem);
  gemmlab_plan_run(plan, &(gemmlab_operands){.a = &a, .b = &b, .c = &c}, stream);
  gemmlab_plan_destroy(plan);
  return c;
}

static void a_timed_call_is_on_the_stream_and_copies_nothing(void **state) {
  (void)state;
  plugin plugin;
  create(&plugin, "import torch\ndef gemm_f32(a, b):\n  assert torch.cuda.stream == 2\n  return a @ b\n",
         (plugin_request){0});
  assert_true(product_of_one(&plugin, (gemmlab_stream)2) == 6);
  python_set_purpose(CALLS_TIMED);
  assert_true(product_of_one(&plugin, (gemmlab_stream)2) == 0);
  python_set_purpose(CALLS_CHECKED);
  plugin_destroy(&plugin);
}

static bool call_with_little_time(void *plugin) {
  plugin_strategy(plugin);
  worker_suspect(0, 0.5);
  product_of_one(plugin, NULL);
  return false;
}

static void a_first_call_counts_only_against_a_named_timeout(void **state) {
  (void)state;
  for (int named = 0; named < 2; named++) {
    plugin plugin;
    create(&plugin, "import time\ndef gemm_f32(a, b, c):\n  time.sleep(1.5)\n",
           (plugin_request){.timeout_is_named = named});
    assert_int_equal(worker_run(&(worker){0}, call_with_little_time, &plugin).end,
                     named ? TASK_TIMED_OUT : TASK_DONE);
    plugin_destroy(&plugin);
  }
}

int main(void) {
  if (mkstemps(path, strlen(".py")) < 0)
    return 1;
  setenv("PYTHONPATH", "tests/support/stand_ins", 1);
  setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_first_call_counts_only_against_a_named_timeout),
      cmocka_unit_test(both_forms_are_right_with_every_transpose),
      cmocka_unit_test(column_major_operands_have_unit_row_strides),
      cmocka_unit_test(an_exception_or_an_odd_result_costs_its_case_alone),
      cmocka_unit_test(each_form_gets_its_scales_in_every_scaling),
      cmocka_unit_test(a_timed_call_is_on_the_stream_and_copies_nothing),
      cmocka_unit_test(a_returned_f32_makes_that_the_output_of_sixteen_bit_inputs),
  };
  const int failures = cmocka_run_group_tests(tests, NULL, NULL);
  unlink(path);
  return failures;
}
