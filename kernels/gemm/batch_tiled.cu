// A loop over a batch's items pays for a launch each, and one item seldom fills the card. Groups cannot be
// looped over at all, since only the device knows their ends. Here one grid holds every tile of every item or
// group: a block asks the scheduler where its tile lies, and runs the main loop of async_pipeline or of
// mma_sync on it. It takes any problem on any card.
#include "gemm/batch_tiled.h"

#include "batch/inputs.cuh"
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
};

// A Loop's multiply() leaves a piece's accumulators at shared[row * PITCH + column], and ends with a barrier.
template <class Loop, class T>
__global__
__launch_bounds__(Loop::THREADS,
                  Loop::TILE.blocks_per_sm) void batch_tiled(const __grid_constant__ Arguments<T> arguments) {
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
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
  static constexpr double UNIT_SHARE = SHAPE.bm == 128 ? 0.78 : SHAPE.tm == 8 ? 0.76 : 0.6, STORE_DEPTH = 14;
  static constexpr gemmlab_batch_tile TILE = {SHAPE.bm,    SHAPE.bn,   SHAPE.bk,   BLOCKS_PER_SM,
                                              FMA_UNIT<T>, UNIT_SHARE, STORE_DEPTH};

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
  static constexpr double UNIT_SHARE = sizeof(T) == 8 ? 0.86 : SHAPE.bm < 128 ? 0.3 : 0.48;
  static constexpr double STORE_DEPTH = sizeof(T) == 8   ? (SHAPE.bm < 128 ? 18 : 14)
                                        : SHAPE.bm < 128 ? 64
                                                         : 128;
  static constexpr gemmlab_batch_tile TILE = {SHAPE.bm,       SHAPE.bn,   SHAPE.bk,   SHAPE.blocks_per_sm,
                                              TENSOR_UNIT<T>, UNIT_SHARE, STORE_DEPTH};

  __device__ static void multiply(const Arguments<T> &arguments, const Piece &piece,
                                  AccumulatorOf<T> *shared) {
#if __CUDA_ARCH__ >= 800
    const Operand<T> a = arguments.inputs.a_of(piece), b = arguments.inputs.b_of(piece);
    const mma::Work<T> work = {a,
                               b,
                               arguments.width_a,
                               arguments.width_b,
                               ONLY_WIDE || arguments.wide,
                               piece.first_row,
                               piece.first_column,
                               0,
                               static_cast<int>(a.depth)};
    typename Tile::Accumulators acc = {};
    mma::add_products<Tile>(acc, work, reinterpret_cast<char *>(shared));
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

enum Variant { SMALL_FMA, LARGE_FMA, SMALL_TENSOR, LARGE_TENSOR, VARIANTS };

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
    all[LARGE_TENSOR] = {all[SMALL_TENSOR].general,
                         kernel_of<T, TensorLoop<T, mma::Shape{128, 128, 32, 64, 64, 1, 4, 2, true}, true>>(),
                         allow_wide_copies<T>};
  if constexpr (sizeof(T) == 8)
    all[LARGE_TENSOR] = {all[SMALL_TENSOR].general,
                         kernel_of<T, TensorLoop<T, mma::Shape{128, 64, 16, 64, 32, 1, 4, 2, false}, true>>(),
                         allow_wide_copies<T>};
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

// A pointer that is not aligned may yet need the general kernel, whose tiles are no larger.
double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double NARROW_COPIES_SHARE = 0.52;
  double us = INFINITY;
  if (suits(*problem, *card, variant) && gemmlab_most_batch_tiles(problem, 64, 64) <= INT32_MAX)
    with_element(problem->type, [&]<class T>(T) {
      const Inputs<T> least = least_aligned<T>(*problem, {});
      const Kernel<T> &kernel = kernel_for(variant, least);
      gemmlab_batch_tile tile = kernel.tile;
      if (variant >= SMALL_TENSOR && sizeof(T) < 8 && !allow_wide_copies(least))
        tile.unit_share *= NARROW_COPIES_SHARE;
      const bool is_repeat = variant == LARGE_TENSOR && tile.bm == 64;
      if (kernel.function && !is_repeat && kernel.shared_bytes <= card->shared_per_block)
        us = gemmlab_batch_tiles_us(&tile, problem, card);
      return GEMMLAB_OK;
    });
  return us;
}

gemmlab_status plan(gemmlab_job *job) {
  if (job->variant >= SMALL_TENSOR)
    job->arithmetic = "tensor";
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  return with_element(problem.type, [&]<class T>(T) {
    const Inputs<T> least = least_aligned<T>(problem, *operands);
    const Kernel<T> &kernel = kernel_for(job->variant, least);
    const Arguments<T> arguments = {tiling_of(problem, *operands, kernel.tile.bm, kernel.tile.bn),
                                    inputs_of<T>(problem, *operands),
                                    Outputs<T>(*job, *operands),
                                    mma::copy_width(least.a),
                                    mma::copy_width(least.b),
                                    allow_wide_copies(least)};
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
