// One operand's way through the FMA pipeline: from global memory into a stage of shared memory, and from
// there into a thread's registers. A stage is always stage[k][line].
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "ptx/cp_async.cuh"

// An asynchronous copy cannot transpose a vector. Single elements suit every operand, whatever its order and
// alignment, at the price of more instructions.
enum class Copy { ELEMENTS, VECTORS };

// Rows in shared memory are padded by one vector, which spreads a column over the banks.
template <class Acc> constexpr int PER_VECTOR = 16 / sizeof(Acc);
template <class Acc, int LINES> constexpr int PADDED = LINES + PER_VECTOR<Acc>;

// The main loop keeps its offsets in bytes, or it would scale each of them anew in every round.
template <class T, class Bytes> __device__ T *plus_bytes(T *pointer, Bytes bytes) {
  using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
  return reinterpret_cast<T *>(reinterpret_cast<Byte *>(pointer) + bytes);
}

// A thread's share of filling the stages. The block covers a stage in several passes over its lines, and a
// thread keeps its k throughout. What lies outside the operand becomes zero.
template <class T, int LINES, int BK, int THREADS, Copy COPY> class StageCopier {
  using Acc = AccumulatorOf<T>;
  static constexpr int WIDTH = COPY == Copy::VECTORS ? PER_VECTOR<Acc> : 1, PER_K = THREADS / BK;
  static constexpr int LINES_PER_PASS = PER_K * WIDTH, PASSES = LINES / LINES_PER_PASS;
  static_assert(BK % 16 == 0 && THREADS % (2 * BK) == 0 && LINES % LINES_PER_PASS == 0);
  static_assert(COPY == Copy::ELEMENTS || sizeof(T) == sizeof(Acc), "16-bit values are widened one by one");

public:
  __device__ StageCopier(const Operand<T> &operand, int64_t first_line, int64_t first_k, Acc *first_stage) {
    const bool k_major = COPY == Copy::ELEMENTS && operand.k_major;
    const Place place = k_major ? place_along_k() : place_along_lines();
    const int line = place.line;
    k = place.k;
    const int64_t line_stride = k_major ? operand.ld : 1, k_stride = k_major ? 1 : operand.ld;
    source = operand.data + (first_line + line) * line_stride + (first_k + k) * k_stride;
    pass_step = LINES_PER_PASS * line_stride * sizeof(T);
    stage_step = BK * k_stride * sizeof(T);
    target = first_stage + k * PADDED<Acc, LINES> + line;
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{LINES})) - line;
  }

  // Fills the first stage with just `depth` values of K.
  __device__ void copy_partial(int depth) {
    cursor = source;
    source = plus_bytes(source, stage_step / BK * depth);
    copy_passes(target, k < depth ? lines_left : 0, 0, PASSES);
  }

  // Fills the stage `offset` bytes on with the next BK values of K, in `parts` calls. Past the end of K it
  // writes zeros, which spares the main loop a branch.
  __device__ void copy_next(int offset, bool exists, int part = 0, int parts = 1) {
    if (part == 0) {
      cursor = source;
      source = plus_bytes(source, stage_step);
    }
    copy_passes(plus_bytes(target, offset), exists ? lines_left : 0, ceil_div(part * PASSES, parts),
                ceil_div((part + 1) * PASSES, parts));
  }

private:
  struct Place {
    unsigned line, k;
  };

  // Neighbouring lanes read neighbours in memory. Rows of a stage start four banks apart, so a run of 16
  // values of K meets each of its banks twice: a shorter run would save that, but cost more requests to L2.
  __device__ static Place place_along_k() {
    constexpr unsigned RUN = 16, WARPS_ALONG_K = BK / RUN;
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    return {warp / WARPS_ALONG_K * (32 / RUN) + lane / RUN, warp % WARPS_ALONG_K * RUN + lane % RUN};
  }

  // Where a warp covers several rows of a stage, they are spread over eight, which use all the banks once.
  __device__ static Place place_along_lines() {
    constexpr unsigned ROWS = WIDTH == 1 && PER_K >= 4 && PER_K < 32 ? 32 / PER_K : 1;
    const unsigned row = threadIdx.x / PER_K;
    return {threadIdx.x % PER_K * WIDTH, row / 8 * 8 + row % ROWS * (8 / ROWS) + row % 8 / ROWS};
  }

  __device__ void copy_passes(Acc *to, int lines, int first, int end) {
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++) {
      if (pass < first || pass >= end)
        continue;
      const int line = pass * LINES_PER_PASS;
      if constexpr (sizeof(T) == sizeof(Acc))
        ptx::cp_async_or_zero<WIDTH * sizeof(T)>(to + line, cursor, line < lines);
      else
        to[line] = line < lines ? static_cast<Acc>(*cursor) : 0;
      cursor = plus_bytes(cursor, pass_step);
    }
  }

  const T *source, *cursor = nullptr; // the next stage, and the next pass
  Acc *target;
  int64_t pass_step, stage_step; // in bytes
  int k, lines_left;
};

// The COUNT values that a thread multiplies at one k, in two buffers: one is filled while the other is used.
// LANES lanes share a run of LANES * COUNT lines, of which each read takes consecutive vectors.
template <class Acc, int LINES, int COUNT, int LANES> class Fragments {
  static constexpr int N = PER_VECTOR<Acc>;
  static_assert(COUNT % N == 0 && LINES % (LANES * COUNT) == 0);

public:
  static constexpr int WARPS = LINES / (LANES * COUNT);

  __device__ Fragments(int warp, int lane, int first_k, const Acc *first_stage)
      : first_line(warp * LANES * COUNT + lane * N),
        first(first_stage + first_k * PADDED<Acc, LINES> + first_line) {}

  // Which line of the tile the thread's i-th value belongs to.
  __device__ int line(int i) const { return first_line + i / N * N * LANES + i % N; }

  __device__ void read(int offset, int k) {
    const auto *vectors =
        reinterpret_cast<const Vector<Acc, N> *>(plus_bytes(first, offset) + k * PADDED<Acc, LINES>);
#pragma unroll
    for (int i = 0; i < COUNT / N; i++)
      buffers[k % 2][i] = vectors[i * LANES];
  }

  __device__ Acc at(int i, int k) const { return buffers[k % 2][i / N][i % N]; }

private:
  int first_line;
  const Acc *first;
  Vector<Acc, N> buffers[2][COUNT / N];
};
