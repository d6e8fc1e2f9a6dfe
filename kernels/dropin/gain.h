/* Where gemmlab is expected to beat cuBLAS. There is no model of cuBLAS's time, so these are the kinds of
 * product that win wherever they were measured. */
#pragma once

#include "gemmlab.h"

/* From the problem alone, so that most calls that go to cuBLAS cost no call of CUDA's. */
bool problem_may_gain(const gemmlab_problem *problem);

/* For such a problem, once it has a plan that computes with `arithmetic`. */
bool plan_gains(const gemmlab_problem *problem, const gemmlab_card *card, const char *arithmetic);
