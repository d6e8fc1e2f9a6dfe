/* The plain loop, on one core. Its sums are wider than the elements: a float that takes in one value after
 * another would soon round them away. */
#include "reduce/reduction.h"

static float sum_f32(const float *values, int64_t n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < n; i++)
    sum += values[i];
  return (float)sum;
}

static double sum_f64(const double *values, int64_t n) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < n; i++)
    sum += values[i];
  return sum;
}

static int64_t sum_i32(const int32_t *values, int64_t n) {
  int64_t sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < n; i++)
    sum += values[i];
  return sum;
}

static double energy(const uint32_t *counts, int64_t n) {
  __uint128_t total = 0, squares = 0;
  for (int64_t i = 0; i < n; i++) {
    total += counts[i];
    squares += (uint64_t)counts[i] * counts[i];
  }
  return total ? (double)squares / ((double)total * (double)total) : 0;
}

static gemmlab_status run(const reduce_job *job, gemmlab_stream stream) {
  (void)stream;
  const reduce_problem *problem = &job->problem;
  if (problem->op == REDUCE_ENERGY)
    *(double *)job->result = energy(job->input, problem->n);
  else if (problem->type == GEMMLAB_F64)
    *(double *)job->result = sum_f64(job->input, problem->n);
  else if (problem->type == GEMMLAB_I32)
    *(int64_t *)job->result = sum_i32(job->input, problem->n);
  else
    *(float *)job->result = sum_f32(job->input, problem->n);
  return GEMMLAB_OK;
}

const reduce_strategy reduce_strategy_cpu_loop = {
    .name = "cpu_loop",
    .idea = "a loop on one core of the CPU",
    .flags = GEMMLAB_ON_HOST,
    .rung = 1000,
    .run = run,
};
