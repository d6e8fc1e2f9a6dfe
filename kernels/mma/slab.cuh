// One operand's part of a pipeline stage: how it lies in shared memory, and how it gets there.
#pragma once

#include "common/operand.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/settle.cuh"

namespace mma {

// LINES x BK values, in the order that they have in global memory, so that a copy never transposes.
template <class T, int LINES, int BK, bool IS_K_MAJOR> struct Slab {
  using Element = T;
  static constexpr bool K_MAJOR = IS_K_MAJOR;
  static constexpr int ROWS = K_MAJOR ? LINES : BK, COLUMNS = K_MAJOR ? BK : LINES;
  static constexpr int ROW_BYTES = COLUMNS * sizeof(T), BYTES = ROWS * ROW_BYTES;

  // ldmatrix moves words of 4 bytes, and can transpose only values of 2.
  static constexpr bool BY_LDMATRIX = sizeof(T) == 2 || (sizeof(T) == 4 && K_MAJOR);

  // A warp reads a narrow strip of many rows, which would all fall into the same banks. So each row swaps its
  // pieces around by an exclusive or with the row's number. A piece is as wide as the strip.
  __host__ __device__ static constexpr unsigned swizzled(unsigned offset) {
    constexpr unsigned PIECE = BY_LDMATRIX ? 16 : 32,
                       STRIDE = ROW_BYTES > BANK_BYTES ? ROW_BYTES : BANK_BYTES;
    return offset ^ (offset / STRIDE * PIECE % BANK_BYTES);
  }

  __host__ __device__ static constexpr unsigned offset(int line, int k) {
    return swizzled((K_MAJOR ? line * BK + k : k * LINES + line) * sizeof(T));
  }

  // The swizzled offset of a sum of two places that have no bit in common. With a constant `step`, most of it
  // goes into the instruction's address field.
  __device__ static unsigned moved(unsigned from, unsigned step) {
    return (from ^ step % BANK_BYTES) + step / BANK_BYTES * BANK_BYTES;
  }

private:
  static constexpr unsigned BANK_BYTES = 128;
  static_assert((LINES & (LINES - 1)) == 0 && (BK & (BK - 1)) == 0 && ROW_BYTES >= 32);
};

// The widest copy, in bytes, that suits the start and the end of every stored row.
template <class T> int copy_width(const Operand<T> &operand) {
  const int64_t row_bytes = (operand.k_major ? operand.depth : operand.lines) * int64_t{sizeof(T)};
  int width = 16;
  while (!operand.rows_aligned(width) || row_bytes % width != 0)
    width /= 2;
  return width;
}

// A thread's share of copying one slab after another along K. What lies outside the operand becomes zero. In
// a pass, the block's threads copy neighbouring pieces of `width` bytes: a whole number of rows.
template <class Layout, int THREADS> class SlabCopier {
  using T = typename Layout::Element;
  static constexpr int ELEMENT = sizeof(T), BK = Layout::K_MAJOR ? Layout::COLUMNS : Layout::ROWS;
  static constexpr int CACHE_LINE_BYTES = 128, WIDE_PASSES = Layout::BYTES / (16 * THREADS);
  static_assert(Layout::ROW_BYTES / ELEMENT <= THREADS && WIDE_PASSES >= 1);

public:
  __device__ SlabCopier(const Operand<T> &operand, int width, int64_t first_line, int64_t first_k, int depth)
      : ld(operand.ld), width(width) {
    const int row = threadIdx.x * width / Layout::ROW_BYTES;
    const T *row_start = operand.data + (Layout::K_MAJOR ? (first_line + row) * operand.ld + first_k
                                                         : (first_k + row) * operand.ld + first_line);
    // Eight lanes make one request for each cache line that they touch. Where a row starts inside a line, the
    // threads are rotated along it so that only one such group touches two.
    const unsigned skew = width == 16 ? reinterpret_cast<uintptr_t>(row_start) % CACHE_LINE_BYTES : 0;
    const unsigned byte = (threadIdx.x * width - skew) % Layout::ROW_BYTES;
    const int column = byte / ELEMENT, line = Layout::K_MAJOR ? row : column,
              k = Layout::K_MAJOR ? column : row;
    source = reinterpret_cast<const char *>(row_start) + byte;
    target = Layout::swizzled(row * Layout::ROW_BYTES + byte);
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{INT32_MAX})) - line;
    k_left = depth - k;
  }

  // For a width of 16: in PARTS parts and with no branch, so that the copies can go between multiplications.
  template <int PARTS> __device__ void copy_wide(char *slab, int part, bool wanted) {
    if (part == 0)
      cursor = source;
#pragma unroll
    for (int pass = 0; pass < WIDE_PASSES; pass++)
      if (pass * PARTS / WIDE_PASSES == part)
        copy<16>(slab, target, pass, cursor, rows_left(), wanted);
  }

  __device__ void copy_at_any_width(char *slab) const {
    if (width == 16)
      copy_all<16>(slab);
    else if (width == 8 || ELEMENT == 8)
      copy_all<8>(slab);
    else if (width == 4 || ELEMENT == 4)
      copy_all<4>(slab);
    else
      copy_all<2>(slab);
  }

  __device__ void advance() {
    source += (Layout::K_MAJOR ? BK : BK * ld) * ELEMENT;
    k_left -= BK;
  }

private:
  __device__ int rows_left() const {
    return Layout::K_MAJOR ? (k_left > 0 ? lines_left : 0) : (lines_left > 0 ? k_left : 0);
  }

  template <int WIDTH> __device__ void copy_all(char *slab) const {
    if constexpr (WIDTH >= ELEMENT) {
      constexpr int PASS = WIDTH * THREADS, PASSES = Layout::BYTES / PASS;
      constexpr int MOST = WIDTH == 2 ? 16 : 4, BATCH = PASSES < MOST ? PASSES : MOST;
      const char *from = source;
#pragma unroll 1
      for (int first = 0; first < PASSES; first += BATCH) {
        const unsigned start = Layout::moved(target, Layout::swizzled(first * PASS));
        const int rows = rows_left() - first * (PASS / Layout::ROW_BYTES);
#pragma unroll
        for (int pass = 0; pass < BATCH; pass++)
          copy<WIDTH>(slab, start, pass, from, rows, true);
      }
    }
  }

  // Makes one pass, and moves `from` on to the next.
  template <int WIDTH>
  __device__ void copy(char *slab, unsigned start, int pass, const char *&from, int rows, bool wanted) const {
    constexpr int PASS = WIDTH * THREADS;
    char *to = slab + Layout::moved(start, Layout::swizzled(pass * PASS));
    const bool exists = pass * (PASS / Layout::ROW_BYTES) < rows;
    if constexpr (WIDTH == 2) // too narrow for cp.async
      *reinterpret_cast<uint16_t *>(to) = exists ? __ldg(reinterpret_cast<const uint16_t *>(from)) : 0;
    else if (wanted)
      ptx::cp_async_or_zero<WIDTH>(to, from, exists);
    from += ld * (PASS / Layout::COLUMNS);
    ptx::settle(from); // or the compiler keeps every multiple of the step in registers
  }

  const char *source, *cursor; // the first piece of this slab, and the next
  int64_t ld;
  int width;
  unsigned target;
  int lines_left, k_left; // counted from this thread's first piece
};

} // namespace mma
