// The kernel of whole_k. A block takes a strip of C, and a thread one small tile of it after another.
#pragma once

#include "common/block_reduce.cuh"
#include "common/launch.cuh"
#include "output/output.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/settle.cuh"
#include "skinny/oriented.cuh"

// A thread's accumulators. Its rows are neighbours, and its columns lie a warp apart, so that a warp writes
// 128 bytes in a row however C is aligned. nvcc cannot launch a kernel on a value of a type from a namespace.
struct StripThreadTile {
  int rows, columns;
  int blocks_per_sm; // that the registers must leave room for

  __host__ __device__ constexpr int strip_columns() const { return columns * WARP_SIZE; }
};

namespace strip {

using ThreadTile = StripThreadTile;

constexpr int THREADS = 256, WARPS = THREADS / WARP_SIZE, QUAD = 4;
using Quad = Vector<float, QUAD>;

// Where an operand's values lie in shared memory: all of K, padded with zeros to whole quads.
struct Panel {
  float *shared;
  int line_step, k_step, quad_step;

  __device__ float *at(int line, int k) const {
    return shared + line * line_step + (k >> 2) * quad_step + (k & 3) * k_step;
  }

  // The spare line spreads a copy along K over the banks.
  __host__ __device__ static int size(int lines, int quads) { return QUAD * (lines + 1) * quads; }
  __device__ static Panel along_k(float *shared, int lines) { return {shared, QUAD, 1, size(lines, 1)}; }
  __device__ static Panel along_lines(float *shared, int pitch) { return {shared, 1, pitch, QUAD * pitch}; }
};

// A thread's share of filling a panel. The block covers as many whole stored rows at once as it has threads
// for, or else one row in several passes. Lines past the edge are left out: nobody stores their accumulators.
class PanelCopy {
public:
  __device__ PanelCopy(const Operand<float> &operand, int64_t first_line, int lines, bool by_quads,
                       Panel panel)
      : by_quads(by_quads) {
    const bool k_major = operand.k_major;
    const int depth = static_cast<int>(operand.depth), padded = (depth + QUAD - 1) & -QUAD;
    const int pieces = (k_major ? padded : lines) >> (by_quads ? 2 : 0);
    const unsigned across = min(pieces, THREADS);
    const auto row = static_cast<int>(threadIdx.x / across), piece = static_cast<int>(threadIdx.x % across);
    const int column = by_quads ? piece * QUAD : piece;
    down = static_cast<int>(THREADS / across);
    passes = (pieces - piece + THREADS - 1) / THREADS;
    rows_to_write = row < down ? (k_major ? lines : padded) - row : 0;
    rows_to_read = !k_major ? depth - row : column < depth ? rows_to_write : 0;
    source = operand.address(first_line, 0) + row * operand.ld + column;
    source_step = down * operand.ld;
    target = k_major ? panel.at(row, column) : panel.at(column, row);
    target_step = down * (k_major ? panel.line_step : panel.k_step);
    ptx::settle_global(source);
    ptx::settle_shared(target);
    ptx::settle(source_step);
    ptx::settle(rows_to_read);
    ptx::settle(rows_to_write);
  }

  __device__ void start() const { by_quads ? copy<QUAD>() : copy<1>(); }

private:
  template <int WIDTH> __device__ void copy() const {
    constexpr int BATCH = 4;
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++) {
      const float *from = source + pass * THREADS * WIDTH;
      float *to = target + pass * THREADS * WIDTH;
#pragma unroll 1
      for (int row = 0; row < rows_to_write;)
#pragma unroll
        for (int i = 0; i < BATCH; i++, row += down, from += source_step, to += target_step)
          if (row < rows_to_write)
            ptx::cp_async_or_zero<WIDTH * sizeof(float), true>(to, from, row < rows_to_read);
    }
  }

  const float *source;
  float *target;
  int64_t source_step;
  int target_step, down, passes, rows_to_read, rows_to_write; // rows count from this thread's first
  bool by_quads;
};

template <ThreadTile TILE> struct Accumulators {
  static constexpr int ROWS = TILE.rows, COLUMNS = TILE.columns;
  float sum[ROWS][COLUMNS] = {};

  // All lanes read the same values of A, four at a time.
  template <bool A_K_MAJOR, int B_PITCH>
  __device__ void multiply(const Panel &a, int row, const Panel &b, int lane, int quads) {
    const float *of_a = a.at(row, 0), *of_b = b.at(lane, 0);
#pragma unroll 1
    do {
      float from_b[QUAD][COLUMNS];
#pragma unroll
      for (int at = 0; at < QUAD * COLUMNS; at++)
        from_b[at / COLUMNS][at % COLUMNS] = of_b[at / COLUMNS * B_PITCH + at % COLUMNS * WARP_SIZE];
#pragma unroll
      for (int at = 0; at < ROWS; at++) {
        // Four values of K for one row, or four rows at one value of K.
        const int top = A_K_MAJOR ? at : at / QUAD * QUAD, first_k = A_K_MAJOR ? 0 : at % QUAD;
        const Quad from_a =
            *reinterpret_cast<const Quad *>(of_a + (A_K_MAJOR ? top * QUAD : top + first_k * a.k_step));
#pragma unroll
        for (int i = 0; i < QUAD; i++)
#pragma unroll
          for (int j = 0; j < COLUMNS; j++)
            sum[A_K_MAJOR ? top : top + i][j] += from_a[i] * from_b[A_K_MAJOR ? i : first_k][j];
      }
      of_a += a.quad_step;
      of_b += QUAD * B_PITCH;
    } while (--quads > 0);
  }

  // `rows` and `reach` count from the thread's first sum to C's edges.
  __device__ void store_scaled(const Output<float> &corner, int rows, int reach) {
    const int64_t ld = corner.ld;
    float *c = corner.c;
    if (corner.epilogue.beta != 0)
      add_old(corner, rows, reach);
    else if (corner.epilogue.alpha != 1)
#pragma unroll
      for (int at = 0; at < ROWS * COLUMNS; at++)
        sum[at / COLUMNS][at % COLUMNS] = corner.epilogue(sum[at / COLUMNS][at % COLUMNS]);
#pragma unroll
    for (int i = 0; i < ROWS; i++, c += ld) {
      if (i >= rows)
        break;
#pragma unroll
      for (int j = 0; j < COLUMNS; j++)
        if (j * WARP_SIZE < reach)
          c[j * WARP_SIZE] = sum[i][j];
    }
  }

  __device__ void add_old(const Output<float> &corner, int rows, int reach) {
    constexpr int BATCH = ROWS < 8 ? ROWS : 8;
    const float *c = corner.c;
#pragma unroll
    for (int top = 0; top < ROWS; top += BATCH) {
      float old[BATCH][COLUMNS] = {};
#pragma unroll
      for (int i = 0; i < BATCH; i++, c += corner.ld) {
        ptx::settle_global(c);
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
          if (top + i < rows && j * WARP_SIZE < reach)
            old[i][j] = c[j * WARP_SIZE];
      }
#pragma unroll
      for (int at = 0; at < BATCH * COLUMNS; at++) {
        float &own = sum[top + at / COLUMNS][at % COLUMNS];
        own = corner.epilogue(own, old[at / COLUMNS][at % COLUMNS]);
      }
    }
  }

  // The epilogue's code is long, so the loop stays rolled, and the accumulators move up to meet it.
  __device__ void store_with_epilogue(const Output<float> &corner, int rows, int reach) {
    constexpr int BATCH = 8 / COLUMNS < ROWS ? 8 / COLUMNS : ROWS;
#pragma unroll 1
    for (int top = 0; top < min(rows, ROWS); top += BATCH) {
      const auto inside = [&](int at) {
        return top + at / COLUMNS < rows && at % COLUMNS * WARP_SIZE < reach;
      };
      Output<float>::Inputs inputs[BATCH * COLUMNS][1];
#pragma unroll
      for (int at = 0; at < BATCH * COLUMNS; at++)
        inputs[at][0] = corner.fetch_if(inside(at), top + at / COLUMNS, at % COLUMNS * WARP_SIZE);
#pragma unroll
      for (int at = 0; at < BATCH * COLUMNS; at++)
        if (inside(at))
          corner.store(top + at / COLUMNS, at % COLUMNS * WARP_SIZE,
                       Vector<float, 1>{{sum[at / COLUMNS][at % COLUMNS]}}, inputs[at]);
#pragma unroll
      for (int at = 0; at < (ROWS - BATCH) * COLUMNS; at++)
        sum[at / COLUMNS][at % COLUMNS] = sum[at / COLUMNS + BATCH][at % COLUMNS];
    }
  }
};

struct Strips {
  int rows;        // of one
  unsigned across; // how many lie side by side in C
  bool a_by_quads, b_by_quads;
};

template <ThreadTile TILE>
__global__ __launch_bounds__(THREADS,
                             TILE.blocks_per_sm) void multiply_strip(Operand<float> a, Operand<float> b,
                                                                     Output<float> output, Strips strips) {
  constexpr int COLUMNS = TILE.strip_columns();
  const int quads = (static_cast<int>(a.depth) + QUAD - 1) >> 2, lane = threadIdx.x % WARP_SIZE;
  const int64_t first_row = int64_t{blockIdx.x / strips.across} * strips.rows;
  const int64_t first_column = int64_t{blockIdx.x % strips.across} * COLUMNS;
  const int rows = count_before(output.m, first_row, strips.rows);
  const int columns = count_before(output.n, first_column, COLUMNS);
  float *shared = dynamic_shared<float>();
  ptx::settle_shared(shared);
  float *after_b = shared + Panel::size(COLUMNS, quads);
  const Panel of_b = Panel::along_lines(shared, strips.b_by_quads ? COLUMNS : COLUMNS + 1);
  const Panel of_a =
      a.k_major ? Panel::along_k(after_b, strips.rows) : Panel::along_lines(after_b, strips.rows);
  const PanelCopy copy_a(a, first_row, rows, strips.a_by_quads, of_a);
  const PanelCopy copy_b(b, first_column, columns, strips.b_by_quads, of_b);
  ptx::wait_once_settled();
  ptx::launch_dependents();

  copy_b.start();
  copy_a.start();
  ptx::cp_async_commit();
  ptx::cp_async_wait<0>();
  __syncthreads();

#pragma unroll 1
  for (int row = warp_uniform(threadIdx.x / WARP_SIZE) * TILE.rows; row < rows; row += WARPS * TILE.rows) {
    Accumulators<TILE> acc;
    if (a.k_major && strips.b_by_quads)
      acc.template multiply<true, COLUMNS>(of_a, row, of_b, lane, quads);
    else if (a.k_major)
      acc.template multiply<true, COLUMNS + 1>(of_a, row, of_b, lane, quads);
    else if (strips.b_by_quads)
      acc.template multiply<false, COLUMNS>(of_a, row, of_b, lane, quads);
    else
      acc.template multiply<false, COLUMNS + 1>(of_a, row, of_b, lane, quads);
    const Output<float> corner = output.from(first_row + row, first_column + lane);
    if (corner.epilogue.fused)
      acc.store_with_epilogue(corner, rows - row, columns - lane);
    else
      acc.store_scaled(corner, rows - row, columns - lane);
  }
}

} // namespace strip
