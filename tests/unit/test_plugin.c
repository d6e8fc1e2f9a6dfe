/* Compiling and loading users' files, which needs nvcc but no GPU. */
#include "harness/check/verify.h"
#include "harness/plugin/plugin.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "$(touch folder_ran), `x` \"y\""
#define NAME "-a,b $(touch name_ran) '<b>'"

static char scratch[] = P_tmpdir "/gemmlab-plugin-XXXXXX", messages[4096], *examples;
static char *headers; /* a test program has no include folder beside it */

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  fclose(file);
}

/* Leaves what went to standard error in `messages`. */
static exit_status create(plugin *plugin, const char *path, char *flag) {
  FILE *log = tmpfile();
  const int errors = dup(STDERR_FILENO);
  dup2(fileno(log), STDERR_FILENO);
  char *flags[] = {headers, flag};
  const exit_status status = plugin_create(
      plugin, &(plugin_request){.path = path, .arch = 80, .flags = flags, .flag_count = flag ? 2 : 1});
  dup2(errors, STDERR_FILENO);
  close(errors);
  const ssize_t length = pread(fileno(log), messages, sizeof messages - 1, 0);
  messages[length > 0 ? length : 0] = '\0';
  fclose(log);
  return status;
}

static void assert_rejected(const char *source, const char *words) {
  plugin plugin;
  write_file("bad.cu", source);
  assert_int_equal(create(&plugin, "bad.cu", NULL), EXIT_USAGE);
  unlink("bad.cu");
  plugin_destroy(&plugin);
  if (!strstr(messages, words))
    fail_msg("no '%s' in: %s", words, messages);
}

static void plain_example_gives_its_type_and_resources(void **state) {
  (void)state;
  plugin plugin;
  char *path = formatted("%s/plain_kernel.cu", examples);
  assert_int_equal(create(&plugin, path, NULL), EXIT_FINE);
  assert_string_equal(messages, "");
  assert_string_equal(plugin.name, "plain_kernel");
  assert_int_equal(plugin.offer.types, GEMMLAB_TYPE_BIT(GEMMLAB_F32));
  assert_int_equal(plugin.compiled.kernel_count, 1);
  assert_string_equal(plugin.compiled.kernels->name, "multiply");
  assert_int_equal(plugin.compiled.kernels->shared_bytes, 2 * 32 * 32 * sizeof(float));
  assert_in_range(plugin.compiled.kernels->registers, 8, 64);
  assert_non_null(strstr(plugin.offer.reading, "gemm_f32(int m, int n, int k, float const* A,"));
  plugin_destroy(&plugin);
  free(path);
}

static gemmlab_status plan_cube(const plugin *plugin, int64_t side) {
  const gemmlab_problem problem = dense_problem(GEMMLAB_F64, side, side, side, false, false);
  gemmlab_plan *plan;
  const gemmlab_status status =
      gemmlab_plan_create_with(&plan, plugin_strategy(plugin), GEMMLAB_ANY_VARIANT, &problem);
  gemmlab_plan_destroy(plan);
  return status;
}

static void odd_paths_stay_text(void **state) {
  (void)state;
  assert_int_equal(mkdir(FOLDER, 0700), 0);
  write_file(FOLDER "/beside.h", "#include <gemmlab.h>\n");
  write_file(
      FOLDER "/" NAME ".cu",
      "\xEF\xBB\xBF#include \"beside.h\"\r\n"
      "extern \"C\" const int gemm_multiples[3] = {1, SIDE, 1};\r\n"
      "static gemmlab_status run(const gemmlab_job *, const gemmlab_operands *, gemmlab_stream) {\r\n"
      "  return GEMMLAB_OK; }\r\n"
      "extern \"C\" const gemmlab_strategy gemmlab_strategy_any = {.version = GEMMLAB_STRATEGY_VERSION,\r\n"
      "  .types = GEMMLAB_TYPE_BIT(GEMMLAB_F64), .flags = GEMMLAB_ON_HOST, .run = run};\r\n");
  plugin plugin;
  if (create(&plugin, FOLDER "/" NAME ".cu", "-DSIDE=4") != EXIT_FINE)
    fail_msg("%s", messages);
  assert_string_equal(plugin_strategy(&plugin)->name, NAME);
  assert_int_equal(plan_cube(&plugin, 8), GEMMLAB_OK);
  assert_int_equal(plan_cube(&plugin, 6), GEMMLAB_UNSUPPORTED);
  assert_string_equal(gemmlab_last_error(), "it needs multiples of 1x4x1");
  plugin_destroy(&plugin);
  assert_int_equal(unlink(FOLDER "/beside.h") | unlink(FOLDER "/" NAME ".cu") | rmdir(FOLDER), 0);
}

static void compiler_errors_name_the_file_and_line(void **state) {
  (void)state;
  assert_rejected("\n\nint x = nowhere;\n", "bad.cu(3): error");
}

static void spills_are_read_and_warnings_shown(void **state) {
  (void)state;
  compilation compiled = {0};
  assert_true(read_resource_line("ptxas info    : Compiling entry function '_Z4tileILi8EEvPf' for 'sm_80'\n",
                                 &compiled));
  assert_true(read_resource_line("    96 bytes stack frame, 88 bytes spill stores, 72 bytes spill loads\n",
                                 &compiled));
  assert_true(read_resource_line("ptxas info    : Used 255 registers\n", &compiled));
  assert_false(read_resource_line("ptxas info    : (C7510) Potential Performance Loss: wgmma\n", &compiled));
  assert_string_equal(compiled.kernels->name, "tile<8>");
  assert_int_equal(compiled.kernels->spill_bytes, 88);
  assert_int_equal(compiled.kernels->registers, 255);
  free(compiled.kernels);
}

/* No command in a name has run, and no temporary file is left. */
static void nothing_is_left_behind(void **state) {
  (void)state;
  assert_int_equal(rmdir(scratch), 0);
}

int main(void) {
  examples = realpath("examples", NULL);
  headers = formatted("-I%s/../kernels", examples ? examples : ".");
  if (!examples || !mkdtemp(scratch) || chdir(scratch) != 0 || setenv("TMPDIR", scratch, 1) != 0)
    return 1;
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(plain_example_gives_its_type_and_resources),
      cmocka_unit_test(odd_paths_stay_text),
      cmocka_unit_test(compiler_errors_name_the_file_and_line),
      cmocka_unit_test(spills_are_read_and_warnings_shown),
      cmocka_unit_test(nothing_is_left_behind),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
