// f32 on Hopper with no pass. split_f16 first rewrites both operands, which a small or thin product cannot
// repay, and split_tf32's mma.sync reaches only part of the tensor cores' rate. Here a block splits the
// values into tf32 halves as it reads them, A in registers and B on its way to shared memory, and wgmma
// multiplies. tf32 has f32's range, so no spread of values slows it down. The tile is split/fused_tile.cuh.
#include "common/kept.h"
#include "common/type_bits.h"
#include "cost/coefficients.h"
#include "hopper/cost.h"
#include "output/split_k.h"
#include "split/fused_tile.cuh"
#include "split/long_k.cuh"

#include <cmath>
#include <iterator>

namespace {
using namespace hopper;

struct Arguments {
  FusedProduct product;
  TileOrder order;
  int split_depth;
};

template <class Block>
__global__ __launch_bounds__(Block::THREADS,
                             1) void multiply_fused(const __grid_constant__ Arguments arguments) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  const auto [down, across] = arguments.order.place(blockIdx.x);
  const Corner corner = {static_cast<int>(down * Block::SHAPE.bm),
                         static_cast<int>(across * Block::SHAPE.bn)};
  const int first_k = blockIdx.z * arguments.split_depth;
  const int end_k =
      first_k + min(arguments.split_depth, static_cast<int>(arguments.product.a.depth) - first_k);
  const Block block(arguments.product, corner, first_k, end_k, first_group());
  const auto ready = [] {
    ptx::wait_once_settled();
    ptx::launch_dependents();
  };
  block.compute(true, ready, [&] { block.count_as_fallback(); });
#endif
}

struct Kernel {
  FusedShape shape;
  const char *step_clocks; // the name of its coefficient
  void (*function)(Arguments);
  size_t shared_bytes;
};

template <FusedShape SHAPE> constexpr Kernel kernel(const char *step_clocks) {
  return {SHAPE, step_clocks, multiply_fused<FusedTile<SHAPE>>, GROUP_BYTES + FusedTile<SHAPE>::SHARED_BYTES};
}

// Variant v is kernel v % COUNT, with split-K if v >= COUNT.
const Kernel KERNELS[] = {kernel<FusedShape{128, 128, 1}>("fused.step_128x128"),
                          kernel<FusedShape{128, 64, 1}>("fused.step_128x64"),
                          kernel<FusedShape{64, 64, 3}>("fused.step_64x64"),
                          kernel<FusedShape{64, 32, 4}>("fused.step_64x32")};
constexpr int COUNT = std::size(KERNELS);

struct Grid {
  const Kernel *kernel; // null if the variant does not fit
  int64_t down, across, split_depth;
  int splits;

  int64_t blocks() const { return down * across * splits; }
};

Grid grid_of(const gemmlab_problem &problem, const gemmlab_card &card, int variant) {
  const Kernel &kernel = KERNELS[variant % COUNT];
  const int64_t down = ceil_div(problem.m, kernel.shape.bm), across = ceil_div(problem.n, kernel.shape.bn);
  const int64_t wanted = variant < COUNT ? 1 : std::max<int64_t>(card.sm_count / (down * across), 1);
  const int64_t depth = round_up(ceil_div(problem.k, wanted), FUSED_DEPTH);
  const auto splits = static_cast<int>(ceil_div(problem.k, depth));
  const bool fits = down * across <= INT32_MAX && (splits > 1) == (variant >= COUNT);
  return {fits ? &kernel : nullptr, down, across, depth, splits};
}

// Against A and B as the plain product has them, aligned and in L2.
double step_slowdown(const gemmlab_problem &problem, const gemmlab_card &card) {
  const FusedOperand a(operand_a<float>(problem, {})), b(operand_b<float>(problem, {}));
  const double operand_bytes =
      static_cast<double>(problem.m + problem.n) * static_cast<double>(problem.k) * 4;
  return (a.by_vectors ? 1
          : a.k_major  ? FITTED(&card, "fused.unaligned_a")
                       : FITTED(&card, "fused.transposed_a")) *
         (!b.k_major     ? 1
          : b.by_vectors ? FITTED(&card, "fused.transposed_b")
                         : FITTED(&card, "fused.unaligned_b")) *
         (2 * operand_bytes > static_cast<double>(card.l2_bytes) ? FITTED(&card, "fused.from_memory") : 1);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Grid grid = grid_of(*problem, *card, variant);
  if (!grid.kernel)
    return INFINITY;
  const FusedShape shape = grid.kernel->shape;
  // The last round of steps is faster where only some slices have one.
  const double steps = static_cast<double>(ceil_div(grid.split_depth, FUSED_DEPTH)) / shape.slices;
  const double rounds = (steps + std::ceil(steps)) / 2;
  const bool aligned = grid.splits > 1 || (problem->n | problem->ldc) % 4 == 0;
  const double per_element = FITTED(card, "fused.per_element") *
                             (aligned ? 1 : FITTED(card, "fused.unaligned_c")) *
                             (problem->beta != 0 && grid.splits == 1 ? FITTED(card, "fused.read_of_c") : 1);
  const double block =
      rounds * gemmlab_fitted(card, grid.kernel->step_clocks, nullptr) * step_slowdown(*problem, *card) +
      FITTED(card, "fused.per_block") + shape.bm * shape.bn * per_element;
  return gemmlab_kernel_us(card, FITTED(card, "fused.start"),
                           static_cast<double>(ceil_div(grid.blocks(), card->sm_count)) * block,
                           gemmlab_operands_us(problem, card), FITTED(card, "fused.overlap_power")) +
         gemmlab_split_k_us(problem, card, grid.splits) +
         (grid.splits > 1 ? FITTED(card, "fused.split_k_us") : 0);
}

double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Grid grid = grid_of(*problem, *card, variant);
  return widened_us(*card, grid.kernel->shape, grid.blocks(), grid.split_depth);
}

gemmlab_status plan(gemmlab_job *job) {
  const Grid grid = grid_of(job->problem, job->card, job->variant);
  job->workspace_bytes = gemmlab_partial_bytes(&job->problem, grid.splits);
  return keep(job, grid);
}

gemmlab_status run_part(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const auto &grid = kept<Grid>(*job);
  const int64_t split_depth = round_up(ceil_div(job->problem.k, grid.splits), FUSED_DEPTH);
  const Arguments arguments = {fused_product(*job, *operands, grid.splits), TileOrder(grid.down, grid.across),
                               static_cast<int>(split_depth)};
  const Launch shape = {.grid = dim3(grid.down * grid.across, 1, grid.splits),
                        .block = static_cast<unsigned>(grid.kernel->shape.threads()),
                        .shared_bytes = grid.kernel->shared_bytes,
                        .dependent = true};
  GEMMLAB_TRY(launch(grid.kernel->function, shape, job->card, stream, arguments));
  return gemmlab_split_k_reduce(job, operands, grid.splits, stream);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return in_runs_of_k(
      *job, *operands, kept<Grid>(*job).splits * LONGEST_SUM,
      [&](const gemmlab_job &part, const gemmlab_operands &from) { return run_part(&part, &from, stream); });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_split_fused = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "split_fused",
    .idea = "f32 as three tf32 products on wgmma, split in the main loop with no pass",
    .arithmetic = "split-tf32",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 505,
    .variants = 2 * COUNT,
    .refuse = gemmlab_hopper_refusal,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
    .estimate_fallback = estimate_fallback,
};
