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
  LONG_F64_BLOCK = 512, /* values of K */
  MOST_SHARERS = 3,     /* of a tile, in the mean: one block reads all their sums */
};

/* K is split over a cluster of so many blocks, or until each SM has so many, or not at all. */
static const struct {
  int cluster, blocks_per_sm;
} ways_to_split[GEMMLAB_MMA_SPLITS] = {
    {0}, {.cluster = 2}, {.cluster = 4}, {.cluster = 8}, {.blocks_per_sm = 1}, {.blocks_per_sm = 2}};

int64_t gemmlab_mma_split_depth(int64_t k, int64_t splits) {
  return round_up(ceil_div(k, splits), DEPTH_MULTIPLE);
}

int gemmlab_mma_resident(const gemmlab_mma_grid *grid, const gemmlab_card *card) {
  const int room = (int)(card->shared_per_sm / grid->shared_bytes), most = grid->kernel->shape.blocks_per_sm;
  return room < 1 ? 1 : room < most ? room : most;
}

static const gemmlab_mma_grid unsuited;

static gemmlab_mma_grid split_grid(const gemmlab_mma_kernel *kernel, const gemmlab_problem *problem,
                                   const gemmlab_card *card, int way) {
  const int cluster = ways_to_split[way].cluster;
  const int64_t tiles = ceil_div(problem->m, kernel->shape.bm) * ceil_div(problem->n, kernel->shape.bn);
  const int64_t filling = (int64_t)ways_to_split[way].blocks_per_sm * card->sm_count / tiles;
  const int64_t wanted = cluster ? cluster : filling > 1 ? filling : 1;
  const int64_t even = gemmlab_mma_split_depth(problem->k, wanted);
  const int64_t depth =
      even > kernel->shape.bk ? even : kernel->shape.bk; /* less than a stage is no faster */
  const int64_t splits = ceil_div(problem->k, depth);
  size_t shared_bytes = kernel->shared_bytes + (cluster ? kernel->cluster_bytes : 0);
  /* An SM may have room for a third of these. Long ones then advance so unevenly that it takes one too many.
   */
  const bool held_to_two =
      problem->type == GEMMLAB_F64 && depth >= LONG_F64_BLOCK && tiles > 3L * card->sm_count;
  if (held_to_two && shared_bytes < card->shared_per_sm / 3)
    shared_bytes = card->shared_per_sm / 3;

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
                            .blocks = tiles,
                            .shared_bytes = shared_bytes};
}

/* Stream-K's sharers and tiles each have a slot. */
static int64_t slot_count(const gemmlab_mma_grid *grid) {
  const gemmlab_stream_k stream = grid->stream;
  return stream.tiles + ceil_div((int64_t)stream.tiles * stream.span, stream.share);
}

static size_t slot_bytes(const gemmlab_mma_grid *grid, const gemmlab_problem *problem) {
  const gemmlab_mma_shape *shape = &grid->kernel->shape;
  return (size_t)(slot_count(grid) * shape->bm * shape->bn *
                  round_up((int64_t)gemmlab_type_size(problem->type), 4));
}

static gemmlab_mma_grid stream_grid(const gemmlab_mma_kernel *kernel, const gemmlab_problem *problem,
                                    const gemmlab_card *card) {
  gemmlab_mma_grid grid = split_grid(kernel, problem, card, 0);
  if (!grid.kernel)
    return unsuited;
  const int64_t wave = (int64_t)card->sm_count * gemmlab_mma_resident(&grid, card), rest = grid.blocks % wave;
  /* A few tiles alone would each be cut into many pieces, so they join the wave before them. */
  const int64_t tiles = grid.blocks > wave && MOST_SHARERS * rest < wave ? wave + rest : rest;
  const int64_t steps = ceil_div(problem->k, kernel->shape.bk);
  if (rest == 0 || (tiles + wave) * steps > INT32_MAX / 2)
    return unsuited;
  const int64_t share = ceil_div(tiles * steps, wave < MOST_SHARERS * tiles ? wave : MOST_SHARERS * tiles);
  grid.stream = (gemmlab_stream_k){(int)tiles, (int)steps, (int)share};
  grid.blocks += ceil_div(tiles * steps, share) - tiles;
  const bool fits = slot_count(&grid) * sizeof(int) <= GEMMLAB_MMA_COUNTER_BYTES &&
                    slot_bytes(&grid, problem) <= GEMMLAB_MOST_PARTIAL_BYTES;
  return fits && share % steps != 0 ? grid : unsuited;
}

static gemmlab_mma_grid grid_of(const gemmlab_mma_family *family, const gemmlab_problem *problem,
                                const gemmlab_card *card, int variant) {
  const int tile = variant / GEMMLAB_MMA_SPLITS;
  if (tile < family->count)
    return split_grid(&family->kernels[tile], problem, card, variant % GEMMLAB_MMA_SPLITS);
  return variant == GEMMLAB_MMA_STREAM_K && family->streaming ? stream_grid(family->streaming, problem, card)
                                                              : unsuited;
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
  return gemmlab_fallback_us(problem, card, grid.blocks * grid.split.splits,
                             grid.kernel->shape.bm * grid.kernel->shape.bn, grid.split.depth);
}

gemmlab_status gemmlab_mma_plan(const gemmlab_mma_family *family, gemmlab_job *job) {
  const gemmlab_mma_grid grid = grid_of(family, &job->problem, &job->card, job->variant);
  job->counter_bytes = grid.stream.tiles > 0 ? GEMMLAB_MMA_COUNTER_BYTES : 0;
  job->workspace_bytes = grid.stream.tiles > 0
                             ? job->counter_bytes + slot_bytes(&grid, &job->problem)
                             : gemmlab_partial_bytes(&job->problem, splits_in_workspace(grid.split));
  return gemmlab_keep(job, &grid, sizeof grid);
}

gemmlab_status gemmlab_mma_run(const gemmlab_job *job, const gemmlab_operands *operands,
                               gemmlab_stream stream) {
  gemmlab_mma_grid grid = *(const gemmlab_mma_grid *)job->state;
  gemmlab_status status = grid.kernel->launch(job, operands, &grid, stream);
  if (status == GEMMLAB_UNSUPPORTED && grid.split.in_cluster) { /* the stream has too few SMs for it */
    grid.split.splits = 2;
    grid.split.depth = (int)gemmlab_mma_split_depth(job->problem.k, 2);
    status = grid.kernel->launch(job, operands, &grid, stream);
  }
  return status == GEMMLAB_OK ? gemmlab_split_k_reduce(job, operands, splits_in_workspace(grid.split), stream)
                              : status;
}
