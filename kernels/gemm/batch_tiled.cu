// A loop over a batch's items pays for a launch each, and one item seldom fills the card. Groups cannot be
// looped over at all, since only the device knows their ends. Here one grid holds every tile of every item or
// group: a block asks the scheduler where its tile lies, and runs the main loop of async_pipeline or of
// mma_sync on it. It takes any problem on any card.
#include "gemm/batch_tiled.h"

#include "batch/inputs.cuh"
#include "batch/lookahead.cuh"
#include "batch/tile_store.cuh"
#include "common/launch.cuh"
#include "fma/fma_tile.cuh"
#include "mma/accumulators.cuh"
#include "mma/policies.cuh"

#include <algorithm>
#include <array>
#include <cmath>

namespace {
using namespace batch;

template <class T> struct Arguments {
  Tiling tiling;
  Inputs<T> inputs;
  Outputs<T> outputs;
  int width_a, width_b; // see mma::copy_width
  bool wide;
  Lookahead lookahead;
};

// A Loop's multiply() leaves a piece's accumulators at shared[row * PITCH + column], and ends with a barrier.
template <class Loop, class T>
__global__
__launch_bounds__(Loop::THREADS,
                  Loop::TILE.blocks_per_sm) void batch_tiled(const __grid_constant__ Arguments<T> arguments) {
  if (threadIdx.x == 0)
    arguments.lookahead.start();
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  if (threadIdx.x == 0)
    arguments.lookahead.go_on();
  const Piece piece = Scheduler(arguments.tiling).piece(blockIdx.x);
  if (!piece.exists())
    return;
  auto *shared = dynamic_shared<AccumulatorOf<T>>();
  Loop::multiply(arguments, piece, shared);
  arguments.outputs.visit([&](const auto &output) {
    store_tile<Loop::TILE.bm, Loop::TILE.bn, Loop::PITCH, Loop::THREADS>(shared, output, piece, threadIdx.x);
  });
}

template <class T>
constexpr gemmlab_unit FMA_UNIT = sizeof(T) == 8          ? GEMMLAB_UNIT_F64
                                  : std::is_integral_v<T> ? GEMMLAB_UNIT_I32
                                                          : GEMMLAB_UNIT_F32;
template <class T>
constexpr gemmlab_unit TENSOR_UNIT = sizeof(T) == 8   ? GEMMLAB_UNIT_TENSOR_F64
                                     : sizeof(T) == 4 ? GEMMLAB_UNIT_TENSOR_TF32
                                                      : GEMMLAB_UNIT_TENSOR_F16;

template <class T, FmaShape SHAPE, int BLOCKS_PER_SM, Copy COPY_B = Copy::ELEMENTS> struct FmaLoop {
  using Pipeline = FmaPipeline<T, SHAPE, Copy::ELEMENTS, COPY_B>;
  static constexpr int THREADS = SHAPE.threads(), PITCH = Pipeline::PITCH;
  static constexpr size_t SHARED_BYTES = SHAPE.shared_bytes(sizeof(AccumulatorOf<T>));
  static constexpr gemmlab_batch_tile TILE = {SHAPE.bm, SHAPE.bn, SHAPE.bk, BLOCKS_PER_SM, FMA_UNIT<T>};

  __device__ static void multiply(const Arguments<T> &arguments, const Piece &piece,
                                  AccumulatorOf<T> *shared) {
    Pipeline pipeline(arguments.inputs.a_of(piece), arguments.inputs.b_of(piece), piece.first_row,
                      piece.first_column, 0, shared);
    pipeline.multiply(arguments.inputs.a.depth);
    pipeline.collect();
  }
};

// With ONLY_WIDE it has half the loops, and needs operands that divide into pieces of 16 bytes.
template <class T, mma::Shape SHAPE, bool ONLY_WIDE = false> struct TensorLoop {
  using Tile = mma::Tile<mma::PolicyOf<T>, SHAPE>;
  using Accumulators = mma::BlockAccumulators<Tile>;
  static constexpr int THREADS = Tile::THREADS,
                       PITCH = Accumulators::BYTES / sizeof(AccumulatorOf<T>) / SHAPE.bm;
  static constexpr size_t SHARED_BYTES = std::max(Tile::STAGES * Tile::STAGE_BYTES, Accumulators::BYTES);
  static constexpr gemmlab_batch_tile TILE = {SHAPE.bm, SHAPE.bn, SHAPE.bk, SHAPE.blocks_per_sm,
                                              TENSOR_UNIT<T>};

  __device__ static void multiply(const Arguments<T> &arguments, const Piece &piece,
                                  AccumulatorOf<T> *shared) {
#if __CUDA_ARCH__ >= 800
    const Operand<T> a = arguments.inputs.a_of(piece), b = arguments.inputs.b_of(piece);
    const mma::Work<T> work = {a,
                               b,
                               arguments.width_a,
                               arguments.width_b,
                               arguments.wide,
                               piece.first_row,
                               piece.first_column,
                               0,
                               static_cast<int>(a.depth)};
    typename Tile::Accumulators acc = {};
    mma::add_products<Tile, ONLY_WIDE ? 16 : mma::WIDE_OR_NARROW>(acc, work,
                                                                  reinterpret_cast<char *>(shared));
    __syncthreads();
    Accumulators(acc, shared);
#endif
  }
};

template <class T> struct Kernel {
  void (*function)(Arguments<T>);
  gemmlab_batch_tile tile;
  unsigned threads;
  size_t shared_bytes;
};

template <class T, class Loop> constexpr Kernel<T> kernel_of() {
  return {batch_tiled<Loop, T>, Loop::TILE, Loop::THREADS, Loop::SHARED_BYTES};
}

enum Variant {
  SMALL_FMA,
  LARGE_FMA,
  SMALL_TENSOR,
  LARGE_TENSOR,
  NARROW_TENSOR,
  SMALL_NARROW_TENSOR,
  VARIANTS
};

// A variant's kernel for any operands, and perhaps a faster one for those that `allow` it.
template <class T> struct Kernels {
  Kernel<T> general, aligned;
  bool (*allow)(const Inputs<T> &least_aligned);
};

template <class T> bool allow_vectors_of_b(const Inputs<T> &inputs) { return allows_vectors(inputs.b); }

template <class T> bool allow_wide_copies(const Inputs<T> &inputs) {
  return inputs.a.divides_into(16) && inputs.b.divides_into(16);
}

template <FmaShape SHAPE, int BLOCKS_PER_SM> constexpr Kernels<float> f32_kernels() {
  return {kernel_of<float, FmaLoop<float, SHAPE, BLOCKS_PER_SM>>(),
          kernel_of<float, FmaLoop<float, SHAPE, BLOCKS_PER_SM, Copy::VECTORS>>(), allow_vectors_of_b<float>};
}

// The shapes' fields are those of FmaShape and gemmlab_mma_shape.
template <class T> constexpr std::array<Kernels<T>, VARIANTS> kernels() {
  std::array<Kernels<T>, VARIANTS> all = {};
  if constexpr (std::is_same_v<T, float>) {
    all[SMALL_FMA] = f32_kernels<FmaShape{64, 64, 16, 8, 8, 3, 1}, 6>();
    all[LARGE_FMA] = f32_kernels<FmaShape{128, 128, 16, 8, 8, 4, 1}, 2>();
  } else {
    all[SMALL_FMA].general = kernel_of<T, FmaLoop<T, FmaShape{64, 64, 16, 4, 4, 3, 1}, 2>>();
  }
  if constexpr (!std::is_integral_v<T>) {
    constexpr mma::Shape SMALL = {64, 64, 128 / sizeof(T),        32,           32,
                                  1,  3,  sizeof(T) == 8 ? 3 : 4, sizeof(T) < 8};
    all[SMALL_TENSOR].general = kernel_of<T, TensorLoop<T, SMALL>>();
  }
  if constexpr (sizeof(T) == 2)
    all[LARGE_TENSOR].general =
        kernel_of<T, TensorLoop<T, mma::Shape{128, 128, 32, 64, 64, 1, 4, 2, true}>>();
  if constexpr (sizeof(T) == 8) {
    all[LARGE_TENSOR] = {all[SMALL_TENSOR].general,
                         kernel_of<T, TensorLoop<T, mma::Shape{128, 64, 16, 64, 32, 1, 4, 2, false}, true>>(),
                         allow_wide_copies<T>};
    all[NARROW_TENSOR] = {
        all[SMALL_TENSOR].general,
        kernel_of<T, TensorLoop<T, mma::Shape{128, 32, 16, 32, 32, 1, 3, 3, false}, true>>(),
        allow_wide_copies<T>};
    all[SMALL_NARROW_TENSOR] = {
        all[SMALL_TENSOR].general,
        kernel_of<T, TensorLoop<T, mma::Shape{64, 32, 16, 32, 32, 1, 3, 6, false}, true>>(),
        allow_wide_copies<T>};
  }
  return all;
}

template <class T> const Kernel<T> &kernel_for(int variant, const Inputs<T> &least_aligned) {
  static constexpr auto ALL = kernels<T>();
  const Kernels<T> &own = ALL[variant];
  return own.allow && own.allow(least_aligned) ? own.aligned : own.general;
}

bool suits(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  constexpr int64_t MOST_DEPTH = 1 << 30;
  return variant < SMALL_TENSOR ||
         (problem.type != GEMMLAB_F32 && card.code_arch >= 80 && problem.k <= MOST_DEPTH);
}

// As in gemmlab_batch_tile, and the clocks for each warp's copy beyond those of 16 bytes.
struct Costs {
  double unit_share, store_depth, store_clocks, ragged_store_clocks, copy_clocks;
};

Costs costs_of(size_t element_bytes, int variant) {
  constexpr Costs BY_FMA[] = {{0.75, 7.5, 0.14, 0.25, 0.23}, {0.81, 12, 0.13, 0.14, 0.54}};
  constexpr Costs BY_FMA_IN_OTHER_SIZES = {0.6, 7.5, 0.14, 0.25, 0};
  constexpr Costs ON_TENSOR_CORES[] = {{0.276, 41, 0.044, 0.093, 3.9}, {0.565, 56, 0.133, 0.1, 7.2}};
  constexpr Costs IN_F64[] = {{0.9, 7.6, 0.3, 0.023, 5.2},
                              {0.855, 13, 0.167, 0.079, 0},
                              {0.877, 4.4, 0.35, 0.069, 0},
                              {0.85, 4.4, 0.35, 0.069, 0}};
  if (variant < SMALL_TENSOR)
    return element_bytes == 4 ? BY_FMA[variant] : BY_FMA_IN_OTHER_SIZES;
  return (element_bytes == 8 ? IN_F64 : ON_TENSOR_CORES)[variant - SMALL_TENSOR];
}

double tiles_us(gemmlab_batch_tile tile, const gemmlab_problem &problem, const gemmlab_card &card,
                int variant) {
  constexpr double STAGE_WAIT_US = 0.3;
  const size_t size = gemmlab_type_size(problem.type);
  const Costs costs = costs_of(size, variant);
  const int copies = tile.bm * gemmlab_extra_copies(&problem, gemmlab_row_steps_a(&problem)) +
                     tile.bn * gemmlab_extra_copies(&problem, gemmlab_row_steps_b(&problem));
  tile.unit_share = costs.unit_share;
  tile.store_depth = costs.store_depth;
  tile.store_clocks = costs.store_clocks;
  tile.ragged_store_clocks = costs.ragged_store_clocks;
  tile.stage_clocks = costs.copy_clocks * copies * tile.bk * static_cast<double>(size) / (16 * WARP_SIZE);
  tile.stage_wait_us = STAGE_WAIT_US;
  return gemmlab_batch_tiles_us(&tile, &problem, &card);
}

// A pointer that is not aligned may yet need the general kernel, whose tiles may be smaller.
double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  double us = INFINITY;
  if (suits(*problem, *card, variant) && gemmlab_most_batch_tiles(problem, 64, 64) <= INT32_MAX)
    with_element(problem->type, [&]<class T>(T) {
      const Inputs<T> least = least_aligned<T>(*problem, {});
      const Kernel<T> &kernel = kernel_for(variant, least);
      const bool is_repeat =
          variant > SMALL_TENSOR && kernel.function == kernel_for(SMALL_TENSOR, least).function;
      if (kernel.function && !is_repeat && kernel.shared_bytes <= card->shared_per_block)
        us = tiles_us(kernel.tile, *problem, *card, variant);
      return GEMMLAB_OK;
    });
  return us;
}

gemmlab_status plan(gemmlab_job *job) {
  if (job->variant >= SMALL_TENSOR)
    job->arithmetic = "tensor";
  return GEMMLAB_OK;
}

// Fetching ahead pays where a block's own reads are few or ragged. Elsewhere it only crowds L2.
double lead_bytes(const gemmlab_problem &problem) {
  constexpr int64_t LINE_BYTES = 128, SMALL_ITEM_BYTES = 192 << 10;
  const auto size = static_cast<int64_t>(gemmlab_type_size(problem.type));
  const bool is_ragged = (problem.lda | problem.ldb) * size % LINE_BYTES != 0;
  const bool is_small = (problem.m + problem.n) * problem.k <= SMALL_ITEM_BYTES / size;
  return size == 2 || (is_ragged && is_small) ? 3e6 : 0;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  return with_element(problem.type, [&]<class T>(T) {
    const Inputs<T> least = least_aligned<T>(problem, *operands);
    const Kernel<T> &kernel = kernel_for(job->variant, least);
    const Tiling tiling = tiling_of(problem, *operands, kernel.tile.bm, kernel.tile.bn);
    const Arguments<T> arguments = {
        tiling,
        inputs_of<T>(problem, *operands),
        Outputs<T>(*job, *operands),
        mma::copy_width(least.a),
        mma::copy_width(least.b),
        allow_wide_copies(least),
        Lookahead(problem, *operands, 1.0 / tiling.per_item.value, lead_bytes(problem))};
    const Launch shape = {.grid = arguments.tiling.most_tiles,
                          .block = kernel.threads,
                          .shared_bytes = kernel.shared_bytes,
                          .dependent = true,
                          .spread = true};
    return launch(kernel.function, shape, job->card, stream, arguments);
  });
}

} // namespace

gemmlab_status gemmlab_run_on_small_tensor_tiles(const gemmlab_job *job, const gemmlab_operands *operands,
                                                 gemmlab_stream stream) {
  gemmlab_job own = *job;
  own.variant = SMALL_TENSOR;
  return run(&own, operands, stream);
}

extern "C" const gemmlab_strategy gemmlab_strategy_batch_tiled = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "batch_tiled",
    .idea = "one grid takes the tiles of all items or groups",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE |
             GEMMLAB_TAKES_SCALARS | GEMMLAB_NOT_FOR_PLAIN,
    .rung = 600,
    .variants = VARIANTS,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
