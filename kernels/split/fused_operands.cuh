// How a fused tile reads f32 operands, in any layout and alignment, into registers: 32 values of K a step.
//
// wgmma wants a lane to hold every fourth k of a row of A. Any order of K gives the same sum if B agrees, so
// lane t of four takes k = 4t to 4t + 3 of each half of the step, in one load, and B is reordered to match.
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "hopper/pipeline.cuh"
#include "ptx/settle.cuh"

namespace hopper {

constexpr int FUSED_DEPTH = 32, FUSED_HALF = FUSED_DEPTH / 2;
using Four = Vector<float, 4>;

struct FusedOperand : Operand<float> {
  bool by_vectors; // K runs along its rows, and they divide into aligned pieces of 16 bytes

  explicit FusedOperand(const Operand<float> &operand)
      : Operand(operand), by_vectors(k_major && divides_into(sizeof(Four))) {}
};

// A thread's place in an operand, `own_k` into a step.
class Cursor {
public:
  __device__ Cursor(const FusedOperand &operand, int line, int step_k, int own_k)
      : operand(operand), next(operand.address(line, step_k + own_k)),
        lines_left(static_cast<int>(operand.lines) - line) {}

  // Value j of fours[line * HALVES + half] is line * LINE_GAP lines and half * 16 + j * K_GAP of K on. Of the
  // step, `depth` values lie inside K, and the others are read as zero. Lines outside the operand are not
  // read at all: their fours stay zero.
  template <bool K_MAJOR, int LINE_GAP, int HALVES, int K_GAP, int COUNT>
  __device__ void read(Four (&fours)[COUNT], int depth, int own_k, int advance) {
    constexpr int LINES = COUNT / HALVES, ROWS = K_MAJOR ? LINES : HALVES * 4, ROW_LENGTH = COUNT * 4 / ROWS;
    // One pointer walks down the stored rows. Left to itself, the compiler keeps an offset for each.
    const auto each_value = [&](auto action) {
      const float *row = next;
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int c = 0; c < ROW_LENGTH; c++) {
          const int line = K_MAJOR ? r : c, i = K_MAJOR ? c : r, k = i / 4 * FUSED_HALF + i % 4 * K_GAP;
          action(fours[line * HALVES + i / 4], i % 4, row + (K_MAJOR ? k : line * LINE_GAP),
                 line * LINE_GAP < lines_left, k);
        }
        row += (K_MAJOR ? LINE_GAP : r % 4 < 3 ? K_GAP : FUSED_HALF - 3 * K_GAP) * operand.ld;
        ptx::settle_global(row);
      }
    };
    if (depth >= FUSED_DEPTH && (!K_MAJOR || operand.by_vectors))
      each_value([](Four &four, int j, const float *source, bool inside, int) {
        if (!K_MAJOR && inside)
          four[j] = *source;
        else if (j == 0 && inside)
          reinterpret_cast<float4 &>(four) = *reinterpret_cast<const float4 *>(source);
      });
    else if (depth > 0)
      each_value([&](Four &four, int j, const float *source, bool inside, int k) {
        four[j] = inside && k < depth - own_k ? *source : 0;
      });
    next += advance * (K_MAJOR ? 1 : operand.ld);
  }

  const FusedOperand &operand;

private:
  const float *next;
  int lines_left;
};

// A lane's values of its warp's 16 rows of A: fours[2 * r + half] is of row lane / 4 + 8 * r.
struct RowsOfA {
  Cursor cursor;
  Four fours[4] = {};

  __device__ RowsOfA(const FusedOperand &a, int warp_row, int first_k)
      : cursor(a, warp_row + lane() / 4, first_k, own_k()) {}

  __device__ void read(int depth, int advance) {
    if (cursor.operand.k_major)
      cursor.read<true, 8, 2, 1>(fours, depth, own_k(), advance);
    else
      cursor.read<false, 8, 2, 1>(fours, depth, own_k(), advance);
  }

  // Register i of A in instruction j of the step's four.
  __device__ float fragment(int j, int i) const { return fours[i % 2 * 2 + j / 2][j % 2 * 2 + i / 2]; }

private:
  __device__ static int own_k() { return lane() % 4 * 4; }
};

// A thread's share of BN columns of B, when THREADS threads read them. A warp reads neighbours in memory.
template <int BN, int THREADS> struct ColumnsOfB {
  static constexpr int COUNT = BN * FUSED_DEPTH / 4 / THREADS, HALVES = 2 * WARPGROUP / THREADS;
  Cursor cursor;
  Four fours[COUNT] = {};

  __device__ ColumnsOfB(const FusedOperand &b, int first_column, int first_k)
      : cursor(b, first_column + own_line(b.k_major), first_k, own_k(b.k_major)) {}

  __device__ void read(int depth, int advance) {
    if (cursor.operand.k_major)
      cursor.read<true, THREADS / 8, 1, 1>(fours, depth, own_k(true), advance);
    else
      cursor.read<false, WARP_SIZE, HALVES, 4>(fours, depth, own_k(false), advance);
  }

  // Calls action.operator()<K_GAP>(four, line, k) for each four, whose values are at k, k + K_GAP, ...
  template <class Action> __device__ void each_four(Action action) const {
    if (cursor.operand.k_major) {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        action.template operator()<1>(fours[i], own_line(true) + i * (THREADS / 8), own_k(true));
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        action.template operator()<4>(fours[i], own_line(false) + i / HALVES * WARP_SIZE,
                                      own_k(false) + i % HALVES * FUSED_HALF);
    }
  }

private:
  __device__ static unsigned own_line(bool k_major) { return k_major ? threadIdx.x % THREADS / 8 : lane(); }
  __device__ static unsigned own_k(bool k_major) {
    const unsigned warp = threadIdx.x % THREADS / WARP_SIZE;
    return k_major ? threadIdx.x % 8 * 4 : warp / 4 * FUSED_HALF + warp % 4;
  }
};

} // namespace hopper
