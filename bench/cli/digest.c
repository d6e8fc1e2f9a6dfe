#include "bench/cli/digest.h"

#include "harness/base/complain.h"
#include "harness/results/winner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_best(const kernel *kernel) { return strcmp(kernel->name, "best") == 0; }

static bool runs_best(const benchmark *benchmark) {
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    if (is_best(&benchmark->kernels[i]))
      return true;
  return false;
}

const char *featured_name(const benchmark *benchmark) {
  return runs_best(benchmark) ? "best" : "the fastest kernel";
}

static mode_digest digest_of_mode(const finished_case *done, cache_mode mode) {
  const benchmark *benchmark = done->benchmark;
  const size_t count = benchmark->kernel_count;
  const bool features_best = runs_best(benchmark);
  mode_digest digest = {.winner_us = NAN, .baseline_us = NAN, .featured_us = NAN, .limit_share = NAN};
  timed_kernel *timed = must_have(calloc(count + 1, sizeof *timed));
  const result *baseline = NULL;
  for (size_t i = 0; i < count; i++) {
    const kernel *kernel = &benchmark->kernels[i];
    const result *result = &done->results[i];
    const double us = result_has_time(result, mode) ? result->timings[mode].us.median : NAN;
    timed[i] = (timed_kernel){kernel->name, result->choice, us};
    if (kernel->baseline && us < (baseline ? digest.baseline_us : INFINITY)) {
      baseline = result;
      digest.baseline_us = us;
    }
    if (features_best ? is_best(kernel) : !kernel->baseline)
      digest.featured_us = fmin(digest.featured_us, us);
  }
  const size_t winner = find_winner(timed, count);
  if (winner < count) {
    digest.winner = timed[winner].name;
    digest.winner_us = timed[winner].us;
    snprintf(digest.winners_choice, sizeof digest.winners_choice, "%s", timed[winner].choice);
    if (benchmark->limit_share)
      digest.limit_share = benchmark->limit_share(
          benchmark->context, done->index, baseline ? baseline : &done->results[winner], mode, done->machine);
  }
  free(timed);
  return digest;
}

case_digest digest_of(const finished_case *done) {
  case_digest digest = {.info = done->info};
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    digest.modes[mode] = digest_of_mode(done, mode);
  return digest;
}
