/* Whole cases through the measuring path, with kernels that have habits and a card whose clock is made up. */
#include "bench/run/sweep_benchmark.h"
#include "common/status.h"
#include "harness/base/clock.h"
#include "harness/measure/measure.h"
#include "harness/measure/monitor.h"
#include "tests/gpu/gpu_test.h"

#include <math.h>
#include <string.h>

enum { MOST_ADDRESSES = 512, BY_POWER = 4 };

typedef enum habit {
  SOUND,
  KEEPS_FIRST_B,
  KEEPS_FIRST_C,
  SLIPS_ON_ONE_COPY,
  VARIES_ITS_BITS,
  SYNCHRONISES
} habit;

static struct {
  habit habit;
  gemmlab_plan *plans[2]; /* which add in different orders */
  gemmlab_operands seen[MOST_ADDRESSES];
  int seen_count;
} mine;

static machine card;
static clock_reading reading;

/* These three stand in for monitor.c. */
void monitor_open(char *driver_version, size_t size) { snprintf(driver_version, size, "made up"); }
clock_reading monitor_read(void) { return reading; }
const char *throttle_reason(unsigned throttle_bits) { return throttle_bits ? "power" : ""; }

/* The operands' number, in the order in which they were first seen. */
static int number_of(const gemmlab_operands *operands) {
  for (int i = 0; i < mine.seen_count; i++)
    if (mine.seen[i].a == operands->a || mine.seen[i].b == operands->b || mine.seen[i].c == operands->c)
      return i;
  REQUIRE(mine.seen_count < MOST_ADDRESSES);
  mine.seen[mine.seen_count] = *operands;
  return mine.seen_count++;
}

static gemmlab_status run_with_habit(const gemmlab_job *job, const gemmlab_operands *given,
                                     cudaStream_t stream) {
  (void)job;
  const int number = number_of(given);
  gemmlab_operands operands = *given;
  operands.b = mine.habit == KEEPS_FIRST_B ? mine.seen[0].b : given->b;
  operands.c = mine.habit == KEEPS_FIRST_C ? mine.seen[0].c : given->c;
  GEMMLAB_TRY(gemmlab_plan_run(mine.plans[mine.habit == VARIES_ITS_BITS && number % 2], &operands, stream));
  if (mine.habit == SLIPS_ON_ONE_COPY && number == 5)
    GEMMLAB_TRY_CUDA(cudaMemsetAsync((float *)operands.c + 100, 0x42, sizeof(float), stream));
  return mine.habit == SYNCHRONISES ? gemmlab_cuda_status(cudaDeviceSynchronize(), "waiting") : GEMMLAB_OK;
}

static const gemmlab_strategy with_habit = {.version = GEMMLAB_STRATEGY_VERSION,
                                            .name = "mine",
                                            .types = GEMMLAB_TYPE_BIT(GEMMLAB_F32),
                                            .run = run_with_habit};

static result measured(habit habit, int64_t m, int64_t side, unsigned caches, sampling sampling) {
  kernel kernel = {.name = "mine", .foreign = true, .strategy = &with_habit, .variant = GEMMLAB_ANY_VARIANT};
  shape shape = {.m = m, .n = side, .k = side, .calls = 1};
  const sweep one = {
      .kernels = {&kernel, 1}, .shapes = {&shape, 1}, .type_count = 1, .caches = caches, .seed = 1};
  const benchmark benchmark = sweep_benchmark(&one);
  const gemmlab_problem problem = sweep_problem(&one, 1);
  mine.habit = habit;
  REQUIRE(gemmlab_plan_create(&mine.plans[0], "cublas", &problem) == GEMMLAB_OK);
  REQUIRE(gemmlab_plan_create(&mine.plans[1], "flat_naive", &problem) == GEMMLAB_OK);
  result found;
  terms terms = {0};
  const measurement measurement = {&benchmark,        &card,          1, caches, sampling,
                                   .results = &found, .terms = &terms};
  measurement_end end;
  do {
    found = (result){.error = NAN};
    mine.seen_count = 0;
  } while ((end = measure_case(&measurement)) == MEASURE_AGAIN);
  REQUIRE(end == MEASURED);
  gemmlab_plan_destroy(mine.plans[0]);
  gemmlab_plan_destroy(mine.plans[1]);
  return found;
}

static result rotated(habit habit, int64_t m, int64_t side) {
  return measured(habit, m, side, CACHE_BIT(CACHE_ROTATING), (sampling){0});
}

static void expect_of(const result *found, bool holds, const char *what) {
  expectations++;
  failures += !holds;
  printf("%s: %s (%s; %s; %s)\n", holds ? "ok" : "FAILED", what, row_status_name(found->status), found->note,
         found->timings[CACHE_ROTATING].remark);
}

static void calls_go_through_enough_copies(void) {
  const result found =
      measured(SOUND, 8, 1024, CACHE_BIT(CACHE_WARM) | CACHE_BIT(CACHE_ROTATING), (sampling){0});
  const timing *rotating = &found.timings[CACHE_ROTATING];
  expect_of(&found,
            result_has_time(&found, CACHE_WARM) && result_has_time(&found, CACHE_ROTATING) &&
                !*rotating->remark,
            "both modes are timed as usual");
  expect_of(&found, mine.seen_count == 1 + rotating->copies, "each copy has its own A, B and C");
  expect_of(&found, rotating->copies * 1024.0 * 1024 * sizeof(float) > 2.0 * (double)card.card.l2_bytes,
            "the copies are far more than L2 holds");
}

static void every_copy_is_checked(void) {
  static const struct {
    habit habit;
    row_status status;
    const char *words, *what;
  } cases[] = {
      {KEEPS_FIRST_B, ROW_WRONG, "rotating mode", "a kernel that reads the first B it saw is wrong"},
      {KEEPS_FIRST_C, ROW_WRONG, "--sizes 8x1024x1024 --cache rotating",
       "a kernel that writes the first C it saw is wrong"},
      {SLIPS_ON_ONE_COPY, ROW_WRONG, "copy 5 of", "one wrong element in one copy is found"},
      {VARIES_ITS_BITS, ROW_OK, "", "copies may differ within the tolerance"},
      {SYNCHRONISES, ROW_OK, "call by call", "a kernel with no graph rotates too"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const result found = rotated(cases[i].habit, 8, 1024);
    expect_of(&found,
              found.status == cases[i].status && strstr(found.note, cases[i].words) && mine.seen_count > 2,
              cases[i].what);
  }
}

static void rows_say_where_operands_cannot_rotate(void) {
  const result small = rotated(SOUND, 16, 16);
  expect_of(&small,
            result_has_time(&small, CACHE_ROTATING) &&
                strstr(small.timings[CACHE_ROTATING].remark, "too small"),
            "small operands are flushed");
  enum { SIDE = 8192 };
  size_t free_bytes, total_bytes;
  void *ballast;
  REQUIRE_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  REQUIRE_CUDA(cudaMalloc(&ballast, free_bytes - (size_t)3 * SIDE * SIDE * sizeof(float)));
  const result large = rotated(SOUND, 1, SIDE);
  expect_of(&large,
            result_has_time(&large, CACHE_ROTATING) &&
                strstr(large.timings[CACHE_ROTATING].remark, "too large"),
            "with no room for copies, the operands are flushed");
  cudaFree(ballast);
}

static void a_low_clock_is_known(void) {
  const int rated_mhz = (int)lround(1e3 * card.card.clock_ghz);
  const struct {
    clock_reading reading;
    bool disturbed;
    const char *what;
  } cases[] = {{{rated_mhz / 5, BY_POWER}, true, "a card held to a fifth of its clock is disturbed"},
               {{rated_mhz * 4 / 5, BY_POWER}, false, "mild throttling is not"},
               {{rated_mhz / 5, 0}, false, "nor is a clock that the owner chose"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    reading = cases[i].reading;
    const result found = measured(SOUND, 16, 16, CACHE_BIT(CACHE_WARM), (sampling){0});
    const timing *warm = &found.timings[CACHE_WARM];
    expect_of(&found,
              warm->clock_mhz == reading.mhz && warm->rated_mhz == rated_mhz &&
                  timing_is_disturbed(warm) == cases[i].disturbed,
              cases[i].what);
  }
}

static void steady_load_comes_before_the_samples(void) {
  const double load_s = 0.2, start_s = monotonic_s();
  const result found = measured(SOUND, 16, 16, CACHE_BIT(CACHE_WARM), (sampling){.sustain_s = load_s});
  expect_of(&found,
            monotonic_s() - start_s >= 1.5 * load_s &&
                strstr(found.timings[CACHE_WARM].remark, "0.2 s of steady load"),
            "a kernel is loaded and then sampled for the time asked");
}

int main(void) {
  skip_without_gpu();
  machine_open(&card, DEFAULT_DEVICE);
  calls_go_through_enough_copies();
  every_copy_is_checked();
  rows_say_where_operands_cannot_rotate();
  a_low_clock_is_known();
  steady_load_comes_before_the_samples();
  return conclusion();
}
