#include "harness/check/reduce_check.h"

#include "common/status.h"
#include "harness/base/complain.h"
#include "harness/check/reduce_device.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  POISON = 0xff, /* NaN in floating point, -1 in an integer */
  GUARD_BYTES = 1 << 14,
  HUGE_PAGE_BYTES = 1 << 21,
  RESULT_BYTES = sizeof(reduce_result),
  NOTHING_LOADED = -1,
};

/* The input on the host or on the device, between bands of poison that spoil any sum that reads them. */
typedef struct side {
  char *memory;
  int loaded; /* a reduce_inputs */
} side;

struct reduce_checker {
  reduce_problem problem;
  size_t bytes;
  reduce_values values[REDUCE_INPUTS_COUNT];
  side host, device;
  uint32_t *device_period, *device_changed;
};

static const struct {
  const char *name, *likely_cause;
} INPUTS[REDUCE_INPUTS_COUNT] = {
    [REDUCE_SMALL_INTEGERS] = {"small integers",
                               "it misses elements, takes some twice, or reads a sum before it is written"},
    [REDUCE_ZEROS] = {"zeros",
                      "zeros must give 0; it divides by their total, or reads a sum of the call before"},
    [REDUCE_RANDOM] = {"random values", "it overflows, loses precision, or reads a sum of the call before"},
};

static bool is_on_host(const reduction_under_test *tested) {
  return tested->strategy->flags & GEMMLAB_ON_HOST;
}

static size_t period_bytes(const reduce_checker *checker) {
  return (size_t)checker->values[0].length * gemmlab_type_size(checker->problem.type);
}

static bool succeeds(gemmlab_status status, result *result) {
  return status == GEMMLAB_OK ||
         result_fail(result, status == GEMMLAB_OUT_OF_MEMORY ? ROW_SKIPPED : ROW_CRASHED, "%s",
                     gemmlab_last_error());
}

reduce_checker *reduce_checker_create(const reduce_problem *problem, uint64_t seed) {
  reduce_checker *checker = must_have(calloc(1, sizeof *checker));
  checker->problem = *problem;
  checker->bytes = (size_t)problem->n * gemmlab_type_size(problem->type);
  checker->host.loaded = checker->device.loaded = NOTHING_LOADED;
  for (int inputs = 0; inputs < REDUCE_INPUTS_COUNT; inputs++)
    checker->values[inputs] = reduce_values_of(problem, (reduce_inputs)inputs, seed);
  return checker;
}

void reduce_checker_destroy(reduce_checker *checker) {
  for (int inputs = 0; inputs < REDUCE_INPUTS_COUNT; inputs++)
    free(checker->values[inputs].period);
  free(checker->host.memory);
  if (checker->device.memory)
    cudaFree(checker->device.memory);
  free(checker);
}

/* ---- The input ---- */

static gemmlab_status allocate_on_host(reduce_checker *checker) {
  const size_t pages = (checker->bytes + 2 * GUARD_BYTES) / HUGE_PAGE_BYTES + 1;
  char *memory = aligned_alloc(HUGE_PAGE_BYTES, pages * HUGE_PAGE_BYTES);
  if (!memory)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for %zu bytes", checker->bytes);
  /* In small pages, the first touch of a long input takes longer than all its checks. */
  madvise(memory, pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
  memset(memory, POISON, GUARD_BYTES);
  memset(memory + GUARD_BYTES + checker->bytes, POISON, GUARD_BYTES);
  checker->host.memory = memory;
  return GEMMLAB_OK;
}

/* The period and the flag of compare_on_device follow the second band. */
static gemmlab_status allocate_on_device(reduce_checker *checker) {
  const size_t guarded = checker->bytes + 2 * GUARD_BYTES, period = period_bytes(checker);
  void *memory;
  GEMMLAB_TRY_CUDA(cudaMalloc(&memory, guarded + period + sizeof *checker->device_changed));
  checker->device.memory = memory;
  checker->device_period = (uint32_t *)(checker->device.memory + guarded);
  checker->device_changed = (uint32_t *)(checker->device.memory + guarded + period);
  return gemmlab_cuda_status(cudaMemset(memory, POISON, guarded), "writing the input");
}

static periodic_words device_words(const reduce_checker *checker) {
  return (periodic_words){(uint32_t *)(checker->device.memory + GUARD_BYTES), checker->device_period,
                          (int64_t)(checker->bytes / sizeof(uint32_t)),
                          (int64_t)(period_bytes(checker) / sizeof(uint32_t))};
}

/* Writes every period, or compares it. Returns whether any differed. */
static bool visit_on_host(const reduce_checker *checker, reduce_inputs inputs, bool writes) {
  const size_t period = period_bytes(checker), bytes = checker->bytes;
  const void *values = checker->values[inputs].period;
  char *input = checker->host.memory + GUARD_BYTES;
  bool changed = false;
#pragma omp parallel for reduction(|| : changed) if (bytes > 16 * period)
  for (size_t at = 0; at < bytes; at += period) {
    const size_t count = bytes - at < period ? bytes - at : period;
    if (writes)
      memcpy(input + at, values, count);
    else
      changed = changed || memcmp(input + at, values, count) != 0;
  }
  return changed;
}

static gemmlab_status load(reduce_checker *checker, bool on_host, reduce_inputs inputs) {
  side *at = on_host ? &checker->host : &checker->device;
  if (at->loaded == (int)inputs)
    return GEMMLAB_OK;
  at->loaded = (int)inputs;
  if (on_host) {
    visit_on_host(checker, inputs, true);
    return GEMMLAB_OK;
  }
  GEMMLAB_TRY_CUDA(cudaMemcpy(checker->device_period, checker->values[inputs].period, period_bytes(checker),
                              cudaMemcpyHostToDevice));
  GEMMLAB_TRY(repeat_on_device(device_words(checker)));
  return gemmlab_cuda_status(cudaDeviceSynchronize(), "writing the input");
}

static gemmlab_status find_change(const reduce_checker *checker, bool on_host, uint32_t *changed) {
  if (on_host) {
    *changed = visit_on_host(checker, (reduce_inputs)checker->host.loaded, false);
    return GEMMLAB_OK;
  }
  GEMMLAB_TRY_CUDA(cudaMemset(checker->device_changed, 0, sizeof *changed));
  GEMMLAB_TRY(compare_on_device(device_words(checker), checker->device_changed));
  return gemmlab_cuda_status(
      cudaMemcpy(changed, checker->device_changed, sizeof *changed, cudaMemcpyDeviceToHost),
      "reading the input");
}

bool reduce_stage(reduce_checker *checker, result *result) {
  return (!checker->host.memory || succeeds(load(checker, true, REDUCE_RANDOM), result)) &&
         (!checker->device.memory || succeeds(load(checker, false, REDUCE_RANDOM), result));
}

/* ---- A strategy's job ---- */

static gemmlab_status make_job(reduction_under_test *tested) {
  reduce_checker *checker = tested->checker;
  reduce_job *job = &tested->job;
  const size_t own_bytes = REDUCE_WORKSPACE_BYTES + RESULT_BYTES;
  if (is_on_host(tested)) {
    GEMMLAB_TRY(checker->host.memory ? GEMMLAB_OK : allocate_on_host(checker));
    job->workspace = must_have(calloc(1, own_bytes));
  } else {
    GEMMLAB_TRY(checker->device.memory ? GEMMLAB_OK : allocate_on_device(checker));
    GEMMLAB_TRY_CUDA(cudaMalloc(&job->workspace, own_bytes));
    GEMMLAB_TRY_CUDA(cudaMemset(job->workspace, 0, own_bytes));
  }
  job->input = (is_on_host(tested) ? checker->host : checker->device).memory + GUARD_BYTES;
  job->result = (char *)job->workspace + REDUCE_WORKSPACE_BYTES;
  return GEMMLAB_OK;
}

bool reduce_prepare(reduction_under_test *tested, const gemmlab_card *card, result *result) {
  tested->job = (reduce_job){.problem = tested->checker->problem, .card = *card};
  return succeeds(make_job(tested), result);
}

void reduce_release(reduction_under_test *tested) {
  if (is_on_host(tested))
    free(tested->job.workspace);
  else
    cudaFree(tested->job.workspace);
}

/* ---- The checks ---- */

static gemmlab_status set_up(const reduction_under_test *tested, reduce_inputs inputs) {
  GEMMLAB_TRY(load(tested->checker, is_on_host(tested), inputs));
  if (is_on_host(tested)) {
    memset(tested->job.result, POISON, RESULT_BYTES);
    return GEMMLAB_OK;
  }
  GEMMLAB_TRY_CUDA(cudaMemset(tested->job.result, POISON, RESULT_BYTES));
  return gemmlab_cuda_status(cudaDeviceSynchronize(), "spoiling the result");
}

static gemmlab_status fetch_result(const reduction_under_test *tested, long double *value) {
  reduce_result copy;
  if (!is_on_host(tested)) {
    GEMMLAB_TRY(gemmlab_cuda_status(cudaDeviceSynchronize(), "running the kernel"));
    GEMMLAB_TRY_CUDA(cudaMemcpy(&copy, tested->job.result, RESULT_BYTES, cudaMemcpyDeviceToHost));
  }
  *value = reduce_result_value(&tested->job.problem, is_on_host(tested) ? tested->job.result : &copy);
  return GEMMLAB_OK;
}

/* After a fault the input may hold anything. */
static bool forget_input(const reduction_under_test *tested) {
  (is_on_host(tested) ? &tested->checker->host : &tested->checker->device)->loaded = NOTHING_LOADED;
  return false;
}

static bool judge(const reduction_under_test *tested, reduce_inputs inputs, const char *calls,
                  result *result) {
  const reduce_values *values = &tested->checker->values[inputs];
  long double found = NAN;
  if (!succeeds(fetch_result(tested, &found), result))
    return forget_input(tested);
  const long double error = fabsl(found - values->answer);
  if (inputs == REDUCE_RANDOM)
    result->error = (double)(error == 0 ? 0 : error / fabsl(values->answer));
  if (error <= values->allowed_error)
    return true;
  const bool is_poison = isnan(found) && inputs != REDUCE_ZEROS;
  const char *cause = is_poison ? "it wrote no result, or read past the input" : INPUTS[inputs].likely_cause;
  result_fail(result, ROW_WRONG, "%s gave %.17Lg, not %.17Lg, on %" PRId64 " %s: %s", calls, found,
              values->answer, tested->job.problem.n, INPUTS[inputs].name, cause);
  return forget_input(tested);
}

static bool leaves_input(const reduction_under_test *tested, result *result) {
  uint32_t changed = 0;
  if (!succeeds(find_change(tested->checker, is_on_host(tested), &changed), result))
    return forget_input(tested);
  return !changed || result_fail(result, ROW_WRONG, "it changed its input") || forget_input(tested);
}

bool reduce_verify(const reduction_under_test *tested, gemmlab_stream stream, result *result) {
  for (reduce_inputs inputs = 0; inputs < REDUCE_INPUTS_COUNT; inputs++) {
    /* A long pass over the host's memory is slow, and zeros find nothing there that short ones miss. */
    if (inputs == REDUCE_ZEROS && is_on_host(tested) && tested->job.problem.n > REDUCE_PERIOD)
      continue;
    if (!succeeds(set_up(tested, inputs), result) ||
        !succeeds(tested->strategy->run(&tested->job, stream), result) ||
        !judge(tested, inputs, "it", result))
      return false;
  }
  return leaves_input(tested, result);
}

static bool judge_replay(const reduction_under_test *tested, reduce_inputs inputs, const replay *replay,
                         result *result) {
  return succeeds(set_up(tested, inputs), result) &&
         (replay->run(replay) || result_fail(result, ROW_CRASHED, "%s", gemmlab_last_error())) &&
         judge(tested, inputs, "the timed call", result);
}

bool reduce_recheck(const reduction_under_test *tested, const replay *replay, result *result) {
  if (is_on_host(tested))
    return judge_replay(tested, REDUCE_RANDOM, replay, result);
  return judge_replay(tested, REDUCE_SMALL_INTEGERS, replay, result) &&
         judge_replay(tested, REDUCE_RANDOM, replay, result) && leaves_input(tested, result);
}
