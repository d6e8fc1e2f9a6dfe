// The pass before a product, for operands that wgmma cannot take as they are. It reads A and B in any layout
// and alignment, and hands them to a Packer, which rewrites them:
//   lines()                how many to write, in blocks of 64; past the operand's end they are zeros
//   write(slices, block)   called by the whole thread block, with each lane's Slices of a block of K
#pragma once

#include "common/block_reduce.cuh"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "common/operand.cuh"
#include "ptx/grid_dependency.cuh"

namespace hopper {

// A block takes 64 lines by 64 values of K, and a lane two runs of four values of a line at a time.
constexpr int PACK_SIDE = 64, PACK_THREADS = 256, PACK_LANES = 8, RUN = 4, RUNS = 2;
constexpr int PACK_DEPTH = PACK_SIDE;

constexpr int SLICES = PACK_SIDE * PACK_LANES / PACK_THREADS;

// A lane's values of one line. PACK_LANES neighbouring lanes hold the line's whole block of K.
template <class T> struct Slice {
  Vector<T, RUN> runs[RUNS];
  int line;

  __device__ static int place() { return threadIdx.x % PACK_LANES; }
  __device__ static int k_of(int run) { return (run * PACK_LANES + place()) * RUN; }
  __device__ T operator[](int i) const { return runs[i / RUN][i % RUN]; }
};

template <class T> using Slices = Slice<T>[SLICES];

// A square of an operand in shared memory, as it is stored. It is read along the stored rows, whichever way K
// runs, and swizzled so that a slice of a column meets no bank conflict.
template <class T> struct Square {
  Vector<T, RUN> runs[PACK_SIDE][PACK_SIDE / RUN];

  __device__ T &at(int row, int column) {
    return runs[row][column / RUN ^ row / RUN % PACK_LANES][column % RUN];
  }

  // `rows` and `columns` count from `first` to the operand's edges.
  template <int WIDTH> __device__ void fill(const T *first, int64_t ld, int rows, int columns) {
    constexpr int PER_ROW = PACK_SIDE / WIDTH, ROWS_AT_ONCE = PACK_THREADS / PER_ROW,
                  TURNS = PACK_SIDE / ROWS_AT_ONCE;
    using Values = Vector<T, WIDTH>;
    const int row = threadIdx.x / PER_ROW, column = threadIdx.x % PER_ROW * WIDTH;
    const T *source = first + row * ld + column;
    Values values[TURNS] = {};
    ptx::wait_for_previous_kernel();
    ptx::launch_dependents();
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      if (row + turn * ROWS_AT_ONCE < rows && column < columns)
        values[turn] = *reinterpret_cast<const Values *>(source + turn * ROWS_AT_ONCE * ld);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++)
      reinterpret_cast<Values &>(at(row + turn * ROWS_AT_ONCE, column)) = values[turn];
    __syncthreads();
  }

  __device__ Vector<T, RUN> run_of(int line, int k, bool k_major) {
    if (k_major)
      return reinterpret_cast<const Vector<T, RUN> &>(at(line, k));
    return {{at(k, line), at(k + 1, line), at(k + 2, line), at(k + 3, line)}};
  }
};

template <class T, class Packer> struct PackJob {
  Operand<T> operand;
  Packer packer;

  __host__ __device__ unsigned line_blocks() const { return (packer.lines() + PACK_SIDE - 1) / PACK_SIDE; }
  __host__ __device__ unsigned k_blocks() const { return ceil_div(operand.depth, PACK_DEPTH); }
  unsigned blocks() const { return line_blocks() * k_blocks(); }
};

template <class T, class Packer> struct PackJobs {
  PackJob<T, Packer> a, b;
  unsigned blocks_of_a;
};

// Only Hopper runs it. Other cards' code would spill under Hopper's budget of registers.
#if __CUDA_ARCH__ == 900
constexpr int PACK_BLOCKS_PER_SM = 5;
#else
constexpr int PACK_BLOCKS_PER_SM = 1;
#endif

template <class T, class Packer>
__global__ __launch_bounds__(PACK_THREADS,
                             PACK_BLOCKS_PER_SM) void pack(const __grid_constant__ PackJobs<T, Packer> jobs) {
  __shared__ Square<T> square;
  const bool of_a = blockIdx.x < jobs.blocks_of_a;
  const PackJob<T, Packer> &job = of_a ? jobs.a : jobs.b;
  const Operand<T> &operand = job.operand;
  const bool k_major = operand.k_major;
  // Neighbouring blocks read neighbouring memory.
  const unsigned at = blockIdx.x - (of_a ? 0 : jobs.blocks_of_a),
                 across = k_major ? job.k_blocks() : job.line_blocks();
  const int row = at / across * PACK_SIDE, column = at % across * PACK_SIDE;
  const int rows = k_major ? operand.lines : operand.depth, columns = k_major ? operand.depth : operand.lines;
  const T *first = operand.data + row * operand.ld + column;
  if (operand.rows_aligned(RUN * sizeof(T)) && columns % RUN == 0)
    square.template fill<RUN>(first, operand.ld, rows - row, columns - column);
  else
    square.template fill<1>(first, operand.ld, rows - row, columns - column);

  Slices<T> slices;
#pragma unroll
  for (int i = 0; i < SLICES; i++) {
    const int line = (i * PACK_THREADS + threadIdx.x) / PACK_LANES;
    slices[i] = {
        {square.run_of(line, Slice<T>::k_of(0), k_major), square.run_of(line, Slice<T>::k_of(1), k_major)},
        (k_major ? row : column) + line};
  }
  job.packer.write(slices, (k_major ? column : row) / PACK_DEPTH);
}

// One launch for both operands. A packer of no lines leaves its operand out.
template <class T, class Packer>
gemmlab_status launch_pack(const PackJob<T, Packer> &a, const PackJob<T, Packer> &b, const gemmlab_card &card,
                           cudaStream_t stream) {
  if (a.blocks() + b.blocks() == 0)
    return GEMMLAB_OK;
  const Launch shape = {.grid = a.blocks() + b.blocks(), .block = PACK_THREADS, .dependent = true};
  return launch(pack<T, Packer>, shape, card, stream, PackJobs<T, Packer>{a, b, a.blocks()});
}

} // namespace hopper
