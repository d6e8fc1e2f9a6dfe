/* What one step of the main loop costs, where TMA reads the caller's operands. For the models of `wgmma` and
 * `wgmma_swapped`, in C. */
#pragma once

#include "hopper/direct_cost.h"

enum { ROW_BYTES = 128, MOST_STAGES = 16 };

/* An operand as TMA will see it. */
typedef struct side {
  int64_t lines;
  bool k_major;
  int alignment; /* of its rows, in bytes, up to ROW_BYTES */
  double copied_bytes;
} side;

/* A problem as a kernel sees it: `left` has the tile's rows, and `right` its columns. */
typedef struct product {
  const gemmlab_problem *problem;
  const gemmlab_card *card;
  bool transposed;
  side left, right;
  int element_bytes, c_bytes;
  int depth; /* of a step */
  double memory_us, copy_us;
  double l2_speed; /* for each SM, against an H100's */
} product;

product gemmlab_direct_product_of(const gemmlab_problem *problem, const gemmlab_card *card, bool swapped);

/* A cluster lies within one group of SMs, and the groups' sizes are even, but not all multiples of four. The
 * H100 and H200 have room for 120 of their 132 in clusters of four, and of eight. */
int gemmlab_usable_sms(const gemmlab_card *card, int cluster);

/* Of 128 bytes, that an operand has in a stage. */
int gemmlab_stage_rows(side side, int tile_lines, int sharers);

/* For a block's TMA to ask for its share of an operand's rows. */
double gemmlab_fetch_clocks(const product *on, side side, int tile_lines, int sharers, bool flush);

/* The stages in flight share the time that a load takes. */
double gemmlab_latency_clocks(const product *on, const gemmlab_schedule *schedule, int rows, double latency);

/* The slowest of some things that run side by side, and somewhat more where they are close. This is
 * gemmlab_overlap with a power of 8, without its cost. */
double gemmlab_slowest(const double limits[], int count);

/* A warpgroup's step of e4m3, in which it waits for its products and then adds them to its totals. */
double gemmlab_promoted_step_clocks(const product *on, int width);

double gemmlab_direct_step_clocks(const product *on, const gemmlab_schedule *schedule, double busy_share);
