#include "tests/support/reduce_trials.h"

#include "harness/check/reduce_check.h"

#include <cuda_runtime_api.h>
#include <math.h>

reduce_problem operation_at(int index, int64_t n) {
  static const gemmlab_type types[OPERATION_COUNT] = {GEMMLAB_F32, GEMMLAB_F64, GEMMLAB_I32, GEMMLAB_I32};
  return (reduce_problem){index == OPERATION_COUNT - 1 ? REDUCE_ENERGY : REDUCE_SUM, types[index], n};
}

static bool run_calls(const replay *replay) {
  const reduction_under_test *tested = replay->context;
  for (int call = 0; call < replay->calls; call++)
    if (tested->strategy->run(&tested->job, NULL) != GEMMLAB_OK)
      return false;
  return true;
}

static bool prepare(reduction_under_test *tested, result *outcome) {
  gemmlab_card card = {0};
  if (!(tested->strategy->flags & GEMMLAB_ON_HOST) && gemmlab_current_card(&card) != GEMMLAB_OK)
    return result_fail(outcome, ROW_SKIPPED, "%s", gemmlab_last_error());
  return reduce_prepare(tested, &card, outcome);
}

result check_reduction_with(reduce_checker *checker, const reduce_strategy *strategy) {
  result outcome = {0};
  reduction_under_test tested = {.checker = checker, .strategy = strategy};
  if (prepare(&tested, &outcome)) {
    if (reduce_verify(&tested, NULL, &outcome))
      reduce_recheck(&tested, &(replay){.calls = 2, .run = run_calls, .context = &tested}, &outcome);
    reduce_release(&tested);
  }
  return outcome;
}

result check_reduction(const reduce_strategy *strategy, reduce_problem problem) {
  reduce_checker *checker = reduce_checker_create(&problem, 1);
  const result outcome = check_reduction_with(checker, strategy);
  reduce_checker_destroy(checker);
  return outcome;
}

long double reduce_given(const reduce_strategy *strategy, reduce_problem problem, const void *values) {
  result outcome = {0};
  reduction_under_test tested = {.checker = reduce_checker_create(&problem, 1), .strategy = strategy};
  long double answer = NAN;
  if (prepare(&tested, &outcome)) {
    reduce_job job = tested.job;
    const bool on_host = strategy->flags & GEMMLAB_ON_HOST;
    if (on_host)
      job.input = values;
    else
      cudaMemcpy((void *)job.input, values, (size_t)problem.n * gemmlab_type_size(problem.type),
                 cudaMemcpyHostToDevice);
    reduce_result found;
    if (strategy->run(&job, NULL) == GEMMLAB_OK &&
        (on_host || cudaMemcpy(&found, job.result, sizeof found, cudaMemcpyDeviceToHost) == cudaSuccess))
      answer = reduce_result_value(&problem, on_host ? job.result : &found);
    reduce_release(&tested);
  }
  reduce_checker_destroy(tested.checker);
  return answer;
}

const char *wrong_known_answer(const reduce_strategy *strategy) {
  enum { SIDE = 4, FEW = SIDE * SIDE, MANY = 9001 };
  static float singles[FEW];
  static double doubles[FEW];
  static int32_t counts[FEW], zeros[MANY], largest[MANY], least[MANY];
  for (int i = 0; i < FEW; i++)
    singles[i] = doubles[i] = counts[i] = i;
  for (int i = 0; i < MANY; i++) {
    largest[i] = INT32_MAX;
    least[i] = INT32_MIN;
  }
  const struct {
    const char *what;
    reduce_problem problem;
    const void *values;
    long double answer, allowed_error;
  } cases[] = {
      {"the f32 sum of 0 to 15", {REDUCE_SUM, GEMMLAB_F32, FEW}, singles, 120, 0},
      {"the f64 sum of 0 to 15", {REDUCE_SUM, GEMMLAB_F64, FEW}, doubles, 120, 0},
      {"the i32 sum of 0 to 15", {REDUCE_SUM, GEMMLAB_I32, FEW}, counts, 120, 0},
      {"the energy of 0 to 15", {REDUCE_ENERGY, GEMMLAB_I32, FEW}, counts, 0.086111, 5e-7},
      {"the energy of zeros", {REDUCE_ENERGY, GEMMLAB_I32, MANY}, zeros, 0, 0},
      {"the energy of the largest counts", {REDUCE_ENERGY, GEMMLAB_I32, MANY}, largest, 1.0L / MANY, 1e-18},
      {"the sum of the least integers", {REDUCE_SUM, GEMMLAB_I32, MANY}, least, -0x1p31L * MANY, 0},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!(fabsl(reduce_given(strategy, cases[i].problem, cases[i].values) - cases[i].answer) <=
          cases[i].allowed_error))
      return cases[i].what;
  return NULL;
}
