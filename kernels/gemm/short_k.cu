// Outer products, and others whose K is at most 64. Such a product is all writing, and a kernel that walks
// along K spends its time on setting out and on multiplying padding. Here a thread keeps a few whole columns
// of B in registers and runs down the rows of C. The block takes the shape of C, from one row to one column.
#include "common/block_reduce.cuh"
#include "common/kept.h"
#include "common/launch.cuh"
#include "cost/block_cost.cuh"
#include "output/output.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/settle.cuh"
#include "skinny/oriented.cuh"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <iterator>
#include <utility>

namespace {

constexpr int THREAD_BITS = 8, THREADS = 1 << THREAD_BITS;
constexpr int DEPTHS[] = {1, 4, 8, 12, 16, 24, 32, 64};
constexpr int VARIANTS = 6; // variant v gives each thread 2^v rows

// A thread has four columns of B, or as many as fit 64 values.
__host__ __device__ constexpr int own_column_bits(int depth) { return depth <= 16 ? 2 : depth <= 32 ? 1 : 0; }

// A block's tile of C, whose sides are powers of two.
struct Tile {
  int row_bits, column_bits;
  unsigned per_row; // tiles side by side in C

  __host__ __device__ int rows() const { return 1 << row_bits; }
  __host__ __device__ int columns() const { return 1 << column_bits; }
};

// Shared memory holds both operands as lines of K, padded against bank conflicts.
__host__ __device__ constexpr int pitch_of(int depth) { return depth % 8 == 0 ? depth + 4 : depth; }

// Copies 2^line_bits lines of an operand, in the order in which they lie in memory, and pads K with zeros.
// Lines past the edge are left out: nobody stores their accumulators.
template <class T, int DEPTH> class LineCopy {
  static constexpr int K_LANES = std::bit_ceil(unsigned{DEPTH});

public:
  __device__ LineCopy(const Operand<T> &operand, int64_t first_line, int line_bits)
      : lines(count_before(operand.lines, first_line, 1 << line_bits)),
        depth(static_cast<int>(operand.depth)) {
    const int thread = static_cast<int>(threadIdx.x), lane_bits = min(line_bits, THREAD_BITS);
    own_line = operand.k_major ? thread / K_LANES : thread & ((1 << lane_bits) - 1);
    own_k = operand.k_major ? thread % K_LANES : thread >> lane_bits;
    line_step = operand.k_major ? THREADS / K_LANES : THREADS;
    k_step = operand.k_major ? DEPTH : THREADS >> lane_bits;
    source = operand.address(first_line + own_line, own_k);
    line_stride = line_step * operand.line_stride();
    k_stride = k_step * operand.k_stride();
    ptx::settle_global(source);
  }

  __device__ void start(T *shared) const {
#pragma unroll 1
    for (int k = own_k, steps = 0; k < DEPTH; k += k_step, steps++) {
      const T *from = source + steps * k_stride;
#pragma unroll 4
      for (int line = own_line; line < lines; line += line_step, from += line_stride)
        if constexpr (sizeof(T) >= 4)
          ptx::cp_async_or_zero<sizeof(T)>(shared + line * pitch_of(DEPTH) + k, from, k < depth);
        else
          shared[line * pitch_of(DEPTH) + k] = k < depth ? *from : T{};
    }
  }

private:
  const T *source;
  int64_t line_stride, k_stride;
  int lines, depth, own_line, own_k, line_step, k_step;
};

template <class T, int DEPTH> __device__ void read_line(const T *line, AccumulatorOf<T> (&values)[DEPTH]) {
  constexpr int N = DEPTH < 4 ? DEPTH : 4;
#pragma unroll
  for (int k = 0; k < DEPTH; k += N) {
    const auto some = *reinterpret_cast<const Vector<T, N> *>(line + k);
#pragma unroll
    for (int i = 0; i < N; i++)
      values[k + i] = static_cast<AccumulatorOf<T>>(some[i]);
  }
}

// A thread's columns of B and of C. They lie `lanes` apart, so that a warp writes neighbours however C is
// aligned, and the first `reach` of that span are inside C.
template <class T, int DEPTH> struct Columns {
  using Acc = AccumulatorOf<T>;
  using Inputs = typename Output<T>::Inputs;
  static constexpr int COUNT = 1 << own_column_bits(DEPTH);

  int lanes, reach;
  Acc b[COUNT][DEPTH];

  template <class Action> __device__ void each(Action action) const {
#pragma unroll
    for (int j = 0; j < COUNT; j++)
      if (j * lanes < reach)
        action(j, j * lanes);
  }

  __device__ void read(const T *first_line) {
#pragma unroll
    for (int j = 0; j < COUNT; j++)
      read_line(first_line + j * lanes * pitch_of(DEPTH), b[j]);
  }

  __device__ Vector<Acc, COUNT> times(const T *a_line) const {
    Acc a[DEPTH];
    read_line(a_line, a);
    Vector<Acc, COUNT> acc = {};
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
      for (int j = 0; j < COUNT; j++)
        acc[j] += a[k] * b[j][k];
    return acc;
  }
};

template <class T, int DEPTH>
__global__ __launch_bounds__(THREADS) void short_k(Operand<T> a, Operand<T> b, Output<T> output, Tile tile) {
  using Own = Columns<T, DEPTH>;
  constexpr int PITCH = pitch_of(DEPTH);
  T *b_lines = dynamic_shared<T>(), *a_lines = b_lines + tile.columns() * PITCH;
  const int64_t first_row = int64_t{blockIdx.x / tile.per_row} << tile.row_bits;
  const int64_t first_column = int64_t{blockIdx.x % tile.per_row} << tile.column_bits;
  const int lane_bits = tile.column_bits - own_column_bits(DEPTH), row_step = THREADS >> lane_bits;
  const int thread = static_cast<int>(threadIdx.x), lane = thread & ((1 << lane_bits) - 1),
            own_row = thread >> lane_bits;
  const int rows = count_before(output.m, first_row, tile.rows()) - own_row;
  const LineCopy<T, DEPTH> a_copy(a, first_row, tile.row_bits), b_copy(b, first_column, tile.column_bits);
  Output<T> corner = output.from(first_row + own_row, first_column + lane);
  Own columns;
  columns.lanes = 1 << lane_bits;
  columns.reach = count_before(output.n, first_column, tile.columns()) - lane;
  ptx::settle_global(corner.c);
  ptx::wait_once_settled();
  ptx::launch_dependents();

  a_copy.start(a_lines);
  b_copy.start(b_lines);
  ptx::cp_async_commit();
  // What beta and the epilogue need is read a row ahead.
  typename Own::Inputs inputs[Own::COUNT][1] = {};
  const auto fetch = [&](int row) {
#pragma unroll
    for (int j = 0; j < Own::COUNT; j++)
      inputs[j][0] = corner.fetch_if(row < rows && j * columns.lanes < columns.reach, row, j * columns.lanes);
  };
  if (!corner.is_plain())
    fetch(0);
  ptx::cp_async_wait<0>();
  __syncthreads();

  columns.read(b_lines + lane * PITCH);
  const T *own_a = a_lines + own_row * PITCH;
  if (corner.is_plain()) {
#pragma unroll 1
    for (int row = 0; row < rows; row += row_step, corner.c += row_step * corner.ld) {
      const auto acc = columns.times(own_a + row * PITCH);
      columns.each([&](int j, int column) { corner.c[column] = corner.epilogue(acc[j]); });
    }
    return;
  }
#pragma unroll 1
  for (int row = 0; row < rows; row += row_step) {
    const auto acc = columns.times(own_a + row * PITCH);
    if (corner.epilogue.fused)
      columns.each([&](int j, int column) {
        corner.store(row, column, Vector<AccumulatorOf<T>, 1>{{acc[j]}}, inputs[j]);
      });
    else
      columns.each([&](int j, int column) {
        corner.c[row * corner.ld + column] = corner.epilogue(acc[j], inputs[j][0].old);
      });
    fetch(row + row_step);
  }
}

int bits_for(int64_t count) { return std::bit_width(static_cast<uint64_t>(count - 1)); }

int depth_index(const gemmlab_problem &problem) {
  return static_cast<int>(std::ranges::lower_bound(DEPTHS, problem.k) - DEPTHS);
}

Tile tile_of(const gemmlab_problem &problem, int variant) {
  constexpr int WARP_BITS = 5;
  // One warp along a row, or fewer lanes for a narrow C, or more for a flat one.
  const int most_lane_bits = std::clamp(THREAD_BITS + variant - bits_for(problem.m), WARP_BITS, THREAD_BITS);
  const int own_bits = own_column_bits(DEPTHS[depth_index(problem)]);
  const int lane_bits = std::min(bits_for(ceil_div(problem.n, 1 << own_bits)), most_lane_bits);
  const int column_bits = lane_bits + own_bits;
  return {THREAD_BITS - lane_bits + variant, column_bits,
          static_cast<unsigned>(ceil_div(problem.n, 1 << column_bits))};
}

int64_t block_count(const gemmlab_problem &problem, const Tile &tile) {
  return ceil_div(problem.m, tile.rows()) * ceil_div(problem.n, tile.columns());
}

size_t shared_bytes(const gemmlab_problem &problem, const Tile &tile) {
  return gemmlab_type_size(problem.type) * (tile.rows() + tile.columns()) *
         pitch_of(DEPTHS[depth_index(problem)]);
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card * /*card*/) {
  return problem->k > *std::rbegin(DEPTHS) ? "it takes K up to 64" : nullptr;
}

BlockCost block_cost(const gemmlab_problem &problem, const gemmlab_card &card, const Tile &tile) {
  const int depth = DEPTHS[depth_index(problem)], own_values = depth << own_column_bits(depth);
  const double rows = static_cast<double>(problem.m) / static_cast<double>(ceil_div(problem.m, tile.rows()));
  const auto columns = static_cast<double>(std::min<int64_t>(tile.columns(), problem.n));
  const auto bytes = static_cast<double>(gemmlab_type_size(problem.type));
  const double rounds = std::ceil(rows * (tile.columns() >> own_column_bits(depth)) / THREADS);
  const double transposed = (problem.trans_a ? rows : 0) + (problem.trans_b ? 0 : columns);
  return {
      .busy_clocks = FITTED(&card, "short_k.per_block") +
                     (FITTED(&card, "short_k.per_copy") * (rows + columns) +
                      FITTED(&card, "short_k.per_transposed_copy") * transposed) *
                         depth / WARP_SIZE +
                     FITTED(&card, "short_k.per_byte_of_b") * own_values * std::max(bytes, 4.0) +
                     FITTED(&card, "short_k.per_read_of_a") * rounds * depth +
                     FITTED(&card, "short_k.arithmetic_slack") *
                         multiply_add_clocks(problem, card, rows * tile.columns() * depth) +
                     rows * columns * bytes / FITTED(&card, "short_k.store_bytes_per_clock"),
      .waiting_clocks =
          FITTED(&card, "short_k.start") +
          (bytes == 2 ? FITTED(&card, "short_k.half_copy_latency") * (rows + columns) * depth / THREADS : 0) +
          rounds * (FITTED(&card, "short_k.row_latency") +
                    (problem.beta != 0 ? FITTED(&card, "short_k.read_c_latency") : 0)),
      .threads = THREADS,
      .registers = 40 + own_values * (problem.type == GEMMLAB_F64 ? 2 : 1),
      .shared_bytes = shared_bytes(problem, tile)};
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const Tile tile = tile_of(*problem, variant);
  const int64_t blocks = block_count(*problem, tile);
  if (blocks > INT_MAX || shared_bytes(*problem, tile) > card->shared_per_block)
    return INFINITY;
  return grid_us(*card, static_cast<double>(blocks), block_cost(*problem, *card, tile),
                 writing_us(*problem, *card));
}

template <class T, size_t... AT> auto kernel_at(int at, std::index_sequence<AT...> /*all*/) {
  void (*const kernels[])(Operand<T>, Operand<T>, Output<T>, Tile) = {short_k<T, DEPTHS[AT]>...};
  return kernels[at];
}

gemmlab_status plan(gemmlab_job *job) { return keep(job, tile_of(job->problem, job->variant)); }

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const auto &tile = kept<Tile>(*job);
  const Launch shape = {.grid = static_cast<unsigned>(block_count(problem, tile)),
                        .block = THREADS,
                        .shared_bytes = shared_bytes(problem, tile),
                        .dependent = true};
  return with_element(problem.type, [&](auto element) {
    using T = decltype(element);
    const auto kernel = kernel_at<T>(depth_index(problem), std::make_index_sequence<std::size(DEPTHS)>());
    return launch(kernel, shape, job->card, stream, operand_a<T>(problem, *operands),
                  operand_b<T>(problem, *operands), output_of<T>(*job, *operands), tile);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_short_k = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "short_k",
    .idea = "K of 64 or less: columns of B stay in registers while rows of C stream out",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 320,
    .variants = VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
