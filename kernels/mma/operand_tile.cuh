// One operand's part of a pipeline stage: how it lies in shared memory, and how it gets there.
#pragma once

#include "common/operand.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/load.cuh"
#include "ptx/settle.cuh"

namespace mma {

// LINES x BK values, in the order that they have in global memory, so that a copy never transposes.
template <class T, int LINES, int BK, bool IS_K_MAJOR> struct OperandTile {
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

// The widest copy that suits an operand. Only one of 16 bytes may stop short at the end of a row.
template <class T> int copy_width(const Operand<T> &operand) {
  int width = 8;
  while (!operand.divides_into(width))
    width /= 2;
  return operand.rows_aligned(16) ? 16 : width;
}

// A thread's share of copying one tile after another, BK apart along K. What lies outside the operand becomes
// zero. In a pass, THREADS threads copy neighbouring pieces of `width` bytes: a whole number of rows.
template <class Layout, int THREADS, int BK> class TileCopier {
  using T = typename Layout::Element;
  static constexpr int ELEMENT = sizeof(T);
  static_assert(Layout::ROW_BYTES / ELEMENT <= THREADS && Layout::BYTES >= 16 * THREADS);

public:
  __device__ TileCopier(const Operand<T> &operand, int width, int64_t first_line, int64_t first_k, int depth,
                        unsigned thread)
      : ld(operand.ld), width(width), target(Layout::swizzled(thread * width)) {
    const int row = thread * width / Layout::ROW_BYTES;
    const int column = thread * width % Layout::ROW_BYTES / ELEMENT;
    const int line = Layout::K_MAJOR ? row : column, k = Layout::K_MAJOR ? column : row;
    const int64_t first =
        Layout::K_MAJOR ? (first_line + line) * ld + first_k + k : (first_k + k) * ld + first_line + line;
    source = reinterpret_cast<const char *>(operand.data + first);
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{INT32_MAX})) - line;
    k_left = depth - k;
  }

  // For whole pieces: in PARTS parts and with no branch, so that they can go between
  // multiplications.
  template <int WIDTH, int PARTS> __device__ void copy_part(char *tile, int part, bool wanted) {
    constexpr int PASSES = Layout::BYTES / (WIDTH * THREADS);
    if (part == 0)
      cursor = source;
#pragma unroll
    for (int pass = 0; pass < PASSES; pass++)
      if (pass * PARTS / PASSES == part) {
        if (wanted)
          ptx::cp_async_or_zero<WIDTH>(tile + after<WIDTH>(target, pass), cursor,
                                       pass * ROWS_PER_PASS<WIDTH> < rows_left());
        skip_pass<WIDTH>(cursor);
      }
  }

  // The code for 16 bytes is long, and so is that for many single values. With CALLS a kernel has it once.
  template <bool CALLS> __device__ void copy_at_any_width(char *tile) const {
    constexpr bool CALLS_FOR_SINGLES = CALLS && ELEMENT == 2 && Layout::BYTES > 2 * 16 * THREADS;
    if (width == 16)
      CALLS ? call_copy_all<16, 4>(*this, tile) : copy_all<16, 4>(tile);
    else if (width == 8 || ELEMENT == 8)
      copy_all<8, 4>(tile);
    else if (width == 4 || ELEMENT == 4)
      copy_all<4, 4>(tile);
    else
      CALLS_FOR_SINGLES ? call_copy_all<2, 32>(*this, tile) : copy_all<2, 16>(tile);
  }

  __device__ void advance() {
    source += (Layout::K_MAJOR ? BK : BK * ld) * ELEMENT;
    k_left -= BK;
  }

private:
  template <int WIDTH> static constexpr int ROWS_PER_PASS = WIDTH * THREADS / Layout::ROW_BYTES;

  template <int WIDTH> __device__ static unsigned after(unsigned place, int passes) {
    return Layout::moved(place, Layout::swizzled(passes * WIDTH * THREADS));
  }

  template <int WIDTH> __device__ void skip_pass(const char *&from) const {
    from += ld * (ROWS_PER_PASS<WIDTH> * ELEMENT);
    ptx::settle(from); // or the compiler keeps every multiple of the step in registers
  }

  __device__ int columns_left() const { return Layout::K_MAJOR ? k_left : lines_left; }
  __device__ int rows_left() const { return columns_left() <= 0 ? 0 : Layout::K_MAJOR ? lines_left : k_left; }

  // At most MOST pieces are started together.
  template <int WIDTH, int MOST> __device__ void copy_all(char *tile) const {
    if constexpr (WIDTH >= ELEMENT) {
      constexpr int PASSES = Layout::ROWS / ROWS_PER_PASS<WIDTH>;
      constexpr int BATCH = PASSES < MOST ? PASSES : MOST;
      const char *from = source;
#pragma unroll 1
      for (int first = 0; first < PASSES; first += BATCH) {
        const unsigned start = after<WIDTH>(target, first);
        const int rows = rows_left() - first * ROWS_PER_PASS<WIDTH>;
#pragma unroll
        for (int pass = 0; pass < BATCH; pass++) {
          copy_piece<WIDTH>(tile + after<WIDTH>(start, pass), from, rows - pass * ROWS_PER_PASS<WIDTH>);
          skip_pass<WIDTH>(from);
        }
      }
    }
    if constexpr (WIDTH == 16)
      copy_last_piece(tile);
  }

  template <int WIDTH, int MOST>
  __device__ __noinline__ static void call_copy_all(const TileCopier copier, char *tile) {
    copier.copy_all<WIDTH, MOST>(tile);
  }

  __device__ bool is_ragged() const { return columns_left() < 16 / ELEMENT; }

  // The partial piece that ends the last row. No padding follows it, and memcheck counts a partial copy as a
  // whole one, so it goes element by element.
  __device__ void copy_last_piece(char *tile) const {
    const unsigned down = rows_left() - 1;
    if (!is_ragged() || down >= Layout::ROWS || down % ROWS_PER_PASS<16> != 0)
      return;
    char *to = tile + after<16>(target, down / ROWS_PER_PASS<16>);
    const char *from = source + down * ld * ELEMENT;
#pragma unroll 1
    for (int i = 0; i < 16 / ELEMENT; i++)
      copy_piece<ELEMENT>(to + i * ELEMENT, from + i * ELEMENT, i < columns_left() ? 1 : 0);
  }

  // `rows` counts the operand's rows from this piece's on.
  template <int WIDTH> __device__ void copy_piece(char *to, const char *from, int rows) const {
    const bool exists = rows > 0;
    if constexpr (WIDTH == 16) {
      if (rows != 1 || !is_ragged())
        ptx::cp_async<16>(to, from, exists ? min(columns_left(), 16 / ELEMENT) * ELEMENT : 0);
    } else if constexpr (WIDTH > 2)
      ptx::cp_async_or_zero<WIDTH>(to, from, exists);
    else // too narrow for cp.async
      *reinterpret_cast<uint16_t *>(to) = ptx::load_or_zero(reinterpret_cast<const uint16_t *>(from), exists);
  }

  const char *source, *cursor = nullptr; // the first piece of this tile, and the next
  int64_t ld;
  int width;
  unsigned target;
  int lines_left, k_left; // counted from this thread's first piece
};

} // namespace mma
