// Batches and groups of f16 and bf16 on Hopper, with wgmma's ring and main loop. A block stays on its SM and
// takes tile after tile, and its producer loads the next item or group while the consumers store the last. A
// tensor map has a third dimension for the items, so TMA pads each of them with zeros along K.
//
// Operands come in squares of 64 x 64. One that lies outside the item or the group is not loaded, and a
// warpgroup with no rows multiplies nothing. So a group of a few rows costs little more than reading its B.
#include "batch/inputs.cuh"
#include "batch/lookahead.cuh"
#include "batch/tile_store.cuh"
#include "gemm/batch_tiled.h"
#include "hopper/cost.h"
#include "hopper/epilogue.cuh"
#include "hopper/multiply.cuh"
#include "hopper/tma_store.cuh"

#include <cmath>
#include <iterator>

namespace {
using namespace hopper;
using batch::Piece;

constexpr int BM = 128, SIDE = SQUARE_SIDE<__half>, SQUARE = SQUARE_BYTES<__half>;
constexpr int PRODUCER_SHARE = 40, CONSUMER_SHARE = 232; // of registers; the producer runs the scheduler too

template <int BN> struct Scheme {
  static constexpr Tile TILE = {BM, BN, BN == 256 ? 4 : 6, 1, 1};
  static constexpr int STAGE_BYTES = (BM + BN) * ROW_BYTES, SCRATCH_BYTES = BM / WARP_ROWS * STORE_BYTES;
  static constexpr bool LANES_READ_STAGES = false;
  struct Arguments {};
};

// All of an operand's matrices.
struct Stack {
  CUtensorMap map;
  bool k_major, is_shared;

  __device__ void load(uint32_t target, int matrix, int line, int k, uint32_t barrier) const {
    ptx::stack_load(target, &map, is_shared ? 0 : matrix, k_major ? line : k, k_major ? k : line, barrier);
  }
};

template <class T> struct Arguments {
  Stack a, b;
  CUtensorMap map_of_c; // as one matrix, whose rows run through all items
  batch::Tiling tiling;
  batch::Rounds rounds;
  int n, steps;
  int item_rows; // of that matrix, from one item to the next
  bool stores_by_tma, evicts_first;
  bool stores_lines; // C is not read, and its rows divide into pieces of 16 bytes
  batch::Outputs<T> outputs;
  batch::Lookahead lookahead;
};

// Calls action(piece) for each of this block's tiles, with the whole warp.
template <class T, class Action>
__device__ __forceinline__ void for_each_piece(const Arguments<T> &arguments, Action action) {
  batch::Scheduler scheduler(arguments.tiling);
#pragma unroll 1
  for (batch::Rounds rounds = arguments.rounds;;) {
    const Piece piece = scheduler.piece(rounds.next());
    if (!piece.exists())
      return;
    action(piece);
  }
}

__device__ int squares_within(int lines, int most) { return min((lines + SIDE - 1) / SIDE, most / SIDE); }

template <int BN, class T>
__device__ void load_tile(const Arguments<T> &arguments, const Piece &piece, Ring<Scheme<BN>> &ring) {
  const int row = static_cast<int>(piece.first_row), column = static_cast<int>(piece.first_column);
  const int of_a = squares_within(static_cast<int>(piece.end_row) - row, BM);
  const int of_b = squares_within(arguments.n - column, BN);
#pragma unroll 1
  for (int k = 0; k < arguments.steps * SIDE; k += SIDE)
    ring.fill((of_a + of_b) * SQUARE, [&](uint32_t stage, uint32_t full) {
#pragma unroll 1
      for (int i = 0; i < of_a; i++)
        arguments.a.load(stage + i * SQUARE, piece.item, row + i * SIDE, k, full);
#pragma unroll 1
      for (int i = 0; i < of_b; i++)
        arguments.b.load(stage + BM * ROW_BYTES + i * SQUARE, piece.b_matrix, column + i * SIDE, k, full);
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

// A warp's copy of the tile's bias. It is read before the main loop, which hides the wait.
template <int BN> class TileBias {
public:
  template <class T> __device__ TileBias(const Arguments<T> &arguments, int first_column) {
    if (arguments.stores_lines && arguments.outputs.is_fused())
      arguments.outputs.visit([&](const auto &output) {
#pragma unroll
        for (int i = 0; i < BN / WARP_SIZE; i++)
          values[i] = output.bias_of(min(first_column + i * WARP_SIZE + lane(), arguments.n - 1));
      });
  }

  // Turns the accumulators into C's values before their rounding.
  template <class T>
  __device__ void finish(float (&acc)[BN / 2], const batch::Outputs<T> &outputs, char *memory) const {
    constexpr int GROUP = 16;
    float *by_column = reinterpret_cast<float *>(memory);
#pragma unroll
    for (int i = 0; i < BN / WARP_SIZE; i++)
      by_column[i * WARP_SIZE + lane()] = values[i];
    __syncwarp();
#pragma unroll
    for (int first = 0; first < BN / 2; first += GROUP) {
      Vector<float, GROUP> sums, biases;
#pragma unroll
      for (int i = 0; i < GROUP; i++) {
        sums[i] = acc[first + i];
        biases[i] = by_column[acc_column(first + i)];
      }
      sums = outputs.unrounded(sums, biases);
#pragma unroll
      for (int i = 0; i < GROUP; i++)
        acc[first + i] = sums[i];
    }
    __syncwarp();
  }

private:
  float values[BN / WARP_SIZE] = {};
};

// The piece starts at the warp's own rows, here and in the next two functions.
template <class Out, int COUNT>
__device__ __forceinline__ void store_lines(const float (&acc)[COUNT], const batch::ItemOutput<Out> &output,
                                            const Piece &piece, char *memory) {
  const Corner corner = {static_cast<int>(piece.first_row), static_cast<int>(piece.first_column)};
  store_plain<uint4>(acc, Epilogue<Out>{.alpha = output.epilogue.fused ? 1 : output.epilogue.alpha},
                     output.at(piece.item, 0, 0), output.ld, piece.end_row, output.n, corner,
                     min(static_cast<int>(output.n) - corner.column, 2 * COUNT), memory);
}

template <class T, int COUNT>
__device__ __forceinline__ void store_by_tma(const float (&acc)[COUNT], const Arguments<T> &arguments,
                                             const Piece &piece, char *memory) {
  const Corner corner = {piece.item * arguments.item_rows + static_cast<int>(piece.first_row),
                         static_cast<int>(piece.first_column)};
  const int width = squares_within(arguments.n - corner.column, 2 * COUNT) * SIDE;
  TmaStore<T, 2 * COUNT, 0>(&arguments.map_of_c, width, memory, {.evicts_first = arguments.evicts_first})
      .store(acc, {.alpha = arguments.outputs.late_alpha()}, corner);
}

// For any C and any epilogue, in a loop that is not unrolled.
template <class Out, int COUNT>
__device__ __forceinline__ void store_chunks(const float (&acc)[COUNT], const batch::ItemOutput<Out> &output,
                                             Piece piece, char *memory) {
  constexpr int COLUMNS = Staging<float>::COLUMNS, CHUNKS = 2 * COUNT / COLUMNS;
  const Staging<float> staging = {reinterpret_cast<float *>(memory)};
#pragma unroll 1
  for (int chunk = 0; chunk < CHUNKS && piece.first_column < output.n;
       chunk++, piece.first_column += COLUMNS) {
#pragma unroll
    for (int known = 0; known < CHUNKS; known++) // registers have no run-time index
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
  char *staging = ring.scratch() + warp() * STORE_BYTES;
  float acc[BN / 2] = {};
  for_each_piece(arguments, [&](Piece piece) __attribute__((always_inline)) {
    if (warp_uniform(static_cast<int>(piece.end_row - piece.first_row)) <= group_row) {
      skip_steps(ring, 0, arguments.steps);
      return ring.release();
    }
    const TileBias<BN> bias(arguments, static_cast<int>(piece.first_column));
    multiply_tile<BN>(acc, arguments, ring, group_row);
    piece.first_row += warp_row;
    if (piece.first_row >= piece.end_row)
      return;
    // With fewer rows left, TMA would write over the next item or group.
    const bool by_tma = arguments.stores_by_tma && piece.first_row + WARP_ROWS <= piece.end_row;
    if (arguments.stores_by_tma && (!by_tma || arguments.outputs.is_fused()))
      wait_for_buffers();
    if (arguments.stores_lines && arguments.outputs.is_fused())
      bias.finish(acc, arguments.outputs, staging);
    if (by_tma)
      return store_by_tma(acc, arguments, piece, staging);
    arguments.outputs.visit([&](const auto &output) __attribute__((always_inline)) {
      arguments.stores_lines ? store_lines(acc, output, piece, staging)
                             : store_chunks(acc, output, piece, staging);
    });
  });
  wait_for_buffers();
}

template <int BN, class T>
__global__ __launch_bounds__(THREADS<Scheme<BN>::TILE>,
                             1) void batch_wgmma(const __grid_constant__ Arguments<T> arguments) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr int CONSUMER_WARPS = BM / WARP_ROWS;
  Ring<Scheme<BN>> ring(Ring<Scheme<BN>>::shape_of({}));
  if (warp() < CONSUMER_WARPS) {
    ring.init_barriers();
  } else {
    ptx::prefetch_tensor_map(&arguments.a.map);
    ptx::prefetch_tensor_map(&arguments.b.map);
    if (threadIdx.x == CONSUMER_WARPS * WARP_SIZE + WARP_SIZE)
      arguments.lookahead.start();
  }
  __syncthreads();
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
  }
#endif
}

// `is_read_once` says that most of its lines belong to just one tile.
template <class T>
gemmlab_status describe(Stack &stack, const gemmlab_job &job, const Operand<T> &operand, int64_t count,
                        int64_t stride, bool is_read_once) {
  stack.k_major = operand.k_major;
  stack.is_shared = stride == 0;
  const int64_t matrices = stack.is_shared ? 1 : count;
  const bool reads_ahead =
      is_read_once && operand.k_major &&
      gemmlab_is_long_stream(matrices * operand.lines * operand.depth * sizeof(T), &job.card);
  return gemmlab_stack_map(&stack.map, job.problem.type, operand.data, matrices, stride ? stride : operand.ld,
                           operand.k_major ? operand.lines : operand.depth,
                           operand.k_major ? operand.depth : operand.lines, operand.ld,
                           {SIDE, ROW_BYTES, reads_ahead});
}

// Lets TMA store a C of 16 bits, if it can be seen as one matrix.
template <class T> gemmlab_status describe_output(Arguments<T> &arguments, const gemmlab_job &job, void *c) {
  const gemmlab_problem &problem = job.problem;
  const int64_t stride = problem.batch > 1 ? problem.stride_c : 0, item_rows = stride / problem.ldc;
  const int64_t rows = (gemmlab_item_count(&problem) - 1) * item_rows + problem.m;
  if (!arguments.stores_lines || !tma_can_store(problem, c) || gemmlab_c_type(&problem) != problem.type ||
      stride % problem.ldc != 0 || rows > INT32_MAX)
    return GEMMLAB_OK;
  arguments.stores_by_tma = true;
  // A line that is evicted half written goes to memory twice.
  arguments.evicts_first =
      problem.ldc * sizeof(T) % ROW_BYTES == 0 &&
      gemmlab_is_long_stream(gemmlab_item_count(&problem) * problem.m * problem.n * sizeof(T), &job.card);
  arguments.item_rows = static_cast<int>(item_rows);
  return gemmlab_tensor_map(&arguments.map_of_c, problem.type, c, rows, problem.n, problem.ldc,
                            {WARP_ROWS, ROW_BYTES});
}

// Groups' tiles differ in height, so blocks that stay drift apart, and those that share a B no longer meet in
// L2. With a long K that costs more than starting a block for each tile.
bool stays_on_sm(const gemmlab_problem &problem) {
  constexpr int64_t LONG_K = 2048;
  return problem.groups <= 1 || problem.k < LONG_K || problem.m / problem.groups <= WARPGROUP_ROWS;
}

template <int BN, class T>
gemmlab_status launch_tiles(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  using OwnRing = Ring<Scheme<BN>>;
  const gemmlab_problem &problem = job.problem;
  const bool c_divides = is_aligned(operands.c, 16) &&
                         (problem.n | problem.ldc | problem.stride_c) * gemmlab_c_size(&problem) % 16 == 0;
  // Memory takes whole rows of C faster than columns, and L2 can keep a small B for all of them.
  const bool row_by_row = problem.n * problem.k * sizeof(T) < job.card.l2_bytes / 4;
  const batch::Tiling tiling = batch::tiling_of(problem, operands, BM, BN, row_by_row ? 1 : batch::BAND);
  const unsigned blocks =
      stays_on_sm(problem) ? std::min<unsigned>(tiling.most_tiles, job.card.sm_count) : tiling.most_tiles;
  Arguments<T> arguments = {.tiling = tiling,
                            .rounds = {tiling, blocks},
                            .n = static_cast<int>(problem.n),
                            .steps = static_cast<int>(ceil_div(problem.k, SIDE)),
                            .stores_lines = c_divides && problem.beta == 0,
                            .outputs = {job, operands},
                            .lookahead = {problem, operands, 1.0 / tiling.per_item.value, 0}};
  GEMMLAB_TRY(describe(arguments.a, job, operand_a<T>(problem, operands), gemmlab_item_count(&problem),
                       problem.stride_a, problem.n <= BN));
  GEMMLAB_TRY(describe(arguments.b, job, operand_b<T>(problem, operands), gemmlab_b_count(&problem),
                       problem.stride_b, problem.m <= BM * std::max<int64_t>(problem.groups, 1)));
  GEMMLAB_TRY(describe_output(arguments, job, operands.c));
  const Launch shape = {.grid = blocks,
                        .block = THREADS<Scheme<BN>::TILE>,
                        .shared_bytes = OwnRing::shared_bytes(OwnRing::shape_of({})),
                        .dependent = true};
  return launch(batch_wgmma<BN, T>, shape, job.card, stream, arguments);
}

constexpr int WIDTHS[] = {128, 256}; // of the variants

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (const char *reason = gemmlab_hopper_refusal(problem, card))
    return reason;
  const bool fits = gemmlab_fits_tensor_map(gemmlab_row_steps_a(problem) | gemmlab_row_steps_b(problem), 2);
  return fits ? nullptr : "TMA needs rows, items and groups of A and B that start at multiples of 16 bytes";
}

// The producer hides the waits for memory, but not the consumers' store. Columns past n are multiplied.
double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr double STAGE_CLOCKS = 364, TILE_CLOCKS = 355, STORE_CLOCKS = 0.043, RAGGED_CLOCKS = 0.29,
                   SLOW_STORE_CLOCKS = 0.2;
  if (gemmlab_most_batch_tiles(problem, 64, 64) > INT32_MAX) // see `run`
    return INFINITY;
  const int bn = WIDTHS[variant];
  const bool stores_slowly = gemmlab_has_epilogue(problem) || problem->beta != 0;
  const gemmlab_batch_tile tile = {.bm = BM,
                                   .bn = bn,
                                   .bk = SIDE,
                                   .unit = GEMMLAB_UNIT_TENSOR_F16,
                                   .unit_share = 1,
                                   .store_depth = TILE_CLOCKS *
                                                  gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_F16) / (BM * bn),
                                   .store_clocks = stores_slowly ? SLOW_STORE_CLOCKS : STORE_CLOCKS,
                                   .ragged_store_clocks = RAGGED_CLOCKS,
                                   .stage_clocks = STAGE_CLOCKS,
                                   .part_rows = SIDE};
  return gemmlab_batch_tiles_us(&tile, problem, card);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  if (!is_aligned(operands->a, 16) || !is_aligned(operands->b, 16))
    return gemmlab_run_on_small_tensor_tiles(job, operands, stream);
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2)
      return WIDTHS[job->variant] == 128 ? launch_tiles<128, T>(*job, *operands, stream)
                                         : launch_tiles<256, T>(*job, *operands, stream);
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
    .variants = std::size(WIDTHS),
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
};
