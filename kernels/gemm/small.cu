// Products that take about a microsecond. The ladder's kernels give a block a large tile and walk along K, so
// a small product leaves most SMs idle while a few wait for one load after another. Here tiles are tiny and a
// block takes all of K in one step: the product costs a single trip to L2. The kernel is launched early, and
// has its addresses ready when its turn comes. tf32 inputs keep all their bits.
#include "common/direct_kernel.cuh"
#include "rates.h"

#include <cmath>

namespace {

constexpr SlicedTile TILES[] = {
    {2, 16, 1, 1, 4, 16},  {4, 8, 1, 1, 4, 16},    {4, 8, 1, 1, 8, 32},    {4, 8, 2, 1, 8, 32},
    {8, 8, 2, 1, 8, 32},   {8, 8, 2, 2, 8, 32},    {8, 8, 4, 1, 16, 64},   {8, 8, 2, 2, 16, 64},
    {4, 16, 4, 1, 16, 64}, {8, 16, 4, 2, 16, 64},  {8, 16, 4, 2, 16, 128}, {8, 16, 8, 1, 16, 128},
    {8, 8, 4, 2, 32, 128}, {1, 8, 1, 1, 64, 1024}, {1, 8, 1, 1, 64, 512},  {1, 32, 1, 1, 8, 128}};

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  const bool fits = std::max({problem->m, problem->n, problem->lda, problem->ldb}) <= INT_MAX;
  return fits ? nullptr : "its sizes are 32-bit numbers";
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant];
  const SlicedGrid grid = sliced_grid(*problem, tile, 0);
  if (problem->k > tile.depth || !grid.can_launch() || !strides_fit(orientation_of(*problem), tile))
    return INFINITY;
  const double loads = tile.threads() / 32 * (tile.own_thin + tile.own_wide) * tile.depth / tile.slices;
  return 0.65 + std::ceil(grid.blocks() / card->sm_count) * (0.05 + loads * 0.002);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const SlicedGrid grid = sliced_grid(job->problem, TILES[job->variant], 0);
  return run_direct<TILES, true>(*job, *operands, job->variant, grid, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_small = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "small",
    .idea = "tiny tiles, K split among a block's threads, every load in flight at once",
    .arithmetic = "fma",
    .types = GEMMLAB_ALL_TYPES,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 300,
    .variants = std::size(TILES),
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
};
