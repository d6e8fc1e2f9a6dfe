// f16 and bf16 with a few rows of A and a transposed B, as when a language model writes tokens. Each value of
// B, the weights, is used once, so staging it in shared memory gains nothing, and mma_sync's tiles would be
// mostly padding.
//
// Here the operands trade places: B's lines are mma.sync's 16 rows, and A's rows its 8 columns. Both go from
// global memory straight to registers. K may be taken in any order that they share, so a lane takes 16
// neighbouring bytes. A block has few lines of B, and its warps share their K.
#include "common/block_reduce.cuh"
#include "common/launch.cuh"
#include "common/operand.cuh"
#include "cost/block_cost.cuh"
#include "output/fused_store.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/mma.cuh"
#include "ptx/streaming.cuh"

#include <cstring>
#include <iterator>

namespace {

constexpr int MMA_ROWS = 16, MMA_COLUMNS = 8, LANE_DEPTH = 8, WARP_DEPTH = 4 * LANE_DEPTH;
constexpr int MOST_WARPS = 16, MOST_ROWS = 128;
// Of B, while the kernel before this one ends: about what memory delivers in the gap between the two.
constexpr int64_t PREFETCH_BYTES = 8 << 20;

// A block's lines of B and rows of A, and how many loads of each line a lane has in flight.
struct Tile {
  int lines, rows, loads;
  int registers; // of a thread on sm_90, rounded up to 8, for the estimate
};

constexpr Tile TILES[] = {
    {16, 8, 4, 80}, {32, 8, 4, 128}, {16, 16, 4, 96}, {32, 16, 2, 88}, {32, 32, 2, 128}};
constexpr int WARPS[] = {4, 8, MOST_WARPS};

// The padding spreads a warp's sums over all banks.
__host__ __device__ constexpr int pitch(Tile tile) { return tile.lines + 4; }

template <class T> struct Arguments {
  Operand<T> a, b;
  Output<T> output;
  bool by_vectors;
  int prefetch_bytes; // of each line of B
  FusingEpilogue<T> fusing;
};

// COUNT lines of an operand, 8 apart. One past the end repeats the last, into sums that are not stored.
template <class T, int COUNT> struct Lines {
  const T *first[COUNT];

  __device__ Lines(const Operand<T> &operand, int64_t line) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      first[i] = operand.data + min(line + i * MMA_COLUMNS, operand.lines - 1) * operand.ld;
  }

  template <bool BY_VECTORS, bool ONCE> __device__ void load(uint4 (&words)[COUNT], int k, int depth) const {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      words[i] = {};
      if (BY_VECTORS && k < depth)
        words[i] = ONCE ? ptx::load_once(first[i] + k) : *reinterpret_cast<const uint4 *>(first[i] + k);
      if (!BY_VECTORS) {
        Vector<T, LANE_DEPTH> values;
#pragma unroll
        for (int j = 0; j < LANE_DEPTH; j++)
          values[j] = k + j < depth ? first[i][k + j] : T{};
        memcpy(&words[i], &values, sizeof values);
      }
    }
  }
};

template <class T, Tile TILE> struct WarpTile {
  static constexpr int DOWN = TILE.lines / MMA_ROWS, ACROSS = TILE.rows / MMA_COLUMNS;
  Lines<T, 2 * DOWN> b;
  Lines<T, ACROSS> a;
  float acc[DOWN][ACROSS][4] = {};

  template <bool BY_VECTORS, int LOADS> __device__ void add_products(int depth) {
    const int warps = blockDim.x / WARP_SIZE, own_k = threadIdx.x % 4 * LANE_DEPTH;
#pragma unroll 1
    for (int k = threadIdx.x / WARP_SIZE * LOADS * WARP_DEPTH; k < depth; k += warps * LOADS * WARP_DEPTH) {
      uint4 of_b[LOADS][2 * DOWN], of_a[LOADS][ACROSS];
#pragma unroll
      for (int i = 0; i < LOADS; i++) {
        b.template load<BY_VECTORS, true>(of_b[i], k + i * WARP_DEPTH + own_k, depth);
        a.template load<BY_VECTORS, false>(of_a[i], k + i * WARP_DEPTH + own_k, depth);
      }
      if (k + warps * LOADS * WARP_DEPTH >=
          depth) // the next call's prefetch then fills the gap between the two
        ptx::launch_dependents();
#pragma unroll
      for (int i = 0; i < LOADS * DOWN * ACROSS; i++) {
        const int load = i / (DOWN * ACROSS), down = i / ACROSS % DOWN, across = i % ACROSS;
        const uint4 upper = of_b[load][2 * down], lower = of_b[load][2 * down + 1], row = of_a[load][across];
        multiply(acc[down][across], {upper.x, lower.x, upper.y, lower.y}, {row.x, row.y});
        multiply(acc[down][across], {upper.z, lower.z, upper.w, lower.w}, {row.z, row.w});
      }
    }
  }

  __device__ static void multiply(float (&sums)[4], const uint32_t (&left)[4], const uint32_t (&right)[2]) {
    if constexpr (std::is_same_v<T, __half>)
      ptx::mma_f16(sums, left, right);
    else
      ptx::mma_bf16(sums, left, right);
  }

  // As rows of C.
  __device__ void write(float *sums) const {
    float *own = sums + threadIdx.x % 4 * 2 * pitch(TILE) + threadIdx.x % WARP_SIZE / 4;
#pragma unroll
    for (int i = 0; i < DOWN * ACROSS * 4; i++) {
      const int down = i / 4 / ACROSS, across = i / 4 % ACROSS;
      own[(across * MMA_COLUMNS + i % 2) * pitch(TILE) + down * MMA_ROWS + i / 2 % 2 * 8] =
          acc[down][across][i % 4];
    }
  }
};

template <class T, size_t INDEX>
__global__ __launch_bounds__(MOST_WARPS *WARP_SIZE) void multiply_few_rows(
    const __grid_constant__ Arguments<T> arguments) {
  constexpr Tile TILE = TILES[INDEX];
  constexpr int WARP_SUMS = TILE.rows * pitch(TILE);
  const int64_t first_line = int64_t{blockIdx.x} * TILE.lines, first_row = blockIdx.y * TILE.rows;
  const int own_line = threadIdx.x % WARP_SIZE / 4, depth = static_cast<int>(arguments.a.depth);
  WarpTile<T, TILE> tile = {{arguments.b, first_line + own_line}, {arguments.a, first_row + own_line}};
  // L2 stays coherent, whatever the kernel before this one still writes. All blocks read the same rows of A,
  // so they take turns to ask for them.
  const auto prefetch = [&](const Operand<T> &operand, int64_t line) {
    if (arguments.prefetch_bytes > 0 && line < operand.lines)
      ptx::prefetch_to_l2(operand.data + line * operand.ld, arguments.prefetch_bytes);
  };
  if (threadIdx.x < TILE.lines)
    prefetch(arguments.b, first_line + threadIdx.x);
  if (threadIdx.x == WARP_SIZE && blockIdx.x % WARP_SIZE < TILE.rows)
    prefetch(arguments.a, first_row + blockIdx.x % WARP_SIZE);
  ptx::wait_for_previous_kernel();
  FusedStore<T, 1> fused; // a thread stores one line only, since its block is a multiple of TILE.lines
  fused.fetch(arguments.output, arguments.fusing, first_line + threadIdx.x % TILE.lines);
  if (arguments.by_vectors)
    tile.template add_products<true, TILE.loads>(depth);
  else
    tile.template add_products<false, 1>(depth);

  float *sums = dynamic_shared<float>();
  tile.write(sums + threadIdx.x / WARP_SIZE * WARP_SUMS);
  __syncthreads();
  const auto rows = static_cast<unsigned>(min(arguments.a.lines - first_row, int64_t{TILE.rows}));
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < rows * TILE.lines; at += blockDim.x) {
    const unsigned row = at / TILE.lines, line = at % TILE.lines;
    float total = 0;
#pragma unroll
    for (unsigned warp = 0; warp < MOST_WARPS; warp++)
      total += warp < blockDim.x / WARP_SIZE ? sums[warp * WARP_SUMS + row * pitch(TILE) + line] : 0;
    if (arguments.fusing.fused)
      fused.store(arguments.output, arguments.fusing, first_row + row, first_line + line,
                  Vector<float, 1>{{total}});
    else
      arguments.output.store(first_row + row, first_line + line, total);
  }
}

Tile tile_of(int variant) { return TILES[variant / std::size(WARPS)]; }
int warps_of(int variant) { return WARPS[variant % std::size(WARPS)]; }
size_t shared_bytes(int variant) {
  return sizeof(float) * warps_of(variant) * tile_of(variant).rows * pitch(tile_of(variant));
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (card->code_arch < 80)
    return "it needs the tensor cores of sm_80 or later, and a build for them";
  if (problem->trans_a || !problem->trans_b)
    return "it needs K along the rows of both operands (NT)";
  if (problem->m > MOST_ROWS)
    return "it needs M of at most 128";
  return std::max(problem->n, problem->k) > 1 << 30 ? "its coordinates stop at 2^30" : nullptr;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Tile tile = tile_of(variant);
  const int warps = warps_of(variant);
  if (shared_bytes(variant) > card->shared_per_block)
    return INFINITY;
  const bool by_vectors = (problem->k | problem->lda | problem->ldb) % LANE_DEPTH == 0;
  const int64_t passes = ceil_div(problem->m, tile.rows);
  const auto rows = static_cast<double>(std::min<int64_t>(problem->m, tile.rows)),
             depth = static_cast<double>(problem->k);
  const auto trips =
      static_cast<double>(ceil_div(problem->k, int64_t{warps} * WARP_DEPTH * (by_vectors ? tile.loads : 1)));
  const double loading =
      (tile.lines * FITTED(card, "few_rows.per_weight") + rows * FITTED(card, "few_rows.per_value_of_a")) *
      depth;
  const BlockCost cost = {
      .busy_clocks = loading * (by_vectors ? 1 : FITTED(card, "few_rows.by_values_slowdown")) +
                     warps * tile.lines * tile.rows * FITTED(card, "few_rows.per_sum"),
      .waiting_clocks = FITTED(card, "few_rows.per_block") +
                        trips * (gemmlab_streams_weights(problem) ? FITTED(card, "few_rows.memory_latency")
                                                                  : FITTED(card, "few_rows.l2_latency")),
      .threads = warps * WARP_SIZE,
      .registers = tile.registers,
      .shared_bytes = shared_bytes(variant)};
  const auto blocks = static_cast<double>(ceil_div(problem->n, tile.lines) * passes);
  const double per_sm = std::ceil(blocks / card->sm_count), at_once = blocks_at_once(*card, cost),
               waves = std::ceil(per_sm / at_once);
  const double sm_clocks = gemmlab_overlap(per_sm * cost.busy_clocks, waves * cost.waiting_clocks, 2);
  // Where two calls' blocks do not fit at once, the second's crowd onto the SMs that come free first. Memory
  // also idles between waves, and during a last wave that is nearly empty.
  const double filled = blocks / (at_once * card->sm_count), last_wave_lacks = waves > 1 ? waves - filled : 0;
  const double crowding =
      FITTED(card, "few_rows.crowding") * std::max(2 * filled - 1, 0.0) * std::max(1 - per_sm / at_once, 0.0);
  const double idle_clocks = FITTED(card, "few_rows.tail_share") * last_wave_lacks * cost.waiting_clocks +
                             FITTED(card, "few_rows.per_wave") * waves / at_once;
  const double memory_us =
      traffic_us(*problem, *card, passes) * FITTED(card, "few_rows.memory_slack") * (1 + crowding) +
      gemmlab_clocks_to_us(card, idle_clocks);
  return gemmlab_kernel_us(card, FITTED(card, "few_rows.start"), sm_clocks, memory_us,
                           FITTED(card, "few_rows.overlap_power"));
}

template <class T, size_t INDEX = 0> auto kernel_of(int variant) {
  if constexpr (INDEX + 1 < std::size(TILES))
    if (variant / std::size(WARPS) != INDEX)
      return kernel_of<T, INDEX + 1>(variant);
  return multiply_few_rows<T, INDEX>;
}

template <class T>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  const Tile tile = tile_of(job.variant);
  Arguments<T> arguments = {operand_a<T>(problem, operands), operand_b<T>(problem, operands),
                            output_of<T>(job, operands)};
  arguments.fusing = fusing_epilogue_of<T>(job, operands);
  arguments.by_vectors = arguments.a.divides_into(16) && arguments.b.divides_into(16);
  if (arguments.by_vectors)
    arguments.prefetch_bytes =
        std::min<int64_t>(problem.k * sizeof(T), PREFETCH_BYTES / problem.n / 128 * 128);
  const Launch shape = {.grid = dim3(ceil_div(problem.n, tile.lines), ceil_div(problem.m, tile.rows)),
                        .block = static_cast<unsigned>(warps_of(job.variant) * WARP_SIZE),
                        .shared_bytes = shared_bytes(job.variant),
                        .dependent = true};
  return launch(kernel_of<T>(job.variant), shape, job.card, stream, arguments);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2)
      return run_as<T>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_few_rows = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "few_rows",
    .idea = "few rows: B streams into registers as mma.sync's tall operand",
    .arithmetic = "tensor",
    .types = TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_EPILOGUE,
    .rung = 405,
    .variants = std::size(TILES) * std::size(WARPS),
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
};
