/* The cost model of the Hopper pipeline on packed operands, and the schedule that it finds best. Pure
 * functions. */
#pragma once

#include "cost/rates.h"
#include "hopper/schedule.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What one step of the main loop does for a type. */
typedef struct gemmlab_hopper_step {
  int depth;         /* values of K */
  int line_bytes;    /* loaded for each row and column of the tile */
  int products;      /* tensor-core products for each true one */
  gemmlab_unit unit; /* that computes them */
  int guard_clocks;  /* spent on checking a tile */
} gemmlab_hopper_step;

/* With `split`, K is cut into the number of splits, two or more, that has the lowest estimate. The estimate
 * is INFINITY if there is none. */
gemmlab_schedule gemmlab_hopper_schedule(const gemmlab_problem *problem, const gemmlab_card *card,
                                         gemmlab_hopper_tile tile, gemmlab_hopper_step step, bool split);

/* What adding up split-K's partial sums adds to the estimate; 0 for one split. */
double gemmlab_second_kernel_us(const gemmlab_problem *problem, const gemmlab_card *card, int splits);

/* What a pass that reads and rewrites `bytes` of operands adds to the estimate. */
double gemmlab_pack_us(const gemmlab_card *card, double bytes);

/* The `refuse` of every strategy on this pipeline. */
const char *gemmlab_hopper_refusal(const gemmlab_problem *problem, const gemmlab_card *card);

#ifdef __cplusplus
}
#endif
