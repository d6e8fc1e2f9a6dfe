/* Reductions tried outside the benchmark, on a card or on the emulator. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "harness/measure/result.h"
#include "reduce/reduction.h"

struct reduce_checker;

enum { OPERATION_COUNT = 4 };

/* Sums of f32, f64 and i32, then energy. */
reduce_problem operation_at(int index, int64_t n);

/* What the benchmark's checks make of the strategy. */
result check_reduction(const reduce_strategy *strategy, reduce_problem problem);
result check_reduction_with(struct reduce_checker *checker, const reduce_strategy *strategy);

/* The strategy's answer for `values`, which are on the host. NAN if it fails. */
long double reduce_given(const reduce_strategy *strategy, reduce_problem problem, const void *values);

/* The first known answer that the strategy gets wrong, in words; NULL if there is none. */
const char *wrong_known_answer(const reduce_strategy *strategy);

/* Wrong kernels for sums of f32. */
extern const reduce_strategy barrier_across_blocks, unrolled_last_warp, overwrites_its_input;

#ifdef __cplusplus
}
#endif
