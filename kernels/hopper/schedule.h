/* How the Hopper pipeline cuts a problem into tiles, and how long that takes. Pure functions. */
#pragma once

#include "cost/rates.h"
#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A block keeps one bit for each of its tiles. */
#define GEMMLAB_MOST_TILES_PER_BLOCK 32

/* A block computes bm x bn sums. A cluster is cluster_m x cluster_n blocks, at most two, which share what
 * they load. */
typedef struct gemmlab_hopper_tile {
  int bm, bn;
  int stages;
  int cluster_m, cluster_n;
} gemmlab_hopper_tile;

/* What slows TMA down on an operand that it reads where the caller has it. */
typedef struct gemmlab_hopper_operand {
  bool straddles;   /* every other stored row starts in the middle of a sector */
  bool along_lines; /* stored rows run along the lines, not along K, so the edge of C may cut through a box */
} gemmlab_hopper_operand;

/* What one step of the main loop does for a type. */
typedef struct gemmlab_hopper_step {
  int depth;         /* values of K */
  int line_bytes;    /* loaded for each row and column of the tile */
  int products;      /* tensor-core products for each true one */
  gemmlab_unit unit; /* that computes them */
  bool packed;       /* the operands were written by the pass just before */
  int guard_clocks;  /* spent on checking a tile */
  /* Where `a` straddles and its rows run along K, the kernel must be able to follow a row_stride of 2. */
  gemmlab_hopper_operand a, b;
} gemmlab_hopper_step;

typedef struct gemmlab_schedule {
  int rows, columns; /* of cluster tiles in C */
  int clusters;      /* for each part of K; they take the cluster tiles in turn */
  int steps, steps_per_part, parts;
  /* 2 if tiles take the even and the odd rows of C by turns. Where those rows of A start in the middle of a
   * sector, the tile starts half a sector before K does, and `steps` allows for that. */
  int row_stride;
  /* A tile that would start past these starts there, and so ends with C. It computes some of its neighbour's
   * sums again, and stores the same values. */
  int last_row, last_column;
  double estimate_us;
} gemmlab_schedule;

/* With `split`, K is cut into the number of parts, two or more, that has the lowest estimate. The estimate is
 * INFINITY if there is none. */
gemmlab_schedule gemmlab_hopper_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                         gemmlab_hopper_tile tile, gemmlab_hopper_step step, bool split);

/* What a pass that reads and rewrites `bytes` of operands adds to the estimate. */
double gemmlab_pack_us(const gemmlab_card *card, double bytes);

/* The `refuse` of every strategy on this pipeline. */
const char *gemmlab_hopper_refusal(const gemmlab_problem *problem, const gemmlab_card *card);

#ifdef __cplusplus
}
#endif
