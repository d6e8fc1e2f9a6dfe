// warp_tiled loads a tile, waits for it, and only then multiplies, so the multiply-add units idle for a trip
// to memory in every round. Here copies go straight into shared memory, several stages ahead of the
// arithmetic, and the reads from there run one step of K ahead. The loop is fma/fma_tile.cuh; this file
// gives it a tile for each size of C, and splits K where C alone cannot fill the card.
#include "common/kept.h"
#include "fma/fma_tile.cuh"
#include "fma/tile_grid.cuh"
#include "gemm/async_pipeline_cost.h"
#include "ptx/grid_dependency.cuh"

#include <array>
#include <cmath>

namespace {

template <class T, FmaShape SHAPE, int BLOCKS_PER_SM, Copy COPY_B>
__global__ __launch_bounds__(SHAPE.threads(), BLOCKS_PER_SM) void async_pipeline(Operand<T> a, Operand<T> b,
                                                                                 Output<T> output,
                                                                                 int64_t split_depth) {
  const Corner corner = tile_corner<SHAPE.bm, SHAPE.bn>(output.n);
  const int64_t first_k = blockIdx.z * split_depth;
  FmaPipeline<T, SHAPE, Copy::ELEMENTS, COPY_B> pipeline(a, b, corner.row, corner.column, first_k,
                                                         dynamic_shared<AccumulatorOf<T>>());
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  pipeline.multiply(min(split_depth, a.depth - first_k));
  pipeline.store(output, corner.row, corner.column);
}

template <class T> struct Tile {
  using Kernel = void (*)(Operand<T>, Operand<T>, Output<T>, int64_t);
  gemmlab_fma_block block;
  Kernel by_elements, b_by_vectors;
};

// Only f32 is worth a second kernel, with vector copies of B. A third, for a transposed A, would gain little.
template <class T, FmaShape SHAPE, int BLOCKS_PER_SM>
constexpr Tile<T> tile(const char *by_elements, const char *b_by_vectors = nullptr) {
  constexpr Copy FAST = std::is_same_v<T, float> ? Copy::VECTORS : Copy::ELEMENTS;
  return {{SHAPE.bm, SHAPE.bn, SHAPE.bk, SHAPE.threads(), BLOCKS_PER_SM,
           SHAPE.shared_bytes(sizeof(AccumulatorOf<T>)), by_elements, b_by_vectors},
          async_pipeline<T, SHAPE, BLOCKS_PER_SM, Copy::ELEMENTS>,
          async_pipeline<T, SHAPE, BLOCKS_PER_SM, FAST>};
}

constexpr int MOST_TILES = 6;

template <class T> constexpr auto tiles() {
  // The shape is bm, bn, bk, tm, tn, stages and slices. Then come blocks per SM, and the coefficients.
  if constexpr (std::is_same_v<T, float>)
    return std::array{
        tile<T, FmaShape{128, 256, 16, 16, 8, 3, 1}, 1>("async.128x256_by_elements",
                                                        "async.128x256_by_vectors"),
        tile<T, FmaShape{128, 128, 16, 8, 8, 4, 1}, 2>("async.128x128_by_elements",
                                                       "async.128x128_by_vectors"),
        tile<T, FmaShape{64, 128, 32, 16, 8, 3, 4}, 1>("async.64x128_by_elements", "async.64x128_by_vectors"),
        tile<T, FmaShape{64, 64, 16, 8, 8, 4, 2}, 3>("async.64x64_by_elements", "async.64x64_by_vectors"),
        tile<T, FmaShape{32, 64, 32, 8, 8, 4, 8}, 2>("async.32x64_by_elements", "async.32x64_by_vectors"),
        tile<T, FmaShape{32, 32, 32, 4, 8, 4, 4}, 4>("async.32x32_by_elements", "async.32x32_by_vectors")};
  else if constexpr (std::is_same_v<T, uint32_t>)
    return std::array{tile<T, FmaShape{64, 64, 16, 8, 8, 3, 2}, 3>("async.i32_by_elements")};
  else if constexpr (std::is_same_v<T, double>)
    return std::array{tile<T, FmaShape{64, 64, 16, 4, 4, 3, 1}, 2>("async.f64_by_elements")};
  else
    return std::array{tile<T, FmaShape{64, 64, 16, 4, 4, 3, 1}, 2>("async.half_by_elements")};
}

// Variant 2t is tile t with K whole, and 2t + 1 the same with split-K.
template <class T> const Tile<T> *tile_of(int variant) {
  static constexpr auto TILES = tiles<T>();
  static_assert(TILES.size() <= MOST_TILES);
  return variant / 2 < static_cast<int>(TILES.size()) ? &TILES[variant / 2] : nullptr;
}

gemmlab_fma_split split_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  gemmlab_fma_split split = {.estimate_us = INFINITY};
  with_element(problem.type, [&](auto element) {
    if (const auto *tile = tile_of<decltype(element)>(variant))
      split = gemmlab_split_fma(&problem, &card, &tile->block, variant % 2);
    return GEMMLAB_OK;
  });
  return split;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return split_of(*problem, *card, variant).estimate_us;
}

gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_fma_split split = split_of(job->problem, job->card, job->variant);
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, split.splits);
  return keep(job, split);
}

template <class T>
gemmlab_status multiply(const gemmlab_job &job, const gemmlab_operands &operands,
                        const gemmlab_fma_split &split, cudaStream_t stream) {
  const Tile<T> &tile = *tile_of<T>(job.variant);
  const Operand<T> a = operand_a<T>(job.problem, operands), b = operand_b<T>(job.problem, operands);
  const Launch shape = {.grid = dim3(tile_count(job.problem, tile.block.bm, tile.block.bn), 1, split.splits),
                        .block = static_cast<unsigned>(tile.block.threads),
                        .shared_bytes = tile.block.shared_bytes,
                        .dependent = true,
                        .spread = true};
  return launch(allows_vectors(b) ? tile.b_by_vectors : tile.by_elements, shape, job.card, stream, a, b,
                output_of<T>(job, operands, split.splits), split.depth);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const auto &split = kept<gemmlab_fma_split>(*job);
  GEMMLAB_TRY(with_element(job->problem.type, [&](auto element) {
    return multiply<decltype(element)>(*job, *operands, split, stream);
  }));
  return gemmlab_split_k_reduce(job, operands, split.splits, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_async_pipeline = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "async_pipeline",
    .idea = "asynchronous copies run several stages ahead of the arithmetic",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 230,
    .variants = 2 * MOST_TILES,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
