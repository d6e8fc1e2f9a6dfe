// One operand's way through the FMA pipeline: from global memory into a stage of shared memory, and from
// there into a thread's registers.
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "ptx/cp_async.cuh"

// An asynchronous copy cannot transpose a vector, so a stage filled by vectors keeps the operand's own order.
enum class Copy {
  ELEMENTS,         // any operand, one element at a time, into stage[k][line]
  VECTORS_OF_LINES, // 16 bytes at a time into stage[k][line]
  VECTORS_OF_K,     // 16 bytes at a time into stage[line][k]
};

// The fastest copy that an operand allows. Vectors must be aligned, and end where the stored rows end.
template <class T> Copy fastest_copy(const Operand<T> &operand) {
  const int64_t row_length = operand.k_major ? operand.depth : operand.lines;
  if (!operand.rows_aligned(16) || row_length * sizeof(T) % 16 != 0)
    return Copy::ELEMENTS;
  return operand.k_major ? Copy::VECTORS_OF_K : Copy::VECTORS_OF_LINES;
}

// Where LINES x BK values lie in shared memory. The padding spreads neighbouring rows over the banks.
template <class Element, int LINES_, int BK_, Copy COPY_> struct StageLayout {
  using T = Element;
  using Sum = SumOf<T>;
  static constexpr Copy COPY = COPY_;
  static constexpr bool K_MAJOR = COPY == Copy::VECTORS_OF_K;
  static constexpr int LINES = LINES_, BK = BK_, VECTOR = 16 / sizeof(Sum);
  static constexpr int PITCH = (K_MAJOR ? BK : LINES) + VECTOR, SIZE = (K_MAJOR ? LINES : BK) * PITCH;
  static_assert(COPY == Copy::ELEMENTS || sizeof(T) == sizeof(Sum), "16-bit values are widened one by one");

  __device__ static constexpr int offset(int line, int k) {
    return K_MAJOR ? line * PITCH + k : k * PITCH + line;
  }
};

// A thread's share of filling the stages. The block covers a stage in several passes over its lines, and a
// thread keeps its k throughout. What lies outside the operand becomes zero.
template <class Layout, int THREADS> class StageCopier {
  using T = typename Layout::T;
  using Sum = typename Layout::Sum;
  static constexpr Copy COPY = Layout::COPY;
  static constexpr int BK = Layout::BK, WIDTH = COPY == Copy::ELEMENTS ? 1 : Layout::VECTOR;
  static constexpr int LINES_PER_PASS = THREADS * WIDTH / BK;
  static_assert(THREADS % BK == 0 && Layout::LINES % LINES_PER_PASS == 0);

public:
  __device__ StageCopier(const Operand<T> &operand, int64_t first_line, int64_t first_k) {
    // Neighbouring threads read neighbours in memory.
    const bool k_major = COPY == Copy::ELEMENTS ? operand.k_major : Layout::K_MAJOR;
    const int line = k_major ? threadIdx.x / (BK / WIDTH) : threadIdx.x % (THREADS / BK) * WIDTH;
    k = k_major ? threadIdx.x % (BK / WIDTH) * WIDTH : threadIdx.x / (THREADS / BK);
    const int64_t line_stride = k_major ? operand.ld : 1, k_stride = k_major ? 1 : operand.ld;
    source = operand.data + (first_line + line) * line_stride + (first_k + k) * k_stride;
    pass_step = LINES_PER_PASS * line_stride;
    stage_step = BK * k_stride;
    target = Layout::offset(line, k);
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{Layout::LINES})) - line;
  }

  // Copies the stage that lies `stages_ahead`, of which only `depth` values of K exist.
  __device__ void copy_partial(Sum *stage, int64_t stages_ahead, int depth) const {
    copy_lines(stage, source + stages_ahead * stage_step, k < depth ? lines_left : 0);
  }

  // Copies the next whole stage. Past the last one it writes zeros, which spares the main loop a branch.
  __device__ void copy_next(Sum *stage, bool exists) {
    copy_lines(stage, source, exists ? lines_left : 0);
    source += stage_step;
  }

private:
  __device__ void copy_lines(Sum *stage, const T *from, int lines) const {
    Sum *first = stage + target;
#pragma unroll
    for (int line = 0; line < Layout::LINES; line += LINES_PER_PASS, from += pass_step) {
      Sum *to = first + Layout::offset(line, 0);
      if constexpr (sizeof(T) == sizeof(Sum))
        ptx::cp_async_or_zero<WIDTH * sizeof(T)>(to, from, line < lines);
      else
        *to = line < lines ? static_cast<Sum>(*from) : 0;
    }
  }

  const T *source;
  int64_t pass_step, stage_step;
  int target, k, lines_left;
};

// The COUNT values that a thread multiplies at one k, in two buffers: one is read while the other is used.
// LANES lanes of the warp share a run of LANES * COUNT lines, so that each read of theirs is free of
// conflicts.
template <class Layout, int COUNT, int LANES> class Fragments {
  using Sum = typename Layout::Sum;
  static constexpr int VECTOR = Layout::VECTOR;
  static constexpr bool K_MAJOR = Layout::K_MAJOR;
  static_assert(K_MAJOR || COUNT % VECTOR == 0);

public:
  // The buffers are back where they began after this many steps of K.
  static constexpr int PERIOD = K_MAJOR ? 2 * VECTOR : 2;

  __device__ Fragments(int warp, int lane, int first_k)
      : first_line(warp * LANES * COUNT + (K_MAJOR ? lane : lane * VECTOR)),
        first(Layout::offset(first_line, first_k)) {}

  // Which line of the tile the thread's i-th value belongs to.
  __device__ int line(int i) const { return first_line + distance(i); }

  __device__ void read(const Sum *stage, int k) {
    if (K_MAJOR && k % VECTOR != 0)
      return;
#pragma unroll
    for (int i = 0; i < COUNT; i += K_MAJOR ? 1 : VECTOR)
      buffers[buffer(k)][K_MAJOR ? i : i / VECTOR] =
          *reinterpret_cast<const Vector<Sum, VECTOR> *>(stage + first + Layout::offset(distance(i), k));
  }

  __device__ Sum at(int i, int k) const {
    return K_MAJOR ? buffers[buffer(k)][i][k % VECTOR] : buffers[buffer(k)][i / VECTOR][i % VECTOR];
  }

private:
  __device__ static constexpr int buffer(int k) { return k % PERIOD / (PERIOD / 2); }
  __device__ static constexpr int distance(int i) {
    return K_MAJOR ? i * LANES : i / VECTOR * VECTOR * LANES + i % VECTOR;
  }

  int first_line, first;
  Vector<Sum, VECTOR> buffers[2][K_MAJOR ? COUNT : COUNT / VECTOR];
};
