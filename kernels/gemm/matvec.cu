// A matrix times one vector, or a few. Tiled kernels stage their operands in shared memory so as to use each
// value many times, but here a value of the matrix is used once, and the only limit is how fast it arrives.
// So threads stream it straight into registers. Where C is too small to fill the card, blocks split K too.
#include "skinny/direct_cost.cuh"
#include "skinny/direct_kernel.cuh"

namespace {

constexpr SlicedTile TILES[] = {
    // For a matrix whose lines lie along K.
    {1, 1, 1, 1, 256, 4096, true},
    {1, 4, 1, 4, 128, 1024, true},
    {2, 4, 2, 4, 128, 1024, true},
    {1, 16, 1, 4, 32, 128, true},
    // For one whose lines lie side by side.
    {1, 32, 1, 1, 16, 512},
    {1, 128, 1, 4, 8, 64}};
constexpr int MOST_VECTORS = 4;
// K is left whole, or split over as many blocks as give each SM this many.
constexpr int BLOCKS_PER_SM[] = {0, 1, 2, 4}, SPLIT_CHOICES = std::size(BLOCKS_PER_SM);

SlicedGrid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  return sliced_grid(problem, TILES[variant / SPLIT_CHOICES],
                     BLOCKS_PER_SM[variant % SPLIT_CHOICES] * card.sm_count);
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  return std::min(problem->m, problem->n) > MOST_VECTORS ? "it needs M or N of at most 4" : nullptr;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant / SPLIT_CHOICES];
  const SlicedGrid grid = grid_of(*problem, *card, variant);
  const bool repeats =
      variant % SPLIT_CHOICES > 0 && grid.splits == grid_of(*problem, *card, variant - 1).splits;
  if (repeats || tile.along_k != orientation_of(*problem).wide.k_major)
    return INFINITY;
  return direct_us(*problem, *card, tile, grid);
}

gemmlab_status plan(gemmlab_job *job) {
  const SlicedGrid grid = grid_of(job->problem, job->card, job->variant);
  job->workspace_bytes = sliced_workspace_bytes(job->problem, grid);
  return keep(job, grid);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return run_direct<TILES, false>(*job, *operands, job->variant / SPLIT_CHOICES, kept<SlicedGrid>(*job),
                                  stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_matvec = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "matvec",
    .idea = "a matrix times a vector, streamed from memory into registers",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 310,
    .variants = std::size(TILES) * SPLIT_CHOICES,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
