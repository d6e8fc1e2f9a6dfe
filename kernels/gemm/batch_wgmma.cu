// Batches and groups of f16 and bf16 on Hopper, with wgmma's ring and main loop. A block stays on its SM and
// takes tile after tile, and its producer loads the next item or group while the consumers store the last. A
// tensor map has a third dimension for the items, so TMA pads each of them with zeros along K.
//
// Operands come in squares of 64 x 64. One that lies outside the item or the group is not loaded, and a
// warpgroup with no rows multiplies nothing. So a group of a few rows costs little more than reading its B.
#include "batch/inputs.cuh"
#include "batch/tile_store.cuh"
#include "gemm/batch_tiled.h"
#include "hopper/cost.h"
#include "hopper/epilogue.cuh"
#include "hopper/multiply.cuh"

#include <cmath>
#include <iterator>

namespace {
using namespace hopper;
using batch::Piece;

constexpr int BM = 128, SIDE = SQUARE_SIDE<__half>, SQUARE = SQUARE_BYTES<__half>;
constexpr int PRODUCER_SHARE = 40, CONSUMER_SHARE = 232; // of registers; the producer runs the scheduler too

template <int BN> struct Scheme {
  static constexpr Tile TILE = {BM, BN, BN == 256 ? 4 : 6, 1, 1};
  static constexpr int STAGE_BYTES = (BM + BN) * ROW_BYTES;
  static constexpr bool LANES_READ_STAGES = false;
  using Arguments = RingShape;
};

// All of an operand's matrices.
struct Stack {
  CUtensorMap map;
  bool k_major, is_shared;

  __device__ void load(uint32_t target, int matrix, int line, int k, uint32_t barrier) const {
    ptx::stack_load(target, &map, is_shared ? 0 : matrix, k_major ? line : k, k_major ? k : line, barrier);
  }
  __device__ void load_for_pair(uint32_t target, int matrix, int line, int k, uint32_t barrier) const {
    ptx::stack_multicast(target, &map, is_shared ? 0 : matrix, k_major ? line : k, k_major ? k : line,
                         barrier, 0b11);
  }
};

template <class T> struct Arguments {
  Stack a, b;
  batch::Tiling tiling;
  RingShape ring; // two blocks are a cluster, whose tiles lie one above the other and share B
  int n, steps;
  batch::Outputs<T> outputs;
};

// Calls action(piece) for each of this block's tiles, with the whole warp.
template <class T, class Action>
__device__ __forceinline__ void for_each_piece(const Arguments<T> &arguments, Action action) {
  const unsigned paired = arguments.ring.blocks - 1;
  batch::Scheduler scheduler(arguments.tiling);
#pragma unroll 1
  for (unsigned tile = blockIdx.x >> paired;; tile += gridDim.x >> paired) {
    Piece piece = scheduler.piece(tile);
    if (!piece.exists())
      return;
    piece.first_row += (blockIdx.x & paired) * BM;
    action(piece);
  }
}

__device__ int squares_within(int lines, int most) {
  return min((max(lines, 0) + SIDE - 1) / SIDE, most / SIDE);
}

template <int BN, class T>
__device__ void load_tile(const Arguments<T> &arguments, const Piece &piece, Ring<Scheme<BN>> &ring) {
  const int row = static_cast<int>(piece.first_row), column = static_cast<int>(piece.first_column);
  const bool paired = arguments.ring.blocks > 1;
  const int of_a = squares_within(static_cast<int>(piece.end_row) - row, BM);
  // In a pair each block always waits for loads of the other, which keeps them in the same round of the ring.
  const int of_b = paired ? BN / SIDE : squares_within(arguments.n - column, BN);
#pragma unroll 1
  for (int k = 0; k < arguments.steps * SIDE; k += SIDE)
    ring.fill((of_a + of_b) * SQUARE, [&](uint32_t stage, uint32_t full) {
#pragma unroll 1
      for (int i = 0; i < of_a; i++)
        arguments.a.load(stage + i * SQUARE, piece.item, row + i * SIDE, k, full);
      const uint32_t stage_b = stage + BM * ROW_BYTES;
      if (paired) {
#pragma unroll 1
        for (int i = blockIdx.x % 2; i < of_b; i += 2)
          arguments.b.load_for_pair(stage_b + i * SQUARE, piece.b_matrix, column + i * SIDE, k, full);
      } else {
#pragma unroll 1
        for (int i = 0; i < of_b; i++)
          arguments.b.load(stage_b + i * SQUARE, piece.b_matrix, column + i * SIDE, k, full);
      }
    });
}

template <int BN, class T>
__device__ __forceinline__ void multiply_tile(float (&acc)[BN / 2], const Arguments<T> &arguments,
                                              Ring<Scheme<BN>> &ring, int first_row) {
  const int a = first_row * ROW_BYTES, b = BM * ROW_BYTES, steps = arguments.steps;
  if (arguments.a.k_major)
    arguments.b.k_major ? multiply_steps<T, BN, true, true>(acc, ring, a, b, 0, steps)
                        : multiply_steps<T, BN, true, false>(acc, ring, a, b, 0, steps);
  else
    arguments.b.k_major ? multiply_steps<T, BN, false, true>(acc, ring, a, b, 0, steps)
                        : multiply_steps<T, BN, false, false>(acc, ring, a, b, 0, steps);
  wait_for_products(acc, ring);
}

// The piece starts at the warp's own rows.
template <class Out, int COUNT>
__device__ __forceinline__ void store_rows(const float (&acc)[COUNT], const batch::ItemOutput<Out> &output,
                                           Piece piece, char *memory) {
  const int width = static_cast<int>(min(output.n - piece.first_column, int64_t{2 * COUNT}));
  if (output.is_plain() && output.template divides_into<16 / sizeof(Out)>())
    return store_plain<uint4>(acc, Epilogue<Out>{.alpha = output.epilogue.alpha}, output.at(piece.item, 0, 0),
                              output.ld, piece.end_row, output.n,
                              {static_cast<int>(piece.first_row), static_cast<int>(piece.first_column)},
                              width, memory);
  constexpr int COLUMNS = Staging<float>::COLUMNS;
  const Staging<float> staging = {reinterpret_cast<float *>(memory)};
#pragma unroll 1
  for (int chunk = 0; chunk * COLUMNS < width; chunk++, piece.first_column += COLUMNS) {
#pragma unroll
    for (int known = 0; known < 2 * COUNT / COLUMNS; known++) // registers have no run-time index
      if (known == chunk)
        staging.write(acc, known, {});
    __syncwarp();
    batch::store_tile<WARP_ROWS, COLUMNS, Staging<float>::PITCH, WARP_SIZE>(staging.items, output, piece,
                                                                            lane());
    __syncwarp();
  }
}

template <int BN, class T>
__device__ __forceinline__ void compute_tiles(const Arguments<T> &arguments, Ring<Scheme<BN>> &ring) {
  const int warp_row = warp() * WARP_ROWS, group_row = warp_row / WARPGROUP_ROWS * WARPGROUP_ROWS;
  char *staging = ring.scratch() + warp() * STAGING_BYTES;
  float acc[BN / 2] = {};
  for_each_piece(arguments, [&](Piece piece) __attribute__((always_inline)) {
    if (warp_uniform(static_cast<int>(piece.end_row - piece.first_row)) <= group_row) {
#pragma unroll 1
      for (int step = 0; step < arguments.steps; step++) {
        ring.acquire();
        ring.release();
      }
      return;
    }
    multiply_tile<BN>(acc, arguments, ring, group_row);
    piece.first_row += warp_row;
    if (piece.first_row < piece.end_row)
      arguments.outputs.visit([&](const auto &output) __attribute__((always_inline)) {
        store_rows(acc, output, piece, staging);
      });
  });
}

template <int BN, class T>
__global__ __launch_bounds__(THREADS<Scheme<BN>::TILE>,
                             1) void batch_wgmma(const __grid_constant__ Arguments<T> arguments) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr int CONSUMER_WARPS = BM / WARP_ROWS;
  Ring<Scheme<BN>> ring(arguments.ring);
  if (warp() < CONSUMER_WARPS) {
    ring.init_barriers();
  } else {
    ptx::prefetch_tensor_map(&arguments.a.map);
    ptx::prefetch_tensor_map(&arguments.b.map);
  }
  __syncthreads();
  if (arguments.ring.blocks > 1) {
    ptx::cluster_arrive_relaxed();
    ptx::cluster_wait();
  }
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  if (warp() < CONSUMER_WARPS) {
    ptx::raise_registers<CONSUMER_SHARE>();
    compute_tiles<BN>(arguments, ring);
  } else {
    ptx::lower_registers<PRODUCER_SHARE>();
    if (warp() > CONSUMER_WARPS)
      return;
    for_each_piece(arguments, [&](const Piece &piece) {
      if (ptx::elect_one())
        load_tile<BN>(arguments, piece, ring);
      __syncwarp();
    });
    if (ptx::elect_one())
      ring.drain();
  }
#endif
}

template <class T>
gemmlab_status describe(Stack &stack, gemmlab_type type, const Operand<T> &operand, int64_t count,
                        int64_t stride) {
  stack.k_major = operand.k_major;
  stack.is_shared = stride == 0;
  return gemmlab_stack_map(&stack.map, type, operand.data, stride ? count : 1, stride ? stride : operand.ld,
                           operand.k_major ? operand.lines : operand.depth,
                           operand.k_major ? operand.depth : operand.lines, operand.ld, SIDE, ROW_BYTES);
}

template <int BN, class T>
gemmlab_status launch_tiles(const gemmlab_job &job, const gemmlab_operands &operands, int blocks,
                            cudaStream_t stream) {
  constexpr Tile TILE = Scheme<BN>::TILE;
  const gemmlab_problem &problem = job.problem;
  Arguments<T> arguments = {.tiling = batch::tiling_of(problem, operands, blocks * BM, BN),
                            .ring = {TILE.stages, Scheme<BN>::STAGE_BYTES, blocks, EPILOGUE_BYTES<TILE>},
                            .n = static_cast<int>(problem.n),
                            .steps = static_cast<int>(ceil_div(problem.k, SIDE)),
                            .outputs = {job, operands}};
  GEMMLAB_TRY(describe(arguments.a, problem.type, operand_a<T>(problem, operands),
                       gemmlab_item_count(&problem), problem.stride_a));
  GEMMLAB_TRY(describe(arguments.b, problem.type, operand_b<T>(problem, operands), gemmlab_b_count(&problem),
                       problem.stride_b));
  const unsigned clusters = std::min<unsigned>(arguments.tiling.most_tiles, job.card.sm_count / blocks);
  const Launch shape = {.grid = clusters * blocks,
                        .block = THREADS<TILE>,
                        .shared_bytes = Ring<Scheme<BN>>::shared_bytes(arguments.ring),
                        .dependent = true,
                        .cluster = static_cast<unsigned>(blocks)};
  return launch(batch_wgmma<BN, T>, shape, job.card, stream, arguments);
}

struct Variant {
  int bn, blocks;
  double unit_share; // of the tensor cores' rate; L2 is the limit, so it grows with what a load serves
};

constexpr Variant VARIANTS[] = {{128, 1, 0.6}, {256, 1, 0.72}, {128, 2, 0.66}, {256, 2, 0.76}};

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (const char *reason = gemmlab_hopper_refusal(problem, card))
    return reason;
  const bool fits = gemmlab_fits_tensor_map(gemmlab_row_steps_a(problem) | gemmlab_row_steps_b(problem), 2);
  return fits ? nullptr : "TMA needs rows, items and groups of A and B that start at multiples of 16 bytes";
}

// The producer hides the waits for memory, but not the consumers' store.
double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double STORE_DEPTH = 64, FUSED_STORE_DEPTH = 300, TILE_CLOCKS = 500, FIRST_WAIT_US = 1;
  const auto [bn, blocks, unit_share] = VARIANTS[variant];
  if (gemmlab_most_batch_tiles(problem, 64, 64) > INT32_MAX) // see `run`
    return INFINITY;
  const double tiles = gemmlab_likely_batch_tiles(problem, blocks * BM, bn);
  const double busy_rows = gemmlab_likely_batch_tiles(problem, SIDE, bn) * SIDE;
  const double rows = std::min<double>(busy_rows / tiles, BM);
  const double depth =
      static_cast<double>(round_up(problem->k, SIDE)) +
      (gemmlab_has_epilogue(problem) || problem->beta != 0 ? FUSED_STORE_DEPTH : STORE_DEPTH);
  const double clocks =
      TILE_CLOCKS + rows * bn * depth / (unit_share * gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_F16));
  const double waves = std::ceil(tiles * blocks / card->sm_count);
  return FIRST_WAIT_US + gemmlab_overlapped_us(gemmlab_batch_traffic_us(problem, card),
                                               gemmlab_clocks_to_us(card, waves * clocks), 0);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  if (!is_aligned(operands->a, 16) || !is_aligned(operands->b, 16))
    return gemmlab_run_on_small_tensor_tiles(job, operands, stream);
  const Variant variant = VARIANTS[job->variant];
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2)
      return variant.bn == 128 ? launch_tiles<128, T>(*job, *operands, variant.blocks, stream)
                               : launch_tiles<256, T>(*job, *operands, variant.blocks, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_batch_wgmma = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "batch_wgmma",
    .idea = "a persistent wgmma pipeline runs through all items or groups",
    .arithmetic = "tensor",
    .types = TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE |
             GEMMLAB_TAKES_SCALARS | GEMMLAB_NOT_FOR_PLAIN,
    .rung = 620,
    .variants = std::size(VARIANTS),
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
};
