// A matrix times one vector, or two. Tiled kernels stage their operands in shared memory so as to use each
// value many times, but here a value of the matrix is used once, and the only limit is how fast it arrives.
// So threads stream it straight into registers. Where C is too small to fill the card, blocks split K too.
#include "common/direct_kernel.cuh"
#include "rates.h"

#include <cmath>

namespace {

// A warp runs along K in the first tiles, and across the matrix's lines in the others.
constexpr SlicedTile TILES[] = {{1, 1, 1, 1, 256, 4096}, {1, 4, 1, 4, 128, 1024}, {1, 4, 1, 4, 32, 256},
                                {1, 8, 1, 8, 256, 1024}, {2, 4, 2, 4, 128, 1024}, {1, 16, 1, 1, 32, 1024},
                                {1, 32, 1, 1, 16, 512},  {1, 128, 1, 4, 8, 64}};
constexpr int BLOCKS_PER_SM[] = {0, 1, 2, 4}, SPLIT_CHOICES = std::size(BLOCKS_PER_SM);

SlicedGrid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  return sliced_grid(problem, TILES[variant / SPLIT_CHOICES],
                     BLOCKS_PER_SM[variant % SPLIT_CHOICES] * card.sm_count);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant / SPLIT_CHOICES];
  const SlicedGrid grid = grid_of(*problem, *card, variant);
  const Orientation sides = orientation_of(*problem);
  if (!grid.can_launch() || !strides_fit(sides, tile) || sides.wide.k_major != (tile.lanes() == 1) ||
      grid.thin_blocks > 2 ||
      (variant % SPLIT_CHOICES > 0 && grid.splits == grid_of(*problem, *card, variant - 1).splits))
    return INFINITY;
  const double rounds = std::ceil(grid.blocks() / card->sm_count);
  return 1 + gemmlab_clocks_to_us(card, rounds * (300 + grid.part_depth * tile.wide * 4 / 22.0)) +
         gemmlab_finish_us(problem, card, grid.splits);
}

gemmlab_status plan(gemmlab_job *job) {
  const auto splits = static_cast<int>(grid_of(job->problem, job->card, job->variant).splits);
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, splits);
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return run_direct<TILES, false>(*job, *operands, job->variant / SPLIT_CHOICES,
                                  grid_of(job->problem, job->card, job->variant), stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_matvec = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "matvec",
    .idea = "a matrix times a vector, streamed from memory into registers",
    .arithmetic = "fma",
    .types = GEMMLAB_ALL_TYPES,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 310,
    .variants = std::size(TILES) * SPLIT_CHOICES,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
