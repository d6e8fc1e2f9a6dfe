// f32 on the tensor cores. mma_sync is fast, but keeps only 11 bits of an f32 input. Here each value is split
// in registers into a high and a low tf32, and three of the four products between the halves make up the
// whole. The main loop is mma_sync's; docs/split-arithmetic.md has the error analysis.
#include "common/kept.h"
#include "fma/fma_tile.cuh"
#include "mma/kernel.cuh"
#include "split/fallback_count.cuh"
#include "split/long_k.cuh"
#include "split/tf32_halves.cuh"

namespace {

using namespace mma;

// The same threads in the FMA pipeline, on the same tile.
template <class Tile> __host__ __device__ constexpr FmaShape fallback_shape() {
  constexpr int SUMS = Tile::BM * Tile::BN, TM = SUMS >= 64 * 32 ? 8 : 4,
                TN = Tile::BLOCKS_PER_SM == 1 ? 8 : 4;
  constexpr int SLICES = Tile::THREADS * TM * TN / SUMS, BK = SUMS <= 32 * 32 ? 64 : SLICES > 2 ? 32 : 16;
  return {.bm = Tile::BM, .bn = Tile::BN, .bk = BK, .tm = TM, .tn = TN, .stages = 4, .slices = SLICES};
}

struct SplitTf32 {
  using Element = float;
  static constexpr int WORDS = 4;

  template <int GROUPS> struct Halves {
    Fragment<uint32_t, GROUPS, WORDS> high, low;
  };

  template <int GROUPS>
  __device__ static Halves<GROUPS> prepare(const Fragment<uint32_t, GROUPS, WORDS> &values) {
    Halves<GROUPS> halves;
    unrolled<GROUPS, WORDS>([&](int i, int j) {
      split_into_tf32(values.word[i][j], halves.high.word[i][j], halves.low.word[i][j]);
    });
    return halves;
  }

  // The tensor core rounds toward zero, and over a long sum that bias would grow. So it only sees short sums
  // that start from zero, small products first, and an ordinary add takes it from there.
  template <int M, int N, class A, class B>
  __device__ static void multiply(float (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) {
      float part[4] = {};
#pragma unroll
      for (int j = 0; j < WORDS; j += 2) {
        multiply_block<ptx::mma_tf32>(part, a.low, m, b.high, n, j);
        multiply_block<ptx::mma_tf32>(part, a.high, m, b.low, n, j);
      }
#pragma unroll
      for (int j = 0; j < WORDS; j += 2)
        multiply_block<ptx::mma_tf32>(part, a.high, m, b.high, n, j);
#pragma unroll
      for (int i = 0; i < 4; i++)
        acc[m][n][i] += part[i];
    });
  }

  // Scales the accumulators back. If any is not finite, whether through overflow or an Inf or NaN in the
  // inputs, the block computes its tile again with multiply-adds. No thread is using `shared` afterwards.
  template <class Tile>
  __device__ static void guard(typename Tile::Accumulators &acc, const Arguments<float> &arguments,
                               char *shared) {
    float total = 0; // of scaled-back sums, so it cannot overflow by itself
    for_each_pair<Tile>(acc, [&](float *pair, int, int) {
      pair[0] *= TF32_SCALE_BACK;
      pair[1] *= TF32_SCALE_BACK;
      total += pair[0] + pair[1];
    });
    if (__builtin_expect(__syncthreads_or(!isfinite(total)), 0))
      recompute<Tile>(acc, arguments, reinterpret_cast<float *>(shared));
  }

  template <class Tile> __host__ __device__ static constexpr size_t guard_bytes() {
    return fallback_shape<Tile>().shared_bytes(sizeof(float));
  }

  template <class Tile>
  __device__ static void recompute(typename Tile::Accumulators &acc, const Arguments<float> &arguments,
                                   float *shared) {
    const Work<float> work = work_of<Tile>(arguments);
    if (threadIdx.x == 0)
      count_fallback(arguments.fallback_products, arguments.output, work.first_row, work.first_column,
                     Tile::BM, Tile::BN, work.depth);
    FmaPipeline<float, fallback_shape<Tile>(), Copy::ELEMENTS, Copy::ELEMENTS> pipeline(
        work.a, work.b, work.first_row, work.first_column, work.first_k, shared);
    pipeline.multiply(work.depth);
    pipeline.collect();
    constexpr int PITCH = decltype(pipeline)::PITCH;
    for_each_pair<Tile>(acc, [&](float *pair, int row, int column) {
      pair[0] = Tile::slice() == 0 ? shared[row * PITCH + column] : 0;
      pair[1] = Tile::slice() == 0 ? shared[row * PITCH + column + 1] : 0;
    });
    __syncthreads();
  }
};

// clang-format off
constexpr gemmlab_mma_kernel KERNELS[] = {
    //                      bm   bn   bk   wm  wn  slices stages blocks reads_ahead calls own_rings
    KERNEL<SplitTf32, Shape{128, 128, 16,  64, 32, 1,     5,     1,     false}>,
    KERNEL<SplitTf32, Shape{64,  64,  32,  32, 32, 1,     3,     3,     false}>,
    KERNEL<SplitTf32, Shape{64,  32,  64,  32, 32, 4,     3,     2,     false,      true}>,
    KERNEL<SplitTf32, Shape{32,  64,  128, 32, 32, 4,     3,     1,     false,      true}>,
    KERNEL<SplitTf32, Shape{32,  32,  128, 32, 32, 8,     3,     1,     false,      true, true}>,
    KERNEL<SplitTf32, Shape{16,  32,  128, 16, 32, 8,     3,     2,     true,       true, true}>,
};
// clang-format on

constexpr gemmlab_mma_family FAMILY = {.unit = GEMMLAB_UNIT_TENSOR_TF32,
                                       .products = 3,
                                       .word_clocks = "mma.split_tf32_word",
                                       .count = std::size(KERNELS),
                                       .kernels = KERNELS};

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_mma_estimate(&FAMILY, problem, card, variant);
}

double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_mma_estimate_fallback(&FAMILY, problem, card, variant);
}

gemmlab_status plan(gemmlab_job *job) { return gemmlab_mma_plan(&FAMILY, job); }

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  constexpr int64_t LONGEST_SUM = 8192; // of K, in one accumulator: 512 additions
  const auto &whole = kept<gemmlab_mma_grid>(*job);
  return in_runs_of_k(
      *job, *operands, whole.split.splits * LONGEST_SUM, [&](gemmlab_job part, const gemmlab_operands &from) {
        gemmlab_mma_grid grid = whole;
        if (part.problem.k < job->problem.k) {
          grid.split.depth = static_cast<int>(gemmlab_mma_split_depth(part.problem.k, grid.split.splits));
          grid.split.splits = static_cast<int>(ceil_div(part.problem.k, grid.split.depth));
        }
        part.state = &grid;
        return gemmlab_mma_run(&part, &from, stream);
      });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_split_tf32 = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "split_tf32",
    .idea = "f32 as three tf32 products on mma.sync, split in registers",
    .arithmetic = "split-tf32",
    .types = TYPE_F32,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 410,
    .variants = FAMILY.count * GEMMLAB_MMA_SPLITS,
    .refuse = gemmlab_mma_refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
    .estimate_fallback = estimate_fallback,
};
