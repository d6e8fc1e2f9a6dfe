/* Reductions of an array to one number, by any of several strategies. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum reduce_op {
  REDUCE_SUM,    /* of f32 into a float, of f64 into a double, or of i32 into an int64_t */
  REDUCE_ENERGY, /* of i32 counts, none negative, into a double: the sum of (count / total)^2 */
} reduce_op;

typedef struct reduce_problem {
  reduce_op op;
  gemmlab_type type;
  int64_t n; /* at least 1 */
} reduce_problem;

enum { REDUCE_WORKSPACE_BYTES = 1 << 20 };

/* The pointers are the host's for a GEMMLAB_ON_HOST strategy, and otherwise the device's. */
typedef struct reduce_job {
  reduce_problem problem;
  gemmlab_card card;
  const void *input; /* aligned to 16 bytes */
  void *result;
  void *workspace; /* this job's own REDUCE_WORKSPACE_BYTES, zeroed before the first run */
} reduce_job;

typedef struct reduce_strategy {
  const char *name;
  const char *idea; /* one line */
  unsigned flags;   /* GEMMLAB_BASELINE, GEMMLAB_ON_HOST */
  int rung;         /* lists are sorted by it */

  /* A GPU strategy only enqueues its work, so that it can be captured in a graph. */
  gemmlab_status (*run)(const reduce_job *job, gemmlab_stream stream);
} reduce_strategy;

/* The strategies in the order of the ladder; NULL past the last. */
const reduce_strategy *reduce_strategy_at(size_t index);

#ifdef __cplusplus
}
#endif
