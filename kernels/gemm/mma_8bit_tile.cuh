// 128 of K of an 8-bit operand: how it lies in shared memory, how it gets there, and how a warp reads it.
//
// A tile keeps the order of global memory, so a copy never transposes. ldmatrix transposes only pairs of
// bytes, so where the lines lie side by side a lane gets two neighbouring lines. To make both orders give the
// same fragments, the copy shuffles each 16 rows: of 16 lines, lane l always holds 2 * (l / 4) and the next.
#pragma once

#include "common/scales.h"
#include "mma/fragment.cuh"

namespace mma_8bit {

constexpr int DEPTH = GEMMLAB_SCALE_BLOCK, STEP = 32; // of a tile, and of a fragment
constexpr int PIECE = 16;                             // bytes in one copy, and in a row of ldmatrix

// The eight rows of an ldmatrix would share banks, so each 128 bytes swap their pieces around.
__device__ constexpr unsigned swizzled(unsigned offset) { return offset ^ (offset / 128 % 8 * PIECE); }

// The even lines come first. Of the values of K, 0, 1, 4, 5, ... come first.
__device__ constexpr int line_in_row(int row) { return (row & ~15) + row % 8 * 2 + row / 8 % 2; }
__device__ constexpr int k_in_row(int row) {
  return (row & ~15) + row % 8 / 2 * 4 + row / 8 % 2 * 2 + row % 2;
}

// A thread's share of copying one tile after another. What lies outside the operand becomes zero. WIDE says
// that it is K-major, and made of whole, aligned pieces.
template <int LINES, int THREADS, bool WIDE> class Copier {
  static constexpr int PASS_BYTES = THREADS * PIECE, PASSES = LINES * DEPTH / PASS_BYTES;
  static_assert(PASSES >= 1 && PASS_BYTES >= 16 * DEPTH && LINES <= DEPTH, "a pass takes 16 rows or more");

public:
  __device__ Copier(const Operand<uint8_t> &operand, int64_t first_line)
      : operand(operand),
        aligned(is_aligned(operand.address(first_line, 0), PIECE) && operand.ld % PIECE == 0) {
    const int at = threadIdx.x * PIECE;
    const int line = k_major() ? line_in_row(at / DEPTH) : at % LINES;
    k = k_major() ? at % DEPTH : k_in_row(at / LINES);
    source = operand.address(first_line + line, k);
    lines_left = static_cast<int>(min(operand.lines - first_line, int64_t{LINES})) - line;
    ptx::settle(lines_left), ptx::settle(place); // or the compiler works them out again for each tile
  }

  // `depth` is how much of this tile's K the operand has.
  __device__ void copy_next(char *tile, int depth) {
    const int columns = k_major() ? depth - k : lines_left;
    const int rows = columns <= 0 ? 0 : k_major() ? lines_left : depth - k;
    char *target = tile + place;
    if (WIDE || (aligned && (columns >= PIECE || rows <= 0))) {
      const uint8_t *from = source;
#pragma unroll
      for (int pass = 0; pass < PASSES; pass++, from += pass_step())
        ptx::cp_async_or_zero<PIECE>(target + pass * PASS_BYTES, from, pass * rows_per_pass() < rows);
    } else {
      copy_through_registers(target, rows, min(columns, PIECE));
    }
    source += k_major() ? DEPTH : DEPTH * operand.ld;
  }

private:
  __device__ bool k_major() const { return WIDE || operand.k_major; }
  __device__ int rows_per_pass() const { return PASS_BYTES / (k_major() ? DEPTH : LINES); }
  __device__ int64_t pass_step() const { return rows_per_pass() * operand.ld; }

  // A piece at any address is cut out of the five aligned words around it, with no branch, so that several
  // are in flight. At the two ends of the operand those words reach outside, and it goes byte by byte.
  __device__ void copy_through_registers(char *target, int rows, int columns) const {
    const uint8_t *first = operand.data + 3, *last = operand.address(operand.lines - 1, operand.depth - 1);
    const uint8_t *from = source;
    unsigned at_ends = 0;
#pragma unroll 4
    for (int pass = 0; pass < PASSES; pass++, from += pass_step()) {
      const bool exists = pass * rows_per_pass() < rows, inside = from >= first && from + PIECE + 3 <= last;
      const unsigned skew = reinterpret_cast<uintptr_t>(from) % 4;
      uint32_t words[5];
#pragma unroll
      for (int i = 0; i < 5; i++)
        words[i] = exists && inside ? reinterpret_cast<const uint32_t *>(from - skew)[i] : 0;
      Vector<uint32_t, 4> piece;
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const auto kept = static_cast<uint32_t>((uint64_t{1} << 8 * min(max(columns - 4 * i, 0), 4)) - 1);
        piece[i] = __byte_perm(words[i], words[i + 1], 0x3210 + 0x1111 * skew) & kept;
      }
      *reinterpret_cast<Vector<uint32_t, 4> *>(target + pass * PASS_BYTES) = piece;
      at_ends |= unsigned{exists && !inside} << pass;
    }
#pragma unroll 1
    for (from = source; at_ends != 0; at_ends /= 2, from += pass_step(), target += PASS_BYTES)
#pragma unroll 4
      for (int i = 0; i < (at_ends % 2 ? columns : 0); i++)
        target[i] = static_cast<char>(from[i]);
  }

  const Operand<uint8_t> operand;
  const bool aligned;
  const uint8_t *source;
  unsigned place = swizzled(threadIdx.x * PIECE);
  int k, lines_left; // where this thread's first piece lies in a tile, and the lines from there on
};

// A lane's share of reading its warp's WARP_LINES lines.
template <mma::Side SIDE, int LINES, int WARP_LINES> class Reader {
public:
  __device__ Reader(int first_line, bool k_major) {
    const int lane = threadIdx.x % 32, row = first_line + 8 * mma::group_of<SIDE>(lane / 8) + lane % 8;
    start =
        swizzled(k_major ? row * DEPTH + PIECE * mma::word_of<SIDE>(lane / 8) : lane * LINES + first_line);
    ptx::settle(start);
  }

  // STEP of K, from `k` on. Swizzled places that share no bit add by an exclusive or.
  __device__ auto read(const char *tile, bool k_major, int k) const {
    mma::Fragment<uint32_t, WARP_LINES / 8, 2> fragment;
    if (k_major) {
#pragma unroll
      for (int i = 0; i < WARP_LINES / 8; i += 2)
        mma::read_four<SIDE, true>(fragment, i, 0, tile + (start ^ k) + 8 * i * DEPTH);
    } else {
#pragma unroll
      for (int i = 0; i < WARP_LINES / 8; i += 2) {
        uint32_t squares[4]; // two lines by two of K
        ptx::ldmatrix_transposed(squares, tile + (start ^ swizzled(k * LINES + 8 * i)));
        mma::unrolled<2, 2>([&](int odd, int j) {
          fragment.word[i + odd][j] = __byte_perm(squares[2 * j], squares[2 * j + 1], odd ? 0x7531 : 0x6420);
        });
      }
    }
    return fragment;
  }

private:
  unsigned start;
};

} // namespace mma_8bit
