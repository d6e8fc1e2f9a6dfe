// Outer products, and others whose K is at most 16. Such a product is all writing, and a kernel that walks
// along K spends its time on setting out and on multiplying padding. Here a thread keeps four whole columns
// of B in registers and runs down the rows of C. The block takes the shape of C, from one row to one column.
#include "common/launch.cuh"
#include "common/operand.cuh"
#include "common/output.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/settle.cuh"
#include "rates.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <iterator>

namespace {

constexpr int THREAD_BITS = 8, THREADS = 1 << THREAD_BITS, COLUMN_BITS = 2, COLUMNS = 1 << COLUMN_BITS;
constexpr int DEPTHS[] = {4, 8, 16};
constexpr int VARIANTS = 5; // variant v gives each thread 2^v rows

// A block's tile of C, whose sides are powers of two.
struct Tile {
  int row_bits, column_bits;
  unsigned per_row; // tiles side by side in C

  __host__ __device__ int rows() const { return 1 << row_bits; }
  __host__ __device__ int columns() const { return 1 << column_bits; }
};

// Shared memory holds both operands as lines of K, padded against bank conflicts.
__host__ __device__ constexpr int pitch_of(int depth) { return depth == 4 ? 4 : depth + 4; }

// Starts copying 2^line_bits lines, in the order in which they lie in memory. What does not exist is zero.
template <class T, int DEPTH>
__device__ void stage(T *lines, const Operand<T> &operand, int64_t first_line, int line_bits) {
  const T *first = operand.address(first_line, 0);
  const auto count = static_cast<unsigned>(min(operand.lines - first_line, int64_t{1} << line_bits));
  const auto depth = static_cast<unsigned>(operand.depth);
#pragma unroll 2
  for (unsigned at = threadIdx.x; at < unsigned{DEPTH} << line_bits; at += THREADS) {
    const unsigned line = operand.k_major ? at / DEPTH : at & ((1U << line_bits) - 1);
    const unsigned k = operand.k_major ? at % DEPTH : at >> line_bits;
    const T *source = first + (operand.k_major ? line : k) * operand.ld + (operand.k_major ? k : line);
    T *target = lines + line * pitch_of(DEPTH) + k;
    const bool exists = line < count && k < depth;
    if constexpr (sizeof(T) >= 4)
      ptx::cp_async_or_zero<sizeof(T)>(target, source, exists);
    else
      *target = exists ? *source : T{};
  }
}

template <class T, int DEPTH> __device__ void read_line(const T *line, SumOf<T> (&values)[DEPTH]) {
#pragma unroll
  for (int k = 0; k < DEPTH; k += 4) {
    const auto quad = *reinterpret_cast<const Vector<T, 4> *>(line + k);
#pragma unroll
    for (int i = 0; i < 4; i++)
      values[k + i] = static_cast<SumOf<T>>(quad[i]);
  }
}

template <class T, int DEPTH>
__device__ void multiply(const T *a_line, const SumOf<T> (&b)[COLUMNS][DEPTH], SumOf<T> (&sums)[COLUMNS]) {
  SumOf<T> a[DEPTH];
  read_line(a_line, a);
#pragma unroll
  for (int k = 0; k < DEPTH; k++)
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
      sums[j] += a[k] * b[j][k];
}

template <class T, int DEPTH>
__global__ __launch_bounds__(THREADS) void short_k(Operand<T> a, Operand<T> b, Output<T> output, Tile tile) {
  using Sum = SumOf<T>;
  constexpr int PITCH = pitch_of(DEPTH);
  T *b_lines = dynamic_shared<T>(), *a_lines = b_lines + tile.columns() * PITCH;
  int64_t first_row = int64_t{blockIdx.x / tile.per_row} << tile.row_bits;
  int64_t first_column = int64_t{blockIdx.x % tile.per_row} << tile.column_bits;
  // A thread's columns lie `lanes` apart, so that a warp writes neighbours however C is aligned.
  const int lane_bits = tile.column_bits - COLUMN_BITS, lanes = 1 << lane_bits,
            row_step = THREADS >> lane_bits;
  const int lane = static_cast<int>(threadIdx.x) & (lanes - 1),
            own_row = static_cast<int>(threadIdx.x) >> lane_bits;
  const auto rows = static_cast<int>(min(output.m - first_row, int64_t{tile.rows()}));
  const auto columns = static_cast<int>(min(output.n - first_column, int64_t{tile.columns()})) - lane;
  T *target = output.c + (first_row + own_row) * output.ld + first_column + lane;
  ptx::settle(first_row);
  ptx::settle(first_column);
  ptx::settle_global(target);
  ptx::wait_once_settled();
  ptx::launch_dependents();

  stage<T, DEPTH>(a_lines, a, first_row, tile.row_bits);
  stage<T, DEPTH>(b_lines, b, first_column, tile.column_bits);
  ptx::cp_async_commit();
  typename Output<T>::Inputs inputs[COLUMNS][1];
  const auto fetch = [&](int row) {
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
      output.fetch(first_row + row, first_column + lane + j * lanes, inputs[j]);
  };
  const bool plain = output.is_plain();
  if (!plain)
    fetch(own_row);
  ptx::cp_async_wait<0>();
  __syncthreads();

  Sum own_b[COLUMNS][DEPTH];
#pragma unroll
  for (int j = 0; j < COLUMNS; j++)
    read_line(b_lines + (lane + j * lanes) * PITCH, own_b[j]);
  if (plain) {
#pragma unroll 2
    for (int row = own_row; row < rows; row += row_step, target += row_step * output.ld) {
      Sum sums[COLUMNS] = {};
      multiply(a_lines + row * PITCH, own_b, sums);
#pragma unroll
      for (int j = 0; j < COLUMNS; j++)
        if (j * lanes < columns)
          target[j * lanes] = static_cast<T>(output.alpha * sums[j]);
    }
    return;
  }
#pragma unroll 1
  for (int row = own_row; row < rows; row += row_step) {
    Sum sums[COLUMNS] = {};
    multiply(a_lines + row * PITCH, own_b, sums);
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
      output.finish(first_row + row, first_column + lane + j * lanes, Vector<Sum, 1>{{sums[j]}}, inputs[j]);
    if (row + row_step < rows)
      fetch(row + row_step);
  }
}

int bits_for(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

Tile tile_of(const gemmlab_problem &problem, int variant) {
  constexpr int WARP_BITS = 5;
  // One warp along a row, or fewer lanes for a narrow C, or more for a flat one.
  const int most_lane_bits = std::clamp(THREAD_BITS + variant - bits_for(problem.m), WARP_BITS, THREAD_BITS);
  const int lane_bits = std::min(bits_for(ceil_div(problem.n, COLUMNS)), most_lane_bits);
  const int column_bits = lane_bits + COLUMN_BITS;
  return {THREAD_BITS - lane_bits + variant, column_bits,
          static_cast<unsigned>(ceil_div(problem.n, 1 << column_bits))};
}

int depth_index(const gemmlab_problem &problem) {
  return static_cast<int>(std::ranges::lower_bound(DEPTHS, problem.k) - DEPTHS);
}

int64_t block_count(const gemmlab_problem &problem, const Tile &tile) {
  return ceil_div(problem.m, tile.rows()) * ceil_div(problem.n, tile.columns());
}

size_t shared_bytes(const gemmlab_problem &problem, const Tile &tile) {
  return gemmlab_type_size(problem.type) * (tile.rows() + tile.columns()) *
         pitch_of(DEPTHS[depth_index(problem)]);
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  return problem->k > *std::rbegin(DEPTHS) ? "it takes K up to 16" : nullptr;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Tile tile = tile_of(*problem, variant);
  if (block_count(*problem, tile) > INT_MAX || shared_bytes(*problem, tile) > card->shared_per_block)
    return INFINITY;
  return 1.2 +
         gemmlab_streaming_us(card,
                              4.0 * (problem->m * problem->n + (problem->m + problem->n) * problem->k)) +
         0.01 * std::abs(variant - 3);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const Tile tile = tile_of(problem, job->variant);
  const Launch shape = {.grid = static_cast<unsigned>(block_count(problem, tile)),
                        .block = THREADS,
                        .shared_bytes = shared_bytes(problem, tile),
                        .dependent = true};
  return with_element(problem.type, [&](auto element) {
    using T = decltype(element);
    const auto kernels = {short_k<T, DEPTHS[0]>, short_k<T, DEPTHS[1]>, short_k<T, DEPTHS[2]>};
    return launch(kernels.begin()[depth_index(problem)], shape, job->card, stream,
                  operand_a<T>(problem, *operands), operand_b<T>(problem, *operands),
                  output_of<T>(*job, *operands), tile);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_short_k = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "short_k",
    .idea = "K of 16 or less: columns of B stay in registers while rows of C stream out",
    .arithmetic = "fma",
    .types = GEMMLAB_ALL_TYPES,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 320,
    .variants = VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
};
