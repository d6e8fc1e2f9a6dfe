#include "mma/schedule.h"

#include "common/arithmetic.h"
#include "common/kept.h"
#include "cost/fallback_cost.h"
#include "output/split_k.h"

#include <math.h>

enum {
  DEPTH_MULTIPLE = 16, /* keeps the start of every split as aligned as the first */
  MOST_DEPTH = 1 << 30,
  LONG_K = 4096,
};

/* K is split over a cluster of so many blocks, or until each SM has so many, or not at all. */
static const struct {
  int cluster, blocks_per_sm;
} ways_to_split[GEMMLAB_MMA_SPLITS] = {
    {0}, {.cluster = 2}, {.cluster = 4}, {.cluster = 8}, {.blocks_per_sm = 1}, {.blocks_per_sm = 2}};

int64_t gemmlab_mma_split_depth(int64_t k, int64_t splits) {
  return round_up(ceil_div(k, splits), DEPTH_MULTIPLE);
}

static gemmlab_mma_grid grid_of(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                                const gemmlab_card *card, int variant) {
  const gemmlab_mma_grid unsuited = {0};
  if (variant / GEMMLAB_MMA_SPLITS >= family->count)
    return unsuited;
  const gemmlab_mma_kernel *kernel = &family->kernels[variant / GEMMLAB_MMA_SPLITS];
  const int way = variant % GEMMLAB_MMA_SPLITS, cluster = ways_to_split[way].cluster;
  const int64_t tiles = ceil_div(problem->m, kernel->shape.bm) * ceil_div(problem->n, kernel->shape.bn);
  const int64_t filling = (int64_t)ways_to_split[way].blocks_per_sm * card->sm_count / tiles;
  const int64_t wanted = cluster ? cluster : filling > 1 ? filling : 1;
  const int64_t even = gemmlab_mma_split_depth(problem->k, wanted);
  const int64_t depth =
      even > kernel->shape.bk ? even : kernel->shape.bk; /* less than a stage is no faster */
  const int64_t splits = ceil_div(problem->k, depth);
  const size_t shared_bytes = kernel->shared_bytes + (cluster ? kernel->cluster_bytes : 0);

  if (tiles > INT32_MAX || depth > MOST_DEPTH || shared_bytes > card->shared_per_block ||
      (way > 0 && splits == 1))
    return unsuited;
  /* On a mostly idle card, one long sum is slow, and less accurate than cuBLAS's split-K. */
  if (splits == 1 && depth > LONG_K && 4 * tiles <= card->sm_count)
    return unsuited;
  if (cluster &&
      (splits != cluster || problem->k > MOST_DEPTH || card->code_arch < 90 || kernel->cluster_bytes == 0))
    return unsuited;
  return (gemmlab_mma_grid){.kernel = kernel,
                            .split = {.splits = (int)splits, .depth = (int)depth, .in_cluster = cluster > 0},
                            .blocks = tiles * splits,
                            .shared_bytes = shared_bytes};
}

static int splits_in_workspace(gemmlab_mma_split split) { return split.in_cluster ? 1 : split.splits; }

const char *gemmlab_mma_refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  (void)problem;
  return card->code_arch < 80 ? "it needs the tensor cores of sm_80 or later, and a build for them" : NULL;
}

double gemmlab_mma_estimate(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                            const gemmlab_card *card, int variant) {
  const gemmlab_mma_grid grid = grid_of(family, problem, card, variant);
  if (!grid.kernel)
    return INFINITY;
  return gemmlab_mma_cost_us(family, &grid, problem, card) +
         gemmlab_split_k_us(problem, card, splits_in_workspace(grid.split));
}

double gemmlab_mma_estimate_fallback(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                                     const gemmlab_card *card, int variant) {
  const gemmlab_mma_grid grid = grid_of(family, problem, card, variant);
  if (!grid.kernel)
    return INFINITY;
  return gemmlab_fallback_us(problem, card, grid.blocks, grid.kernel->shape.bm * grid.kernel->shape.bn,
                             grid.split.depth);
}

gemmlab_status gemmlab_mma_plan(const gemmlab_mma_family *family, gemmlab_job *job) {
  const gemmlab_mma_grid grid = grid_of(family, &job->problem, &job->card, job->variant);
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, splits_in_workspace(grid.split));
  return gemmlab_keep(job, &grid, sizeof grid);
}

gemmlab_status gemmlab_mma_run(const gemmlab_job *job, const gemmlab_operands *operands,
                               gemmlab_stream stream) {
  const gemmlab_mma_grid *grid = job->state;
  gemmlab_mma_split split = grid->split;
  gemmlab_status status = grid->kernel->launch(job, operands, split, grid->shared_bytes, stream);
  if (status == GEMMLAB_UNSUPPORTED && split.in_cluster) { /* the stream has too few SMs for it */
    split.splits = 2;
    split.depth = (int)gemmlab_mma_split_depth(job->problem.k, 2);
    status = grid->kernel->launch(job, operands, split, grid->shared_bytes, stream);
  }
  return status == GEMMLAB_OK ? gemmlab_split_k_reduce(job, operands, splits_in_workspace(split), stream)
                              : status;
}
