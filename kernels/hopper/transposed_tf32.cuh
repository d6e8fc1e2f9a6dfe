// tf32 where B's rows run along N, as in the plain product. wgmma reads tf32 from shared memory only K-major,
// but its left operand may come from registers, loaded any way we like. So this scheme computes the transpose
// of C, with B on the left, and spares a pass over B. The tile's rows are columns of C.
#pragma once

#include "hopper/direct_cost.h"
#include "hopper/epilogue.cuh"
#include "hopper/multiply.cuh"
#include "hopper/stream_k.cuh"

namespace hopper {

template <Tile BLOCK> struct TransposedTf32Scheme : BoxLoader<float> {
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
    const BoxArguments<float> &arguments;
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
      with_width<round_up(gemmlab_least_width(TILE.bm), UNIT), TILE.bn, UNIT>(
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
      const Corner corner = work.corner;
      const Output<float> &output = arguments.output;
      if (output.is_plain() && output.rows_aligned && output.n % 2 == 0)
        store_directly<2>(corner.column, corner.row + line);
      else if (output.is_plain())
        store_directly<1>(corner.column, corner.row + line);
      else
        store_strips(corner.column, corner.row + first_line());
    }

    // Accumulators i and i + 2 are neighbours in C.
    template <int WIDTH> __device__ void store_directly(int first_row, int column) const {
      const Output<float> &output = arguments.output;
      float *target = output.c + (first_row + acc_column(0)) * output.ld + column;
      const int rows = min(static_cast<int>(output.m) - first_row, arguments.width) - acc_column(0);
      const int columns = static_cast<int>(output.n) - column;
#pragma unroll
      for (int row = 0; row < ACCUMULATORS / 2; row++) {
        const int i = row / 2 * 4 + row % 2;
        ptx::settle_global(target); // or the compiler keeps an address for each row
        const Vector<float, 2> pair = {{output.epilogue(acc[i]), output.epilogue(acc[i + 2])}};
#pragma unroll
        for (int j = 0; j < 2; j += WIDTH)
          if (acc_column(i, 0) < rows && j < columns)
            reinterpret_cast<Vector<float, WIDTH> &>(target[j]) =
                reinterpret_cast<const Vector<float, WIDTH> &>(pair[j]);
        target += (i % 2 ? 7 : 1) * output.ld;
      }
    }

    __device__ void store_strips(int first_row, int first_column) const {
      constexpr int ROWS = 16;
      float *staging = reinterpret_cast<float *>(ring.scratch() + warp() * STAGING_BYTES);
      static_assert(2 * ROWS * STRIP * sizeof(float) <= STAGING_BYTES);
#pragma unroll 1
      for (int chunk = 0; chunk < arguments.width / ROWS; chunk++) {
#pragma unroll
        for (int i = 0; i < ACCUMULATORS; i++)
          if (i / (ROWS / 2) == chunk)
            staging[(strip() * ROWS + acc_column(i % (ROWS / 2))) * STRIP + in_strip() + i / 2 % 2] = acc[i];
        __syncwarp();
#pragma unroll 1
        for (int side = 0; side < 2; side++)
          arguments.output.template store_tile<ROWS, STRIP, STRIP, WARP_SIZE>(
              staging + side * ROWS * STRIP, first_row + chunk * ROWS, first_column + side * STRIP_GAP,
              lane());
        __syncwarp();
      }
    }
  };
};

} // namespace hopper
