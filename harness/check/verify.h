/* Decides whether a strategy's answers are right, and if not, why. docs/checking.md gives the method.
 *
 *   checker *checks = checker_create(&(check_case){.problem = problem, .seed = seed});
 *   for each strategy:  verify_before_timing(checks, &subject)
 *   time them all on checker_operands(checks, on_host)
 *   for each strategy:  verify_timed(checks, &subject, replay, context)
 *   checker_destroy(checks);
 */
#pragma once

#include "gemmlab.h"
#include "harness/check/inputs.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct check_case {
  gemmlab_problem problem;
  uint64_t seed;
  input_class inputs; /* what the timed calls see */
  int offset;         /* elements by which A, B and C miss a 256-byte boundary */
} check_case;

/* The strategy under test. Its descriptor lets a diagnosis plan other shapes. */
typedef struct check_subject {
  const gemmlab_strategy *strategy;
  int variant;           /* or GEMMLAB_ANY_VARIANT */
  gemmlab_plan *plan;    /* for the case's problem; the caller owns it */
  gemmlab_stream stream; /* the one that the timer's events are on */
  const char *selector;  /* the shell words that select it in a rerun command; NULL for a built-in strategy */
  int64_t multiples[3];  /* that M, N and K must be; 0 means any */
} check_subject;

typedef enum check_status { CHECK_RIGHT, CHECK_SKIPPED, CHECK_WRONG, CHECK_CRASHED } check_status;

enum { FINDING_NOTE_BYTES = 1024 };

typedef struct finding {
  check_status status;
  bool context_lost; /* a kernel faulted, perhaps during the diagnosis: this process can use CUDA no more */
  double error;      /* relative, in the Frobenius norm */
  double bits;       /* of precision, as that error implies */
  double score;      /* the worst element's error over eps * (|A| |B|) */
  uint64_t checksum; /* of C's bits */
  char note[FINDING_NOTE_BYTES]; /* one line: why it is not right, or a remark on the method, or empty */
} finding;

/* One case's operands and CPU references, shared by all strategies. Both are made when first needed. */
typedef struct checker checker;

/* A dense C = op(A) * op(B). */
gemmlab_problem dense_problem(gemmlab_type type, int64_t m, int64_t n, int64_t k, bool trans_a, bool trans_b);

/* Bytes that a checker takes where the operands live, and on the host for its references. */
double checker_operand_bytes(const gemmlab_problem *problem);
double checker_reference_bytes(const gemmlab_problem *problem);

/* NULL if the host has no memory left. Touches no GPU. */
checker *checker_create(const check_case *the_case);
void checker_destroy(checker *checks);

/* The operands to time on, once a verify call has used that side. Their addresses never change, and
 * verify_before_timing and verify_timed leave the case's own inputs in them. */
const gemmlab_operands *checker_operands(const checker *checks, bool on_host);

/* Calls the plan three to five times, on exact and on real inputs at the same addresses. The figures are for
 * the case's own inputs. CHECK_SKIPPED means too little memory, or a class that the type lacks. */
finding verify_before_timing(checker *checks, const check_subject *subject);

/* Enqueues the timed work again on the subject's stream: the graph that was timed, or one cold call. */
typedef gemmlab_status (*replay_function)(void *context);

/* Judges what `replay` writes, on the timed inputs and then on others at the same addresses. For beta == 0.
 */
finding verify_timed(checker *checks, const check_subject *subject, replay_function replay, void *context);

/* Tries a few small odd and non-square shapes, rounded up to the subject's multiples, and passes over those
 * that it refuses. Needs no plan. */
finding verify_probes(const check_subject *subject, gemmlab_type type, uint64_t seed);

/* One call on one class of inputs, which stay in the operands. A `limit` above 0 replaces the class's own
 * limit on the score. */
finding verify_inputs(checker *checks, const check_subject *subject, input_class inputs, double limit);

/* The class to use if there is time for only one call. */
input_class most_telling_class(const gemmlab_problem *problem);

/* verify_before_timing with a checker and a plan of its own. A refusal gives CHECK_SKIPPED. */
finding verify_case(const check_case *the_case, const check_subject *subject);

#ifdef __cplusplus
}
#endif
