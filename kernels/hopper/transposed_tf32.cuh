// tf32 where B's rows run along N, as in the plain product. wgmma reads tf32 from shared memory only K-major,
// but its left operand may come from registers, loaded any way we like. So this scheme computes the transpose
// of C, with B on the left, and spares a pass over B. The tile's rows are columns of C.
#pragma once

#include "hopper/direct_cost.h"
#include "hopper/epilogue.cuh"
#include "hopper/multiply.cuh"
#include "hopper/stream_k.cuh"

namespace hopper {

template <Tile BLOCK> struct TransposedTf32Scheme : BoxLoaderOf<float, BLOCK> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = true;
  static constexpr int ACCUMULATORS = TILE.bn / 2;
  static constexpr int INSTRUCTION_DEPTH = INSTRUCTION_BYTES / sizeof(float);

  // A warp's 16 lines are two strips of 8, half a square apart, and a lane has two neighbours in one of them.
  // Under the swizzle, that is what spreads a warp's reads over all banks.
  static constexpr int STRIP = 8, STRIP_GAP = SQUARE_SIDE<float> / 2;
  __device__ static int first_line() { return warp() / 2 * SQUARE_SIDE<float> + warp() % 2 * STRIP; }
  __device__ static int strip() { return lane() / 8 % 2; }
  __device__ static int in_strip() { return lane() / 16 * 4 + lane() / 4 % 2 * 2; }

  struct Consumer {
    const TypedArguments<float> &arguments;
    Ring<TransposedTf32Scheme> &ring;
    int line = first_line() + strip() * STRIP_GAP + in_strip();
    float acc[ACCUMULATORS] = {};

    __device__ uint2 pair_at(uint32_t stage, int k) const {
      const int byte = line % SQUARE_SIDE<float> * sizeof(float);
      return *in_shared<uint2>(stage + line / SQUARE_SIDE<float> * SQUARE_BYTES<float> + k * ROW_BYTES +
                               (byte ^ k % GROUP_ROWS * 16));
    }

    // Half a step. Its registers are loaded while the half before is still in flight.
    template <int WIDTH> __device__ void multiply(uint32_t stage, int first_piece, bool accumulate) {
      uint32_t left[2][4];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const int k = (first_piece + i) * INSTRUCTION_DEPTH + lane() % 4;
        const uint2 near = pair_at(stage, k), far = pair_at(stage, k + 4);
        left[i][0] = near.x, left[i][1] = near.y, left[i][2] = far.x, left[i][3] = far.y;
      }
      const uint64_t right = ptx::matrix_descriptor(stage + arguments.boxes[1].offset, GROUP_BYTES);
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < 2; i++)
        ptx::Wgmma<WIDTH>::tf32(acc, left[i],
                                ptx::advance_descriptor(right, (first_piece + i) * INSTRUCTION_BYTES),
                                accumulate || i > 0);
      ptx::wgmma_commit();
      ptx::wgmma_wait<1>();
    }

    __device__ __forceinline__ void compute(int steps) {
      constexpr int UNIT = GEMMLAB_TRANSPOSED_WIDTH_UNIT;
      with_width<LEAST_WIDTH<TILE, UNIT>, TILE.bn, UNIT>(
          arguments.width, [&]<int WIDTH>() __attribute__((always_inline)) {
            int step = 0;
#pragma unroll 1
            do {
              const uint32_t stage = ring.acquire();
              multiply<WIDTH>(stage, 0, step > 0);
              if (step > 0)
                ring.release();
              multiply<WIDTH>(stage, 2, true);
            } while (++step < steps);
            ptx::wgmma_wait<0>(); // here, or every width would keep registers of its own for the left operand
          });
      wait_for_products(acc, ring);
    }

    __device__ void finish(const Work &work) {
      if (!complete<TILE>(acc, arguments, work))
        return;
      const Output<float> &output = arguments.output;
      const Corner in_c = {work.corner.column, work.corner.row + line};
      const bool in_pairs = output.partials || (output.rows_aligned && output.n % 2 == 0);
      if (output.partials || output.epilogue.beta == 0)
        in_pairs ? store<2, false>(in_c) : store<1, false>(in_c);
      else
        in_pairs ? store<2, true>(in_c) : store<1, true>(in_c);
    }

    // A lane has two neighbours, in two of every eight rows of C.
    static constexpr __device__ int accumulator(int row, int neighbour) {
      return row / 2 * 4 + row % 2 + neighbour * 2;
    }

    // Its place in C, which moves down by a batch of its rows at a time.
    struct Cursor {
      float *next;
      int64_t ld;
      int rows, columns; // that are left from its first place

      template <int WIDTH, bool READS, int BATCH>
      __device__ void copy(Vector<float, 2> (&pairs)[BATCH], int top) {
        using Word = Vector<float, WIDTH>;
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
          ptx::settle_global(next); // or the compiler keeps an address for each row
#pragma unroll
          for (int j = 0; j < 2; j += WIDTH) {
            Word &own = reinterpret_cast<Word &>(pairs[i][j]), &there = reinterpret_cast<Word &>(next[j]);
            if (acc_column(accumulator(top + i, 0), 0) < rows && j < columns)
              (READS ? own : there) = READS ? there : own;
          }
          next += (i % 2 ? 7 : 1) * ld;
        }
      }
    };

    template <int WIDTH, bool READS_C> __device__ void store(Corner corner) const {
      constexpr int BATCH = READS_C ? 8 : 2;
      const Output<float> &output = arguments.output;
      const bool is_partial = WIDTH == 2 && !READS_C && output.partials;
      const Epilogue<float> epilogue = {is_partial ? 1 : output.epilogue.alpha, output.epilogue.beta};
      const int64_t ld = is_partial ? output.partial_ld() : output.ld;
      float *matrix = is_partial ? output.partial_matrix(blockIdx.z) : output.c;
      Cursor target = {matrix + (corner.row + acc_column(0)) * ld + corner.column, ld,
                       min(static_cast<int>(output.m) - corner.row, arguments.width) - acc_column(0),
                       static_cast<int>(output.n) - corner.column};
#pragma unroll
      for (int top = 0; top < ACCUMULATORS / 2; top += BATCH) {
        Vector<float, 2> pairs[BATCH] = {};
        if constexpr (READS_C)
          Cursor(target).template copy<WIDTH, true>(pairs, top);
#pragma unroll
        for (int i = 0; i < 2 * BATCH; i++) {
          const float sum = acc[accumulator(top + i / 2, i % 2)];
          float &value = pairs[i / 2][i % 2];
          value = READS_C ? epilogue(sum, value) : epilogue(sum);
        }
        target.template copy<WIDTH, false>(pairs, top);
      }
    }
  };
};

} // namespace hopper
