/* The path from verifying to results, with kernels on the host that misbehave as their names say. */
#include "harness/measure/supervisor.h"
#include "harness/measure/worker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROBE, FIRST, SECOND, THIRD, MOST_KERNELS = 4, NAP_US = 200 };

/* The initial of each kernel in turn, whenever another than the last makes a call. */
static struct {
  size_t count;
  char initials[4096];
} *turns;

static case_info describe(const void *context, size_t index) {
  (void)context;
  return (case_info){.group = "group", .probe = index == PROBE};
}

static void *open_case(const void *context, size_t index, const machine *machine, result *failure) {
  (void)context, (void)machine, (void)failure;
  static size_t opened;
  opened = index;
  return &opened;
}

static void close_case(void *shared) { (void)shared; }
static void release(kernel_run *run) { (void)run; }
static size_t case_of(const kernel_run *run) { return *(const size_t *)run->shared; }
static bool is(const kernel_run *run, const char *name) { return strcmp(run->kernel->name, name) == 0; }

static bool prepare(kernel_run *run) {
  if (is(run, "exits") && case_of(run) == FIRST)
    _exit(0);
  return true;
}

static bool verify(kernel_run *run) {
  if (is(run, "always dies"))
    raise(SIGKILL);
  if (is(run, "fails the probe") && case_of(run) == PROBE)
    return result_fail(run->result, ROW_WRONG, "an odd shape");
  return true;
}

static gemmlab_status call(const kernel_run *run) {
  if (case_of(run) == FIRST && is(run, "dies"))
    raise(SIGKILL);
  while (case_of(run) == FIRST && is(run, "hangs"))
    pause();
  const char initial = run->kernel->name[0];
  if (turns->count < sizeof turns->initials - 1 &&
      (turns->count == 0 || turns->initials[turns->count - 1] != initial))
    turns->initials[turns->count++] = initial;
  usleep(NAP_US);
  return GEMMLAB_OK;
}

static bool recheck(kernel_run *run, const replay *replay) {
  return replay->run(replay) &&
         (!is(run, "tires") || result_fail(run->result, ROW_WRONG, "the timed output"));
}

static kernel kernels[MOST_KERNELS];
static benchmark toy = {.kernels = kernels,
                        .describe = describe,
                        .open = open_case,
                        .close = close_case,
                        .prepare = prepare,
                        .release = release,
                        .verify = verify,
                        .call = call,
                        .recheck = recheck};

static supervisor *supervise(const char *const names[MOST_KERNELS]) {
  for (toy.kernel_count = 0; toy.kernel_count < MOST_KERNELS && names[toy.kernel_count]; toy.kernel_count++)
    kernels[toy.kernel_count] = (kernel){.name = names[toy.kernel_count], .on_host = true};
  memset(turns, 0, sizeof *turns);
  supervisor *made = supervisor_create(
      &toy, (supervisor_settings){.device = DEFAULT_DEVICE, .caches = CACHE_BIT(CACHE_WARM), .timeout_s = 1});
  assert_non_null(made);
  return made;
}

static void assert_fails(const result *result, row_status status, const char *words) {
  assert_int_equal(result->status, status);
  assert_false(result_has_time(result, CACHE_WARM));
  assert_non_null(strstr(result->note, words));
}

static void a_crash_or_a_hang_costs_one_row(void **state) {
  (void)state;
  supervisor *supervisor = supervise((const char *[MOST_KERNELS]){"dies", "hangs", "exits", "sound"});
  const result *results = supervisor_measure(supervisor, FIRST);
  assert_fails(&results[0], ROW_CRASHED, "Killed");
  assert_fails(&results[1], ROW_TIMEOUT, "after 1 s");
  assert_fails(&results[2], ROW_CRASHED, "exited with status 0");
  assert_true(result_has_time(&results[3], CACHE_WARM));
  results = supervisor_measure(supervisor, SECOND);
  for (int i = 0; i < MOST_KERNELS; i++)
    assert_true(result_has_time(&results[i], CACHE_WARM) && results[i].timings[CACHE_WARM].us.low >= NAP_US);
  supervisor_destroy(supervisor);
}

static void a_failed_probe_or_recheck_leaves_no_time(void **state) {
  (void)state;
  supervisor *supervisor = supervise((const char *[MOST_KERNELS]){"fails the probe", "tires", "always dies"});
  supervisor_measure(supervisor, PROBE);
  const result *results = supervisor_measure(supervisor, FIRST);
  assert_fails(&results[0], ROW_WRONG, "right at this shape, but not on a probe: an odd shape");
  assert_fails(&results[1], ROW_WRONG, "the timed output");
  assert_fails(&results[2], ROW_CRASHED, "Killed");
  assert_fails(&supervisor_measure(supervisor, SECOND)[2], ROW_CRASHED, "not run");
  supervisor_destroy(supervisor);
}

static void kernels_take_turns_in_changing_order(void **state) {
  (void)state;
  supervisor *supervisor = supervise((const char *[MOST_KERNELS]){"a", "b", "c"});
  supervisor_measure(supervisor, THIRD);
  assert_non_null(strstr(turns->initials, "abc"
                                          "bca"
                                          "cab"));
  supervisor_destroy(supervisor);
}

int main(void) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1); /* each new worker would start CUDA for nothing */
  turns = shared_memory(sizeof *turns);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_crash_or_a_hang_costs_one_row),
      cmocka_unit_test(a_failed_probe_or_recheck_leaves_no_time),
      cmocka_unit_test(kernels_take_turns_in_changing_order),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
