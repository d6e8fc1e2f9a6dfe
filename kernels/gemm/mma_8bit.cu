// Hopper's 8-bit kernels want one product with aligned rows. This one takes any 8-bit problem on any card,
// with no workspace: one grid holds every tile of every item or group, as in batch_tiled. i8 has its own
// mma.sync. e4m3 is widened to f16 in registers, and each 128 of K joins an f32 total times its scales.
#include "batch/tile_store.cuh"
#include "common/launch.cuh"
#include "gemm/mma_8bit_loop.cuh"

#include <cmath>

namespace {
using namespace batch;
using namespace mma_8bit;

struct Arguments {
  Tiling tiling;
  Product product;
  gemmlab_type c_type; // says which of these is C
  ItemOutput<__nv_bfloat16> bf16;
  ItemOutput<__half> f16;
  ItemOutput<float> f32;
  ItemOutput<uint32_t> i32;
};

template <class Own>
__global__
__launch_bounds__(Own::THREADS,
                  Own::BLOCKS_PER_SM) void mma_8bit_tiles(const __grid_constant__ Arguments arguments) {
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  const Piece piece = Scheduler(arguments.tiling).piece(blockIdx.x);
  if (!piece.exists())
    return;
  auto &shared = *dynamic_shared<typename Own::Shared>();
  Own(arguments.product, piece, shared).run();

  // store_tile gives a thread 16 elements or more.
  constexpr int STORING = Own::BM * Own::BN / 16 < Own::THREADS ? Own::BM * Own::BN / 16 : Own::THREADS;
  const auto store = [&]<class Out>(const ItemOutput<Out> &output) {
    const auto *result = reinterpret_cast<const AccumulatorOf<Out> *>(shared.result);
    store_tile<Own::BM, Own::BN, Own::PITCH, STORING>(result, output, piece, threadIdx.x);
  };
  if (threadIdx.x >= STORING)
    return;
  if (arguments.c_type == GEMMLAB_BF16)
    store(arguments.bf16);
  else if (arguments.c_type == GEMMLAB_F16)
    store(arguments.f16);
  else if (arguments.c_type == GEMMLAB_F32)
    store(arguments.f32);
  else if constexpr (!Own::IS_E4M3)
    store(arguments.i32);
}

struct Kernel {
  void (*function)(Arguments);
  gemmlab_batch_tile tile;
  unsigned threads;
  size_t shared_bytes;
};

template <class T, Shape SHAPE> constexpr Kernel kernel_of(double unit_share, double store_depth) {
  constexpr gemmlab_unit UNIT = std::is_same_v<T, E4m3> ? GEMMLAB_UNIT_TENSOR_F16 : GEMMLAB_UNIT_TENSOR_I8;
  return {mma_8bit_tiles<Loop<T, SHAPE>>,
          {SHAPE.bm, SHAPE.bn, SHAPE.slices * DEPTH, SHAPE.blocks_per_sm, UNIT, unit_share, store_depth},
          Loop<T, SHAPE>::THREADS,
          sizeof(typename Loop<T, SHAPE>::Shared)};
}

constexpr int VARIANTS = 3;
constexpr Shape FEW_ROWS = {16, 64, 16, 32, 2, 3, 3}, SMALL = {64, 64, 32, 32, 1, 3, 3};

// e4m3 holds each sum twice, so its largest tile is half as large.
template <class T> const Kernel &kernel_for(int variant) {
  constexpr bool IS_E4M3 = std::is_same_v<T, E4m3>;
  constexpr Shape LARGE = IS_E4M3 ? Shape{64, 128, 64, 32, 1, 3, 2} : Shape{128, 128, 64, 64, 1, 3, 2};
  static constexpr Kernel ALL[VARIANTS] = {kernel_of<T, FEW_ROWS>(0.19, IS_E4M3 ? 300 : 660),
                                           kernel_of<T, SMALL>(0.32, IS_E4M3 ? 200 : 420),
                                           kernel_of<T, LARGE>(IS_E4M3 ? 0.37 : 0.43, IS_E4M3 ? 210 : 520)};
  return ALL[variant];
}

bool is_wide(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  const Inputs<uint8_t> least = least_aligned<uint8_t>(problem, operands);
  return least.a.k_major && least.b.k_major && least.a.divides_into(PIECE) && least.b.divides_into(PIECE) &&
         problem.k <= 1 << 30;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double UNALIGNED_SLOWDOWN = 1.8, GENERAL_LOOP_SHARE = 0.67;
  double us = INFINITY;
  with_8_bit_element(problem->type, [&]<class T>(T) {
    const Kernel &kernel = kernel_for<T>(variant);
    gemmlab_batch_tile tile = kernel.tile;
    if (!is_wide(*problem, {}))
      tile.unit_share *= GENERAL_LOOP_SHARE;
    const bool aligned = (gemmlab_row_steps_a(problem) | gemmlab_row_steps_b(problem)) % PIECE == 0;
    if (kernel.shared_bytes <= card->shared_per_block)
      us = gemmlab_batch_tiles_us(&tile, problem, card) * (aligned ? 1 : UNALIGNED_SLOWDOWN);
    return GEMMLAB_OK;
  });
  return us;
}

template <class Out> ItemOutput<Out> output_as(const gemmlab_job &job, const gemmlab_operands &operands) {
  const gemmlab_problem &problem = job.problem;
  return {static_cast<Out *>(operands.c), problem.n, problem.ldc, problem.stride_c,
          fusing_epilogue_of<Out>(job, operands)};
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  return with_8_bit_element(problem.type, [&]<class T>(T) {
    const Kernel &kernel = kernel_for<T>(job->variant);
    const gemmlab_type c_type = gemmlab_c_type(&problem);
    const Arguments arguments = {
        .tiling = tiling_of(problem, *operands, kernel.tile.bm, kernel.tile.bn),
        .product = {inputs_of<uint8_t>(problem, *operands), scales_of_a(problem, *operands),
                    scales_of_b(problem, *operands), problem.scaling, is_wide(problem, *operands)},
        .c_type = c_type,
        .bf16 = output_as<__nv_bfloat16>(*job, *operands),
        .f16 = output_as<__half>(*job, *operands),
        .f32 = output_as<float>(*job, *operands),
        .i32 = c_type == GEMMLAB_I32 ? output_as<uint32_t>(*job, *operands) : ItemOutput<uint32_t>{}};
    const Launch shape = {.grid = arguments.tiling.most_tiles,
                          .block = kernel.threads,
                          .shared_bytes = kernel.shared_bytes,
                          .dependent = true,
                          .spread = true};
    return launch(kernel.function, shape, job->card, stream, arguments);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_mma_8bit = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "mma_8bit",
    .idea = "any 8-bit product, batch or groups on mma.sync, with e4m3 widened to f16",
    .arithmetic = "tensor",
    .types = TYPE_E4M3 | TYPE_I8,
    .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE |
             GEMMLAB_TAKES_SCALING | GEMMLAB_TAKES_SCALARS,
    .rung = 700,
    .variants = VARIANTS,
    .estimate = estimate,
    .run = run,
};
