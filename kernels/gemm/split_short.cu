// f32 with a short K on Hopper. split_f16's pass would take as long as such a product, and the multiply-add
// units are slower than C can be written. Here a block reads all of K once, splits B into tf32 halves on the
// way into shared memory, and passes its only barrier. Each warpgroup then multiplies and stores pieces of C
// by itself.
//
// The block has seen every value before it multiplies any. So its guard comes first, and a tile that cannot
// be split is computed once, with multiply-adds.
#include "common/kept.h"
#include "cost/block_cost.cuh"
#include "cost/even_cut.cuh"
#include "hopper/cost.h"
#include "split/short_kernel.cuh"

#include <cmath>
#include <iterator>

namespace {
using namespace hopper;

constexpr int MOST_DEPTH = 256, MOST_GRID_ROWS = 65535;

struct Shape {
  int rows, warpgroups, blocks_per_sm;
};

constexpr Shape SHAPES[] = {{64, 3, 1},  {128, 3, 1}, {192, 3, 1}, {256, 3, 1}, {64, 4, 1}, {128, 4, 1},
                            {192, 4, 1}, {256, 4, 1}, {64, 2, 2},  {128, 2, 2}, {192, 2, 2}};

struct Grid {
  ShortTile tile;
  int warpgroups, stages, stages_per_load;
  int64_t down, across; // 0 if the variant does not fit
  size_t shared_bytes;
};

// For the busiest warp to fill its share of the stages, in units of what one stage adds to a load.
int64_t staging_work(const Grid &grid, int stages_per_load) {
  constexpr int PER_LOAD = 3;
  const int64_t loads =
      (grid.tile.rows + grid.tile.columns) / WARP_SIZE * ceil_div(grid.stages, stages_per_load);
  return ceil_div(loads, grid.warpgroups * WARPGROUP_WARPS) * (PER_LOAD + stages_per_load);
}

Grid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  const Shape shape = SHAPES[variant];
  const auto stages = static_cast<int>(ceil_div(problem.k, STAGE_DEPTH));
  const auto bytes = [&](int columns) -> size_t {
    return GROUP_BYTES + stages * ShortTile{shape.rows, columns}.stage_bytes() +
           shape.warpgroups * WARPGROUP_WARPS * STAGING_BYTES;
  };
  const int64_t down = ceil_div(problem.m, shape.rows);
  const int columns = even_cut(card, shape.blocks_per_sm, problem.n, SHORT_COLUMNS, down, bytes);
  if (columns == 0 || down > MOST_GRID_ROWS)
    return {};
  Grid grid = {{shape.rows, columns},        shape.warpgroups, stages, 1, down,
               ceil_div(problem.n, columns), bytes(columns)};
  for (int each = 2; each <= WarpLoad::MOST_STAGES; each++)
    if (staging_work(grid, each) < staging_work(grid, grid.stages_per_load))
      grid.stages_per_load = each;
  return grid;
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  return problem->k > MOST_DEPTH ? "it takes K up to 256" : gemmlab_hopper_refusal(problem, card);
}

ShortOperand short_operand(const Operand<float> &operand) {
  return {operand, operand.k_major && operand.divides_into(sizeof(Quad))};
}

// For one stage of one line.
double line_clocks(const gemmlab_card *card, const Operand<float> &operand) {
  const bool unaligned = operand.k_major && !short_operand(operand).by_quads;
  return FITTED(card, "short.per_copied_line") + (unaligned ? FITTED(card, "short.per_unaligned_line") : 0);
}

BlockCost block_cost(const gemmlab_problem &problem, const gemmlab_card *card, const Grid &grid) {
  const int64_t rows = std::min<int64_t>(grid.tile.rows, problem.m);
  const int64_t pieces = ceil_div(rows, WARPGROUP_ROWS) * (grid.tile.columns / SHORT_COLUMNS);
  const auto steps = static_cast<double>(ceil_div(problem.k, SplitRows::STEP));
  const bool reads_c = problem.beta != 0, aligned = (problem.n | problem.ldc) % QUAD == 0;
  const double stage = static_cast<double>(rows) * line_clocks(card, operand_a<float>(problem, {})) +
                       grid.tile.columns * (line_clocks(card, operand_b<float>(problem, {})) +
                                            FITTED(card, "short.per_split_line"));
  const double piece = steps * FITTED(card, "short.per_step") + FITTED(card, "short.store") +
                       (aligned ? 0 : FITTED(card, "short.unaligned_store")) +
                       (reads_c ? FITTED(card, "short.read_of_c") : 0);
  const double piece_latency =
      steps * FITTED(card, "short.step_latency") + (reads_c ? FITTED(card, "short.read_of_c_latency") : 0);
  return {.busy_clocks = grid.stages * stage + static_cast<double>(pieces) * piece,
          .waiting_clocks = FITTED(card, "short.start") +
                            static_cast<double>(staging_work(grid, grid.stages_per_load)) *
                                FITTED(card, "short.per_stage") +
                            static_cast<double>(ceil_div(pieces, grid.warpgroups)) * piece_latency,
          .threads = grid.warpgroups * WARPGROUP,
          .registers = 128,
          .shared_bytes = grid.shared_bytes};
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Grid grid = grid_of(*problem, *card, variant);
  if (grid.down == 0)
    return INFINITY;
  return grid_us(*card, static_cast<double>(grid.down * grid.across), block_cost(*problem, card, grid),
                 writing_us(*problem, *card));
}

// B is staged again, and multiply-adds take the place of the split product.
double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double START = 1340, ARITHMETIC_SLACK = 1.25;
  const Grid grid = grid_of(*problem, *card, variant);
  const int64_t rows = std::min<int64_t>(grid.tile.rows, round_up(problem->m, FmaSquare::SIDE));
  const int64_t products =
      ceil_div(grid.down * grid.across, card->sm_count) * rows * grid.tile.columns * problem->k;
  return gemmlab_clocks_to_us(
      card, START + ARITHMETIC_SLACK * multiply_add_clocks(*problem, *card, static_cast<double>(products)));
}

gemmlab_status plan(gemmlab_job *job) { return keep(job, grid_of(job->problem, job->card, job->variant)); }

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const auto &grid = kept<Grid>(*job);
  const Output<float> output = output_of<float>(*job, *operands);
  ShortArguments arguments = {.stores_by_tma = output.is_plain() && stores_vectors(output) &&
                                               gemmlab_fits_tensor_map(problem.ldc, sizeof(float)),
                              .a = short_operand(operand_a<float>(problem, *operands)),
                              .b = short_operand(operand_b<float>(problem, *operands)),
                              .output = output,
                              .tile = grid.tile,
                              .stages = grid.stages,
                              .stages_per_load = grid.stages_per_load,
                              .fallback_products = job->fallback_products};
  if (arguments.stores_by_tma)
    GEMMLAB_TRY(gemmlab_tensor_map(&arguments.map_of_c, GEMMLAB_F32, operands->c, problem.m, problem.n,
                                   problem.ldc, {WARP_ROWS, ROW_BYTES}));
  const Launch shape = {.grid = dim3(grid.across, grid.down),
                        .block = static_cast<unsigned>(grid.warpgroups * WARPGROUP),
                        .shared_bytes = grid.shared_bytes,
                        .dependent = true,
                        .spread = true};
  return launch(multiply_short, shape, job->card, stream, arguments);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_split_short = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "split_short",
    .idea = "K of 256 or less is split into tf32 on its way into shared memory, for wgmma",
    .arithmetic = "split-tf32",
    .types = GEMMLAB_TYPE_BIT(GEMMLAB_F32),
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 515,
    .variants = std::size(SHAPES),
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
    .estimate_fallback = estimate_fallback,
};
