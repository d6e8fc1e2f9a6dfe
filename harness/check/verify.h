/* Decides whether a strategy's answers are right, and if not, why. docs/checking.md gives the method.
 *
 *   checker *checks = checker_create(&(check_case){.problem = problem, .seed = seed});
 *   for each strategy:  verify_before_timing(checks, &tested)
 *   time them all on checker_operands(checks, on_host)
 *   for each strategy:  verify_timed(checks, &tested, replay, context)
 *   checker_destroy(checks);
 */
#pragma once

#include "harness/check/layouts.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum check_status { CHECK_RIGHT, CHECK_SKIPPED, CHECK_WRONG, CHECK_CRASHED } check_status;

enum { FINDING_NOTE_BYTES = 1024 };

typedef struct finding {
  check_status status;
  bool context_lost; /* a kernel faulted, perhaps during the diagnosis: this process can use CUDA no more */
  bool flushes_subnormals;       /* a user's kernel, which is right but for that */
  bool reads_c;                  /* likewise: it takes beta, and reads C even when that is 0 */
  double error;                  /* relative, in the Frobenius norm */
  double bits;                   /* of precision, as that error implies */
  double score;                  /* the worst element's error over eps * (|A| |B|) */
  int sum_bits;                  /* that an e4m3 kernel's sums keep; 0 if it was not measured */
  uint64_t checksum;             /* of C's bits */
  char note[FINDING_NOTE_BYTES]; /* one line: why it is not right, or a remark on the method, or empty */
} finding;

/* Judges three to six calls, on exact and on real inputs at the same addresses, and under each condition
 * below. The figures are for the case's own inputs. CHECK_SKIPPED means too little memory, or a class that
 * the type lacks. */
finding verify_before_timing(checker *checks, const kernel_under_test *tested);

/* Judges what `replay` writes, on other inputs and then on the timed ones. For beta == 0. */
finding verify_timed(checker *checks, const kernel_under_test *tested, replay_function replay, void *context);

/* Puts the case's own inputs in place, runs `replay` once, and judges what it leaves. */
finding verify_replay(checker *checks, const kernel_under_test *tested, replay_function replay,
                      void *context);

/* Tries a few small odd and non-square shapes, in the kernel's layout and rounded up to its multiples, and
 * passes over those that it refuses. One that takes beta gets several alphas and betas. They have the type of
 * `like`, and in 8 bits its scaling and output. Needs no plan. */
finding verify_probes(const kernel_under_test *tested, const gemmlab_problem *like, uint64_t seed);

/* One call on one class of inputs, which stay in the operands. A `limit` above 0 replaces the class's own
 * limit on the score. */
finding verify_inputs(checker *checks, const kernel_under_test *tested, input_class inputs, double limit);

/* The conditions of a call, as bits. Only the first two differ for a kernel on the host. */
enum {
  CALL_PLAIN = 1,
  CALL_COLD = 2, /* and with finite rubbish in C */
  CALL_BEHIND_WRITER =
      4, /* behind a kernel that releases its dependents early, and writes the operands late */
  CALL_BACK_TO_BACK = 8,
  CONDITION_SETS = 4,
};

/* As verify_inputs, with one call for each bit in `chosen`. */
finding verify_conditions(checker *checks, const kernel_under_test *tested, input_class inputs, double limit,
                          unsigned chosen);

/* The class to use if there is time for only one call. */
input_class most_telling_class(const gemmlab_problem *problem);

/* verify_before_timing with a checker and a plan of its own. A refusal gives CHECK_SKIPPED. */
finding verify_case(const check_case *the_case, const kernel_under_test *tested);

#ifdef __cplusplus
}
#endif
