// A warp's copies of f32 squares, 64 lines by 32 values of K, into shared memory, in any layout and
// alignment.
#pragma once

#include "hopper/block.cuh"
#include "mma/operand_tile.cuh"

namespace batch {

using hopper::lane;

constexpr int SQUARE_LINES = 64, SQUARE_DEPTH = 32;
constexpr int64_t SQUARE_MOST_LD = 1 << 24; // so that a step from row to row fits 32 bits

// Half a square, which has rows of 128 bytes whichever way K runs.
constexpr int STRIP_SIDE = 32, STRIP_BYTES = STRIP_SIDE * STRIP_SIDE * sizeof(float);
template <bool K_MAJOR> using Strip = mma::OperandTile<float, STRIP_SIDE, STRIP_SIDE, K_MAJOR>;

// One copy takes WIDTH values. It is slow to read its addresses, and a warp that stepped a single pointer
// would wait for that every time. So a lane keeps the addresses of a whole burst of copies. What lies outside
// the operand becomes zero.
template <int WIDTH> class SquareCopier {
  static constexpr int BURST = 8, BURST_ROWS = BURST * WIDTH, BYTES = WIDTH * sizeof(float);

public:
  __device__ SquareCopier(const Operand<float> &operand, int first_line)
      : k_major(operand.k_major), ld(static_cast<int>(operand.ld)) {
    const int row = lane() * WIDTH / STRIP_SIDE, column = lane() * WIDTH % STRIP_SIDE;
    const int lines = static_cast<int>(operand.lines) - first_line, depth = static_cast<int>(operand.depth);
    rows_left = (k_major ? lines : depth) - row;
    columns_left = (k_major ? depth : lines) - column;
    sources[0] = operand.address(first_line, 0) + row * ld + column;
#pragma unroll
    for (int i = 1; i < BURST; i++)
      sources[i] = sources[i - 1] + WIDTH * ld;
  }

  // The next square along K.
  __device__ void copy_to(char *square) {
    char *targets[BURST];
#pragma unroll
    for (int i = 0; i < BURST; i++) {
      const unsigned offset = (i * WARP_SIZE + lane()) * BYTES;
      targets[i] = square + (k_major ? Strip<true>::swizzled(offset) : Strip<false>::swizzled(offset));
    }
#pragma unroll 1
    for (int done = BURST_ROWS; done <= SQUARE_LINES; done += BURST_ROWS) {
      const int rows = columns_left > 0 ? rows_left : 0;
      // Two branches, also because ptxas would pass the addresses of one through a single pair of registers.
      if (__all_sync(0xffffffff, rows > (BURST - 1) * WIDTH)) {
#pragma unroll
        for (int i = 0; i < BURST; i++)
          ptx::cp_async_or_zero<BYTES>(targets[i], sources[i], true);
      } else {
#pragma unroll
        for (int i = 0; i < BURST; i++)
          ptx::cp_async_or_zero<BYTES>(targets[i], sources[i], i * WIDTH < rows);
      }
      // At a strip's end, on to the next one, or back to the first and a step along K.
      const int lines = done == SQUARE_LINES ? -STRIP_SIDE : STRIP_SIDE,
                k = done == SQUARE_LINES ? SQUARE_DEPTH : 0;
      const bool strip_ends = done % STRIP_SIDE == 0;
      move(BURST_ROWS + (strip_ends ? (k_major ? lines : k) - STRIP_SIDE : 0),
           strip_ends ? (k_major ? k : lines) : 0);
#pragma unroll
      for (char *&target : targets) {
        target += BURST * WARP_SIZE * BYTES;
        ptx::settle_shared(target);
      }
    }
  }

private:
  __device__ void move(int down, int across) {
    rows_left -= down;
    columns_left -= across;
#pragma unroll
    for (const float *&source : sources) {
      source += down * ld + across;
      ptx::settle(source); // or the compiler derives them all from one
    }
  }

  bool k_major;
  int ld, rows_left, columns_left;
  const float *sources[BURST];
};

} // namespace batch
