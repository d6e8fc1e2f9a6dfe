// One operand's way through the FMA pipeline: from global memory into a stage of shared memory, and from
// there into a thread's registers. A stage is always stage[k][line].
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "ptx/cp_async.cuh"

// An asynchronous copy cannot transpose a vector. Single elements suit every operand, whatever its order and
// alignment, at the price of more instructions.
enum class Copy { ELEMENTS, VECTORS };

// Vectors must run across the lines, be aligned, and end where the operand ends.
template <class T> bool allows_vectors(const Operand<T> &operand) {
  return !operand.k_major && operand.rows_aligned(16) && operand.lines * sizeof(T) % 16 == 0;
}

// Rows in shared memory are padded by one vector, which spreads a column over the banks.
template <class Sum> constexpr int PER_VECTOR = 16 / sizeof(Sum);
template <class Sum, int LINES> constexpr int PADDED = LINES + PER_VECTOR<Sum>;

// The main loop keeps its offsets in bytes, or it would scale each of them anew in every round.
template <class T, class Bytes> __device__ T *plus_bytes(T *pointer, Bytes bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T *>(reinterpret_cast<Byte *>(pointer) + bytes);
}

// A thread's share of filling the stages. The block covers a stage in several passes over its lines, and a
// thread keeps its k throughout. What lies outside the operand becomes zero.
template <class T, int LINES, int BK, int THREADS, Copy COPY> class StageCopier {
  using Sum = SumOf<T>;
  static constexpr int WIDTH = COPY == Copy::VECTORS ? PER_VECTOR<Sum> : 1, PER_K = THREADS / BK;
  static constexpr int LINES_PER_PASS = PER_K * WIDTH;
  static_assert(THREADS % BK == 0 && LINES % LINES_PER_PASS == 0);
  static_assert(COPY == Copy::ELEMENTS || sizeof(T) == sizeof(Sum), "16-bit values are widened one by one");

public:
  __device__ StageCopier(const Operand<T> &operand, int64_t first_line, int64_t first_k, Sum *first_stage) {
    // Neighbouring threads read neighbours in memory.
    const bool k_major = COPY == Copy::ELEMENTS && operand.k_major;
    const int line = k_major ? threadIdx.x / BK : threadIdx.x % PER_K * WIDTH;
    k = k_major ? threadIdx.x % BK : threadIdx.x / PER_K;
    const int64_t line_stride = k_major ? operand.ld : 1, k_stride = k_major ? 1 : operand.ld;
    source = operand.data + (first_line + line) * line_stride + (first_k + k) * k_stride;
    pass_step = LINES_PER_PASS * line_stride * sizeof(T);
    stage_step = BK * k_stride * sizeof(T);
    target = first_stage + k * PADDED<Sum, LINES> + line;
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{LINES})) - line;
  }

  // Fills the first stage from `stages_ahead` stages on, where only `depth` values of K exist.
  __device__ void copy_partial(int stages_ahead, int depth) const {
    copy_lines(target, plus_bytes(source, stages_ahead * stage_step), k < depth ? lines_left : 0);
  }

  // Fills the stage `offset` bytes on with the next BK values of K. Past the end it writes zeros, which
  // spares the main loop a branch.
  __device__ void copy_next(int offset, bool exists) {
    copy_lines(plus_bytes(target, offset), source, exists ? lines_left : 0);
    source = plus_bytes(source, stage_step);
  }

private:
  __device__ void copy_lines(Sum *to, const T *from, int lines) const {
#pragma unroll
    for (int line = 0; line < LINES; line += LINES_PER_PASS, from = plus_bytes(from, pass_step))
      if constexpr (sizeof(T) == sizeof(Sum))
        ptx::cp_async_or_zero<WIDTH * sizeof(T)>(to + line, from, line < lines);
      else
        to[line] = line < lines ? static_cast<Sum>(*from) : 0;
  }

  const T *source;
  Sum *target;
  int64_t pass_step, stage_step; // in bytes
  int k, lines_left;
};

// The COUNT values that a thread multiplies at one k, in two buffers: one is filled while the other is used.
// LANES lanes share a run of LANES * COUNT lines, of which each read takes consecutive vectors.
template <class Sum, int LINES, int COUNT, int LANES> class Fragments {
  static constexpr int N = PER_VECTOR<Sum>;
  static_assert(COUNT % N == 0 && LINES % (LANES * COUNT) == 0);

public:
  static constexpr int WARPS = LINES / (LANES * COUNT);

  __device__ Fragments(int warp, int lane, int first_k, const Sum *first_stage)
      : first_line(warp * LANES * COUNT + lane * N),
        first(first_stage + first_k * PADDED<Sum, LINES> + first_line) {}

  // Which line of the tile the thread's i-th value belongs to.
  __device__ int line(int i) const { return first_line + i / N * N * LANES + i % N; }

  __device__ void read(int offset, int k) {
    const auto *vectors =
        reinterpret_cast<const Vector<Sum, N> *>(plus_bytes(first, offset) + k * PADDED<Sum, LINES>);
#pragma unroll
    for (int i = 0; i < COUNT / N; i++)
      buffers[k % 2][i] = vectors[i * LANES];
  }

  __device__ Sum at(int i, int k) const { return buffers[k % 2][i / N][i % N]; }

private:
  int first_line;
  const Sum *first;
  Vector<Sum, N> buffers[2][COUNT / N];
};
