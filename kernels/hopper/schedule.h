/* How a problem is cut into work for the Hopper pipeline. A cost model chooses it, and scheduler.cuh follows
 * it. Pure functions. */
#pragma once

#include "output/stream_k.h"

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A block computes bm x bn of C. A cluster is cluster_m x cluster_n blocks, which share what they load;
 * each is a power of two. */
typedef struct gemmlab_hopper_tile {
  int bm, bn;
  int stages;
  int cluster_m, cluster_n;
} gemmlab_hopper_tile;

typedef struct gemmlab_schedule {
  gemmlab_hopper_tile tile;
  int rows, columns; /* of cluster tiles in C */
  int clusters;      /* for each split of K; they take the cluster tiles in turn */
  int steps, steps_per_split, splits;
  gemmlab_stream_k stream;
  /* A tile that would start past these starts there, and so ends with C. It overlaps its neighbour, and
   * stores the same values there. */
  int last_row, last_column;
  int prefetch_steps; /* that a block has L2 fetch while it waits for the kernel before it */
  /* A block lets the next kernel start once it has asked for all its steps, and not before that wait. */
  bool hands_over_after_loads;
  int blocks_per_sm;  /* for a flexible tile: it has as many of its stages as leave room for so many */
  bool goes_across;   /* the clusters take the tiles row by row, not down the columns of a band */
  bool stores_by_tma; /* where it can */
  bool transposed;    /* the tiles are of the transpose of C: their rows are B's lines */
  double estimate_us;
} gemmlab_schedule;

/* Whole tiles for up to `resident` clusters. The estimate is 0, or INFINITY if there are too many tiles. */
gemmlab_schedule gemmlab_tile_schedule(int64_t m, int64_t n, int64_t steps, gemmlab_hopper_tile tile,
                                       int64_t resident);

/* Cuts K into at most `splits` equal ranges, each for blocks of its own. False if that leaves K whole. */
bool gemmlab_split_schedule(gemmlab_schedule *schedule, int64_t splits);

/* Shares the tiles that do not fill a wave of `resident` clusters among at most `sharers` of those. False if
 * no tile would be cut. */
bool gemmlab_stream_schedule(gemmlab_schedule *schedule, int resident, int sharers);

#ifdef __cplusplus
}
#endif
