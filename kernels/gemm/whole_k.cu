// K of a few dozen, and a C that takes about as long to write as to compute. A pipeline along K has nothing
// to overlap there, and short_k has too few registers for its columns of B. Here a block copies all of K
// once, for a tall strip of C, and passes its only barrier. Each warp then goes down the strip by itself, and
// stores straight from its registers.
#include "common/kept.h"
#include "cost/block_cost.cuh"
#include "cost/even_cut.cuh"
#include "gemm/whole_k_kernel.cuh"

#include <climits>
#include <cmath>
#include <iterator>
#include <utility>

namespace {
using namespace strip;

constexpr int MOST_DEPTH = 96;
constexpr ThreadTile THREAD_TILES[] = {{16, 4, 2}, {8, 4, 2}, {4, 4, 3}, {8, 2, 3}, {4, 2, 3}};

// Strips are cut as tall as gives each SM so many blocks.
constexpr struct {
  int tile, blocks_per_sm;
} VARIANTS[] = {{0, 1}, {0, 2}, {1, 1}, {1, 2}, {2, 1}, {2, 2}, {2, 3},
                {3, 1}, {3, 2}, {3, 3}, {4, 1}, {4, 2}, {4, 3}};

struct Grid {
  ThreadTile tile;
  int rows;
  int64_t down, across;
  size_t shared_bytes;
};

Grid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  const ThreadTile tile = THREAD_TILES[VARIANTS[variant].tile];
  const int per_sm = VARIANTS[variant].blocks_per_sm, quads = static_cast<int>(ceil_div(problem.k, QUAD));
  const auto bytes = [&](int rows) {
    return (Panel::size(rows, quads) + Panel::size(tile.strip_columns(), quads)) * sizeof(float);
  };
  const int64_t across = ceil_div(problem.n, tile.strip_columns());
  const int rows = even_cut(card, per_sm, problem.m, tile.rows, across, bytes);
  if (rows == 0)
    return {};
  return {tile, rows, ceil_div(problem.m, rows), across, bytes(rows)};
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  return problem->k > MOST_DEPTH ? "it takes K up to 96" : nullptr;
}

// For A and for B. B's lines always lie side by side in shared memory, and a vector cannot be transposed.
std::pair<bool, bool> copies_by_quads(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  const Operand<float> a = operand_a<float>(problem, operands), b = operand_b<float>(problem, operands);
  return {a.divides_into(sizeof(Quad)), allows_vectors(b)};
}

// For one block's lines of an operand.
double copy_clocks(const gemmlab_problem &problem, const gemmlab_card &card, double lines, bool by_quads) {
  const double values = lines * static_cast<double>(problem.k);
  return values / WARP_SIZE *
         (by_quads ? FITTED(&card, "whole_k.per_vector_copy") / QUAD
                   : FITTED(&card, "whole_k.per_scalar_copy"));
}

BlockCost block_cost(const gemmlab_problem &problem, const gemmlab_card &card, const Grid &grid) {
  constexpr int SCHEDULERS = 4;
  const ThreadTile &tile = grid.tile;
  const auto [a_by_quads, b_by_quads] = copies_by_quads(problem, {});
  const auto quads = static_cast<double>(ceil_div(problem.k, QUAD));
  const auto columns = static_cast<double>(std::min<int64_t>(tile.strip_columns(), problem.n));
  const int thread_tiles = grid.rows / tile.rows, sums = tile.rows * tile.columns;
  const double quad =
      FITTED(&card, "whole_k.arithmetic_slack") * multiply_add_clocks(problem, card, QUAD * sums * WARP_SIZE);
  const double store =
      FITTED(&card, "whole_k.per_store") + (problem.beta != 0 ? FITTED(&card, "whole_k.per_read_of_c") : 0);
  // A lone block is as slow as its busiest scheduler.
  const auto in_turn =
      static_cast<double>(round_up(thread_tiles, grid.down * grid.across <= card.sm_count ? SCHEDULERS : 1));
  return {.busy_clocks = FITTED(&card, "whole_k.per_block") +
                         copy_clocks(problem, card, grid.rows, a_by_quads) +
                         copy_clocks(problem, card, columns, b_by_quads) + in_turn * quads * quad +
                         grid.rows * std::ceil(columns / WARP_SIZE) * store,
          .waiting_clocks = FITTED(&card, "whole_k.start") +
                            static_cast<double>(ceil_div(thread_tiles, WARPS)) *
                                (quads * FITTED(&card, "whole_k.step_latency") +
                                 sums * FITTED(&card, "whole_k.store_latency") +
                                 (problem.beta != 0 ? FITTED(&card, "whole_k.read_c_latency") : 0)),
          .threads = THREADS,
          .registers = 256 / tile.blocks_per_sm,
          .shared_bytes = grid.shared_bytes};
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Grid grid = grid_of(*problem, *card, variant);
  const bool repeats =
      VARIANTS[variant].blocks_per_sm > 1 && grid.rows == grid_of(*problem, *card, variant - 1).rows;
  if (grid.rows == 0 || repeats || grid.down * grid.across > INT_MAX)
    return INFINITY;
  return grid_us(*card, static_cast<double>(grid.down * grid.across), block_cost(*problem, *card, grid),
                 writing_us(*problem, *card));
}

template <size_t... AT> auto kernel_at(int at, std::index_sequence<AT...> /*all*/) {
  void (*const kernels[])(Operand<float>, Operand<float>, Output<float>,
                          Strips) = {multiply_strip<THREAD_TILES[AT]>...};
  return kernels[at];
}

gemmlab_status plan(gemmlab_job *job) { return keep(job, grid_of(job->problem, job->card, job->variant)); }

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const auto &grid = kept<Grid>(*job);
  const Operand<float> a = operand_a<float>(job->problem, *operands),
                       b = operand_b<float>(job->problem, *operands);
  const auto [a_by_quads, b_by_quads] = copies_by_quads(job->problem, *operands);
  const Launch shape = {.grid = static_cast<unsigned>(grid.down * grid.across),
                        .block = THREADS,
                        .shared_bytes = grid.shared_bytes,
                        .dependent = true,
                        .spread = true};
  return launch(kernel_at(VARIANTS[job->variant].tile, std::make_index_sequence<std::size(THREAD_TILES)>()),
                shape, job->card, stream, a, b, output_of<float>(*job, *operands),
                Strips{grid.rows, static_cast<unsigned>(grid.across), a_by_quads, b_by_quads});
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_whole_k = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "whole_k",
    .idea = "K of 96 or less sits in shared memory whole, and warps store as they finish",
    .arithmetic = "fma",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 325,
    .variants = std::size(VARIANTS),
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
