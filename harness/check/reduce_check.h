/* Decides whether a reduction's answers are right. docs/reduction.md gives the method. */
#pragma once

#include "harness/check/reduce_values.h"
#include "harness/measure/benchmark.h"

/* One problem's inputs and answers, shared by all strategies. */
typedef struct reduce_checker reduce_checker;

/* One strategy on that problem. */
typedef struct reduction_under_test {
  reduce_checker *checker;
  const reduce_strategy *strategy;
  reduce_job job;
} reduction_under_test;

reduce_checker *reduce_checker_create(const reduce_problem *problem, uint64_t seed);
void reduce_checker_destroy(reduce_checker *checker);

/* A function that returns false has said why in `result`. */

/* Makes the kernel's job. reduce_release follows only if this succeeds. */
bool reduce_prepare(reduction_under_test *tested, const gemmlab_card *card, result *result);
void reduce_release(reduction_under_test *tested);

/* Runs the strategy on each kind of input, at the same addresses, and sets the result's error. */
bool reduce_verify(const reduction_under_test *tested, gemmlab_stream stream, result *result);

/* Puts the inputs to be timed in place. */
bool reduce_stage(reduce_checker *checker, result *result);

/* Judges what the timed calls leave. */
bool reduce_recheck(const reduction_under_test *tested, const replay *replay, result *result);
