/* How many tiles a batch or groups have, and what a kernel that takes them one by one will cost. The models
 * follow from the card's rates, and from constants that were fitted to batches on an H200. */
#pragma once

#include "common/arithmetic.h"
#include "cost/rates.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For groups, the most that any ends can give. INT64_MAX past 2^31 - 1, which is all that a grid holds. */
int64_t gemmlab_most_batch_tiles(const gemmlab_problem *problem, int bm, int bn);

double gemmlab_likely_batch_tiles(const gemmlab_problem *problem, int bm, int bn);

/* A count of elements with the same power of two in it as all the steps between the rows of an operand's
 * tiles. A group may start at any row, which in a transposed A is any element. */
static inline int64_t gemmlab_row_steps_a(const gemmlab_problem *problem) {
  return problem->lda | problem->stride_a | (problem->groups > 0 && problem->trans_a);
}

static inline int64_t gemmlab_row_steps_b(const gemmlab_problem *problem) {
  return problem->ldb | problem->stride_b;
}

/* Microseconds to read every A and B once and write every C. */
double gemmlab_batch_traffic_us(const gemmlab_problem *problem, const gemmlab_card *card);

/* The time of a kernel whose memory traffic, arithmetic and waiting overlap, though not perfectly. */
double gemmlab_overlapped_us(const gemmlab_problem *problem, double memory_us, double arithmetic_us,
                             double waiting_us);

/* How many more copies than one it takes to move 16 bytes of rows that lie so many elements apart. */
int gemmlab_extra_copies(const gemmlab_problem *problem, int64_t row_steps);

/* The fields after `store_depth` may be left 0. */
typedef struct gemmlab_batch_tile {
  int bm, bn, bk;
  int blocks_per_sm; /* 0 where a producer hides the waits for memory */
  gemmlab_unit unit;
  double unit_share;  /* of the unit's rate that the main loop reaches */
  double store_depth; /* the values of K that take as long as starting and ending a tile */

  double store_clocks,
      ragged_store_clocks;            /* for each element of C; more where rows do not divide into 16 bytes */
  double stage_clocks, stage_wait_us; /* beyond the arithmetic, and beyond a wait for L2 */
  int part_rows, part_columns;        /* such parts of a tile are skipped where they lie outside C */
  int together;                       /* so many tiles go to an SM at once */
} gemmlab_batch_tile;

/* INFINITY if there are too many tiles, or the card lacks the unit. */
double gemmlab_batch_tiles_us(const gemmlab_batch_tile *tile, const gemmlab_problem *problem,
                              const gemmlab_card *card);

#ifdef __cplusplus
}
#endif
