// Products that take about a microsecond. The ladder's kernels give a block a large tile and walk along K, so
// a small product leaves most SMs idle while a few wait for one load after another. Here tiles are tiny and a
// block takes all of K in one step: the product costs a single trip to L2. The kernel is launched early, and
// has its addresses ready when its turn comes. tf32 inputs keep all their bits.
#include "skinny/direct_cost.cuh"
#include "skinny/direct_kernel.cuh"

namespace {

constexpr SlicedTile TILES[] = {
    {8, 8, 2, 2, 8, 32},
    {8, 8, 4, 1, 8, 64},
    {4, 16, 4, 1, 16, 64},
    {8, 16, 4, 2, 16, 128},
    {4, 32, 4, 1, 8, 128},
    // For a few vectors.
    {1, 32, 1, 1, 8, 128},
    {1, 8, 1, 1, 64, 1024},
};
constexpr int MOST_VECTORS = 4;

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  if (problem->k > std::rbegin(TILES)->depth)
    return "K is too long for one step";
  const bool fits = std::max({problem->m, problem->n, problem->lda, problem->ldb}) <= INT_MAX;
  return fits ? nullptr : "a size does not fit its 32-bit indices";
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant];
  const SlicedGrid grid = sliced_grid(*problem, tile, 0);
  if (problem->k > tile.depth || (tile.thin == 1 && grid.thin_blocks > MOST_VECTORS))
    return INFINITY;
  return direct_us(*problem, *card, tile, grid);
}

gemmlab_status plan(gemmlab_job *job) { return keep(job, sliced_grid(job->problem, TILES[job->variant], 0)); }

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return run_direct<TILES, true>(*job, *operands, job->variant, kept<SlicedGrid>(*job), stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_small = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "small",
    .idea = "tiny tiles, K split among a block's threads, every load in flight at once",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 300,
    .variants = std::size(TILES),
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
