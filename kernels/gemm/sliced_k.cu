// Products of a few microseconds, and skinny ones. `small` reads every value from L1 once for each thread
// that needs it, and past a few million multiply-adds that is its limit. Here the tiles are still small
// enough to fill the card, and the threads of a block still split K, but each value is copied to shared
// memory once. Thin tiles serve a matrix times a few dozen vectors. tf32 inputs keep all their bits.
#include "gemm/sliced_k_kernel.cuh"

#include <utility>

namespace {

constexpr SlicedTile TILES[] = {{4, 16, 4, 4, 64, 256},  {4, 32, 4, 4, 32, 128}, {8, 8, 4, 4, 64, 256},
                                {8, 16, 4, 4, 16, 128},  {8, 32, 4, 4, 16, 128}, {8, 64, 8, 4, 16, 64},
                                {16, 16, 4, 4, 16, 128}, {16, 32, 4, 4, 8, 64},  {16, 64, 8, 4, 8, 64},
                                {32, 32, 8, 4, 8, 64},   {32, 64, 8, 8, 8, 64}};
constexpr int LAYOUTS = 4;
// K is left whole, or split over as many blocks as give each SM one, or two.
constexpr int SPLIT_CHOICES = 3;

struct Kernel {
  SlicedFunction<float> function;
  int stage_size, sums_size;
};

template <SlicedTile TILE, bool THIN_K_MAJOR, bool WIDE_K_MAJOR> Kernel kernel() {
  using Work = Sliced<float, TILE, THIN_K_MAJOR, WIDE_K_MAJOR>;
  return {sliced_product<float, TILE, THIN_K_MAJOR, WIDE_K_MAJOR>, Work::STAGE, Work::Reduction::SIZE};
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
  const int64_t panels = grid_of(problem, card, variant).split_depth / TILES[variant / SPLIT_CHOICES].depth;
  const int64_t stages = std::min<int64_t>(STAGES, panels);
  return std::max<int64_t>(stages * kernel.stage_size, kernel.sums_size) * sizeof(float);
}

// For one operand's share of one panel: a request for each cache line, and more work where rows are
// unaligned.
double copy_clocks(const gemmlab_card *card, const Side &side, int lines, int depth) {
  constexpr double IN_A_CACHE_LINE = 32;
  const double present = static_cast<double>(std::min<int64_t>(lines, side.lines)) / IN_A_CACHE_LINE;
  const double cache_lines = depth * (side.k_major ? present : std::ceil(present));
  return FITTED(card, "sliced_k.per_cache_line") * cache_lines *
             (side.ld % 32 != 0 ? FITTED(card, "sliced_k.split_line_slowdown") : 1) +
         (side.ld % QUAD != 0 ? FITTED(card, "sliced_k.per_scalar_copy") * lines * depth / WARP_SIZE : 0);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const SlicedTile &tile = TILES[variant / SPLIT_CHOICES];
  const SlicedGrid grid = grid_of(*problem, *card, variant);
  const size_t shared = shared_bytes(*problem, *card, variant);
  const bool repeats =
      variant % SPLIT_CHOICES > 0 && grid.splits == grid_of(*problem, *card, variant - 1).splits;
  if (repeats || !grid.can_launch() || shared > card->shared_per_block)
    return INFINITY;
  const Orientation sides = orientation_of(*problem);
  const double steps = static_cast<double>(grid.split_depth) / tile.depth, outputs = tile.thin * tile.wide;
  const double step =
      FITTED(card, "sliced_k.arithmetic_slack") * multiply_add_clocks(*problem, *card, outputs * tile.depth) +
      copy_clocks(card, sides.thin, tile.thin, tile.depth) +
      copy_clocks(card, sides.wide, tile.wide, tile.depth);
  return sliced_us(
      *problem, *card, grid,
      {.busy_clocks = steps * step + (FITTED(card, "sliced_k.per_accumulator") * tile.slices +
                                      FITTED(card, "sliced_k.per_store")) *
                                         outputs / WARP_SIZE,
       .waiting_clocks = FITTED(card, "sliced_k.start") + steps * FITTED(card, "sliced_k.step_latency"),
       .threads = tile.threads(),
       .registers = 256 / blocks_per_sm(tile),
       .shared_bytes = shared},
      FITTED(card, "sliced_k.memory_slack"));
}

struct Schedule {
  SlicedFunction<float> function;
  SlicedGrid grid;
  size_t shared_bytes;
};

gemmlab_status plan(gemmlab_job *job) {
  const Schedule schedule = {kernel_of(job->problem, job->variant).function,
                             grid_of(job->problem, job->card, job->variant),
                             shared_bytes(job->problem, job->card, job->variant)};
  job->workspace_bytes = sliced_workspace_bytes(job->problem, schedule.grid);
  return keep(job, schedule);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const auto &schedule = kept<Schedule>(*job);
  return launch_sliced(schedule.function, TILES[job->variant / SPLIT_CHOICES], schedule.grid,
                       schedule.shared_bytes, *job, *operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_sliced_k = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "sliced_k",
    .idea = "small or thin tiles whose threads split K, fed by asynchronous copies",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_TF32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 305,
    .variants = std::size(TILES) * SPLIT_CHOICES,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
