/* A case, a kernel to check on it, and the checker that holds the case's operands and references. */
#pragma once

#include "harness/check/inputs.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct check_case {
  gemmlab_problem problem;
  uint64_t seed;
  input_class inputs; /* what the timed calls see */
  int offset;         /* elements by which the operands miss a 256-byte boundary */
  bool unguarded;     /* buffers of the exact size, so that compute-sanitizer sees every stray access */
  bool unit_scales;   /* for a diagnosis */
} check_case;

/* The strategy under test. Its descriptor lets a diagnosis plan other shapes. */
typedef struct kernel_under_test {
  const gemmlab_strategy *strategy;
  int variant;           /* or GEMMLAB_ANY_VARIANT */
  gemmlab_plan *plan;    /* for the case's problem; the caller owns it */
  gemmlab_stream stream; /* the one that the timer's events are on */
  const char *selector;  /* the shell words that select it in a rerun command; NULL for a built-in strategy */
  int64_t multiples[3];  /* that M, N and K must be; 0 means any */
  bool trans_a, trans_b; /* the layout that it is probed in */
  bool column_major;     /* its own m and n are the problem's N and M */
  bool is_python;
  unsigned beta_types; /* GEMMLAB_TYPE_BIT of those in which it is a user's function with alpha and beta */
  unsigned unscaled_types;         /* and of those in which it takes no scales, so that they must be 1 */
  const gemmlab_out_type *outputs; /* for each type, the only C that a user's function takes; or NULL */
} kernel_under_test;

/* Enqueues the timed work again on the kernel's stream: the graph that was timed, or one cold call. */
typedef gemmlab_status (*replay_function)(void *context);

/* One case's operands and CPU references, shared by all strategies. Both are made when first needed. */
typedef struct checker checker;

/* Bytes that a checker takes where the operands live, and on the host for its references. */
double checker_operand_bytes(const gemmlab_problem *problem);
double checker_reference_bytes(const gemmlab_problem *problem);

/* Plans the case's problem. A baseline learns the ends of its groups, which are drawn from the case's seed.
 */
gemmlab_status plan_for_case(gemmlab_plan **plan, const gemmlab_strategy *strategy, int variant,
                             const check_case *the_case);

/* NULL if the host has no memory left. Touches no GPU. */
checker *checker_create(const check_case *the_case);
void checker_destroy(checker *checks);

/* The operands to time on, once a verify call has used that side. Their addresses never change, and
 * the checks before and after timing leave the case's own inputs in them. */
const gemmlab_operands *checker_operands(const checker *checks, bool on_host);

/* The device's buffer that holds A, B, C, the bias, the groups' ends or the scales (0 to 6), with its guard
 * bands. One that the problem does not use has no bytes. */
void *checker_buffer(const checker *checks, int matrix, size_t *bytes);

/* Puts the case's own inputs in place. */
gemmlab_status checker_stage(checker *checks, const kernel_under_test *tested);

const check_case *checker_case(const checker *checks);

#ifdef __cplusplus
}
#endif
