/* The ways in which one shape can lie in memory. */
#pragma once

#include "harness/base/features.h"
#include "harness/check/checker.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A dense C = op(A) * op(B). */
gemmlab_problem dense_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a, bool trans_b);

typedef enum padding {
  PADDING_NONE,
  PADDING_ALIGNED, /* rows start at multiples of 16 elements, so vector loads meet ragged edges */
  PADDING_ODD,
} padding;

padding padding_of(const gemmlab_problem *problem);

/* Whether each item of every operand starts where the one before ends. */
bool has_dense_items(const gemmlab_problem *problem);

/* The four transposes, each dense, with either padding, and with pointers one element off; with several alpha
 * and beta spread over them. Layout 0 is the plain C = A * B. */
enum { LAYOUT_COUNT = 17 };
check_case case_in_layout(gemmlab_type type, int64_t m, int64_t n, int64_t k, int layout);

/* The same with a batch, groups, an epilogue or another output. Past the first four layouts, items have gaps
 * between them, stand side by side in each row, or share A or B. */
check_case featured_case(gemmlab_type type, int64_t m, int64_t n, int64_t k, features extras, int layout);

/* The case with each named operand transposed once more. */
check_case case_transposed(const check_case *the_case, bool a, bool b);

/* The case with every row padded to a multiple of 16 elements, if one is not already. */
check_case case_aligned(const check_case *the_case);

/* The case at other sizes, in the same layout. */
check_case case_reshaped(const check_case *the_case, int64_t m, int64_t n, int64_t k);

#ifdef __cplusplus
}
#endif
