// Products of a few microseconds, and skinny ones. `small` reads every value from L1 once for each thread
// that needs it, and past a few million multiply-adds that is its limit. Here the tiles are still small
// enough to fill the card, and the threads of a block still split K, but each value is copied to shared
// memory once.
#include "common/sliced_kernel.cuh"
#include "rates.h"

#include <cmath>
#include <utility>

namespace {

constexpr SlicedTile TILES[] = {{4, 4, 4, 4, 128, 512}, {4, 16, 4, 4, 64, 256}, {4, 32, 4, 4, 32, 128},
                                {8, 8, 4, 4, 64, 256},  {8, 16, 4, 4, 16, 128}, {8, 16, 4, 4, 32, 128},
                                {8, 32, 4, 4, 16, 128}, {8, 64, 8, 4, 16, 64},  {16, 16, 4, 4, 16, 128},
                                {16, 32, 4, 4, 8, 64},  {16, 64, 8, 4, 8, 64},  {32, 32, 8, 4, 8, 64},
                                {32, 32, 4, 4, 4, 32},  {32, 64, 8, 8, 8, 64}};
constexpr int LAYOUTS = 4;
// K is left whole, or split over as many blocks as give each SM one, or two.
constexpr int SPLIT_CHOICES = 3;

struct Kernel {
  SlicedFunction<float> function;
  int stage_size, sums_size;
};

template <SlicedTile TILE, bool THIN_K_MAJOR, bool WIDE_K_MAJOR> Kernel kernel() {
  using Work = Sliced<float, TILE, THIN_K_MAJOR, WIDE_K_MAJOR>;
  return {sliced_product<float, TILE, THIN_K_MAJOR, WIDE_K_MAJOR>, Work::STAGE, Work::Sums::SIZE};
}

template <size_t... AT> Kernel kernel_at(int at, std::index_sequence<AT...> /*all*/) {
  static const Kernel kernels[] = {kernel<TILES[AT / LAYOUTS], AT / 2 % 2 == 1, AT % 2 == 1>()...};
  return kernels[at];
}

Kernel kernel_of(const gemmlab_problem &problem, int variant) {
  const Orientation sides = orientation_of(problem);
  return kernel_at(variant / SPLIT_CHOICES * LAYOUTS + sides.thin.k_major * 2 + sides.wide.k_major,
                   std::make_index_sequence<std::size(TILES) * LAYOUTS>());
}

SlicedGrid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  return sliced_grid(problem, TILES[variant / SPLIT_CHOICES], variant % SPLIT_CHOICES * card.sm_count);
}

size_t shared_bytes(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  const Kernel kernel = kernel_of(problem, variant);
  const int64_t panels = grid_of(problem, card, variant).part_depth / TILES[variant / SPLIT_CHOICES].depth;
  const int64_t stages = std::min<int64_t>(STAGES, panels);
  return std::max<int64_t>(stages * kernel.stage_size, kernel.sums_size) * sizeof(float);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant / SPLIT_CHOICES];
  const SlicedGrid grid = grid_of(*problem, *card, variant);
  if (!grid.can_launch() || shared_bytes(*problem, *card, variant) > card->shared_per_block ||
      (variant % SPLIT_CHOICES > 0 && grid.splits == grid_of(*problem, *card, variant - 1).splits))
    return INFINITY;
  const double rounds = std::ceil(grid.blocks() / card->sm_count);
  return 0.9 +
         std::max(gemmlab_streaming_us(card, 4.0 * (problem->m + problem->n) * problem->k),
                  gemmlab_clocks_to_us(card,
                                       rounds * (400 + grid.part_depth * ((tile.thin + tile.wide) * 4 / 40.0 +
                                                                          tile.thin * tile.wide / 80.0)))) +
         gemmlab_finish_us(problem, card, grid.splits);
}

gemmlab_status plan(gemmlab_job *job) {
  const auto splits = static_cast<int>(grid_of(job->problem, job->card, job->variant).splits);
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, splits);
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return launch_sliced(kernel_of(job->problem, job->variant).function, TILES[job->variant / SPLIT_CHOICES],
                       grid_of(job->problem, job->card, job->variant),
                       shared_bytes(job->problem, job->card, job->variant), *job, *operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_sliced_k = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "sliced_k",
    .idea = "small or thin tiles whose threads split K, fed by asynchronous copies",
    .arithmetic = "fma",
    .types = GEMMLAB_TYPE_BIT(GEMMLAB_F32) | GEMMLAB_TYPE_BIT(GEMMLAB_TF32),
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 305,
    .variants = std::size(TILES) * SPLIT_CHOICES,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
