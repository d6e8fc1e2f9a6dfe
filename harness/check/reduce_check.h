/* Decides whether a reduction's answers are right. docs/reduction.md gives the method. */
#pragma once

#include "harness/check/reduce_values.h"
#include "harness/measure/benchmark.h"

/* One problem's inputs and answers, shared by all strategies. */
typedef struct reduce_checker reduce_checker;

/* One strategy on that problem. */
typedef struct reduce_subject {
  reduce_checker *checker;
  const reduce_strategy *strategy;
  reduce_job job;
} reduce_subject;

reduce_checker *reduce_checker_create(const reduce_problem *problem, uint64_t seed);
void reduce_checker_destroy(reduce_checker *checker);

/* A function that returns false has said why in `result`. */

/* Makes the subject's job. reduce_release follows only if this succeeds. */
bool reduce_prepare(reduce_subject *subject, const gemmlab_card *card, result *result);
void reduce_release(reduce_subject *subject);

/* Runs the strategy on each kind of input, at the same addresses, and sets the result's error. */
bool reduce_verify(const reduce_subject *subject, gemmlab_stream stream, result *result);

/* Puts the inputs to be timed in place. */
bool reduce_stage(reduce_checker *checker, result *result);

/* Judges what the timed calls leave. */
bool reduce_recheck(const reduce_subject *subject, const replay *replay, result *result);
