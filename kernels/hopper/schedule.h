/* How a problem is cut into work for the Hopper pipeline. cost.h chooses it, and scheduler.cuh follows it. */
#pragma once

/* A block computes bm x bn of C. A cluster is cluster_m x cluster_n blocks, which share what they load. */
typedef struct gemmlab_hopper_tile {
  int bm, bn;
  int stages;
  int cluster_m, cluster_n;
} gemmlab_hopper_tile;

typedef struct gemmlab_schedule {
  int rows, columns; /* of cluster tiles in C */
  int clusters;      /* for each split of K; they take the cluster tiles in turn */
  int steps, steps_per_split, splits;
  int row_stride; /* 1, or 2 for alternate_rows.cuh */
  /* A tile that would start past these starts there, and so ends with C. It overlaps its neighbour, and
   * stores the same values there. */
  int last_row, last_column;
  double estimate_us;
} gemmlab_schedule;
