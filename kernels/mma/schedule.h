/* The host's half of the mma.sync kernels: their tile shapes, how K is split, and what that will cost. */
#pragma once

#include "common/kept.h"
#include "cost/rates.h"
#include "gemmlab.h"
#include "output/stream_k.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A block computes bm x bn accumulators, and a warp wm x wn of them. A stage holds bk values of K. A tile too
 * small to occupy enough warps is computed `slices` times over, by groups of warps that each take a slice of
 * a stage. */
typedef struct gemmlab_mma_shape {
  int bm, bn, bk, wm, wn, slices, stages;
  int blocks_per_sm; /* that the registers must leave room for */
  bool reads_ahead;  /* whether a warp holds its next fragments while it multiplies */
  /* The longest copies are functions. The kernel then compiles sooner, and a cold call has less code to jump
   * over; but a loop that is short of registers slows down. */
  bool calls;
  bool own_rings; /* each slice is one warp, which copies its own values and waits for no other */
  bool streams;   /* it has the code for stream-K */
} gemmlab_mma_shape;

/* K is cut into `splits` of `depth`, one for each block along z. They are added up by the blocks themselves
 * if these form a cluster, and else by gemmlab_split_k_reduce. */
typedef struct gemmlab_mma_split {
  int splits, depth;
  bool in_cluster;
} gemmlab_mma_split;

struct gemmlab_mma_grid;

typedef struct gemmlab_mma_kernel {
  gemmlab_mma_shape shape;
  size_t shared_bytes, cluster_bytes; /* a block in a cluster needs both; no clusters if the second is 0 */
  gemmlab_status (*launch)(const gemmlab_job *job, const gemmlab_operands *operands,
                           const struct gemmlab_mma_grid *grid, gemmlab_stream stream);
} gemmlab_mma_kernel;

/* The kernels of one type. */
typedef struct gemmlab_mma_family {
  gemmlab_unit unit;
  int products;            /* multiply-adds on that unit for one of the problem */
  const char *word_clocks; /* the name of its coefficient for one word of a fragment */
  int count;
  const gemmlab_mma_kernel *kernels;
  const gemmlab_mma_kernel *streaming; /* NULL, or one more, for stream-K alone */
} gemmlab_mma_family;

/* Variant v is kernel v / GEMMLAB_MMA_SPLITS of the family with the (v % GEMMLAB_MMA_SPLITS)-th way to split.
 * Variant GEMMLAB_MMA_STREAM_K is its streaming kernel. */
enum {
  GEMMLAB_MMA_SPLITS = 6,
  GEMMLAB_MMA_MOST_KERNELS = 6,
  GEMMLAB_MMA_STREAM_K = GEMMLAB_MMA_MOST_KERNELS * GEMMLAB_MMA_SPLITS,
};

/* With stream-K, the workspace has a counter for each slot, and then the slots. */
enum { GEMMLAB_MMA_COUNTER_BYTES = 8192 };

/* One variant, applied to one problem on one card. */
typedef struct gemmlab_mma_grid {
  const gemmlab_mma_kernel *kernel; /* NULL if the variant does not suit them */
  gemmlab_mma_split split;
  gemmlab_stream_k stream;
  int64_t blocks; /* for each split */
  size_t shared_bytes;
} gemmlab_mma_grid;

/* Microseconds for the kernel alone, without gemmlab_split_k_reduce. */
double gemmlab_mma_cost_us(const gemmlab_mma_family *family, const gemmlab_mma_grid *grid,
                           const gemmlab_problem *problem, const gemmlab_card *card);

/* Blocks that an SM holds at once. */
int gemmlab_mma_resident(const gemmlab_mma_grid *grid, const gemmlab_card *card);

const char *gemmlab_mma_refuse(const gemmlab_problem *problem, const gemmlab_card *card);

/* A descriptor's functions, for one family. Its `release` is gemmlab_free_kept. */
double gemmlab_mma_estimate(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                            const gemmlab_card *card, int variant);
double gemmlab_mma_estimate_fallback(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                                     const gemmlab_card *card, int variant);
/* Of each of `splits` ranges of K. */
int64_t gemmlab_mma_split_depth(int64_t k, int64_t splits);

gemmlab_status gemmlab_mma_plan(const gemmlab_mma_family *family, gemmlab_job *job);
gemmlab_status gemmlab_mma_run(const gemmlab_job *job, const gemmlab_operands *operands,
                               gemmlab_stream stream);

extern const gemmlab_mma_family gemmlab_mma_f64, gemmlab_mma_i32, gemmlab_mma_tf32, gemmlab_mma_f16,
    gemmlab_mma_bf16;

#ifdef __cplusplus
}
#endif
