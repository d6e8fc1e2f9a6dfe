// tf32 where B's rows run along N, as in the plain product. wgmma reads tf32 from shared memory only K-major,
// but its left operand may come from registers, loaded any way we like. So this scheme computes the transpose
// of C, with B on the left, and spares a pass over B. The tile's rows are columns of C.
#pragma once

#include "hopper/boxes.cuh"
#include "hopper/epilogue.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

template <Tile BLOCK> struct TransposedTf32Scheme : BoxLoader<float, BLOCK> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = true;
  static constexpr int SCRATCH_BYTES = EPILOGUE_BYTES<TILE>, ACCUMULATORS = TILE.bn / 2;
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
    __device__ void multiply(uint32_t stage, int first_piece, bool accumulate) {
      uint32_t left[2][4];
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const int k = (first_piece + i) * INSTRUCTION_DEPTH + lane() % 4;
        const uint2 near = pair_at(stage, k), far = pair_at(stage, k + 4);
        left[i][0] = near.x, left[i][1] = near.y, left[i][2] = far.x, left[i][3] = far.y;
      }
      const uint64_t right = ptx::matrix_descriptor(stage + TILE.bm * ROW_BYTES, GROUP_BYTES);
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < 2; i++)
        ptx::Wgmma<TILE.bn>::tf32(acc, left[i],
                                  ptx::advance_descriptor(right, (first_piece + i) * INSTRUCTION_BYTES),
                                  accumulate || i > 0);
      ptx::wgmma_commit();
      ptx::wgmma_wait<1>();
    }

    template <int> __device__ void compute(bool first) {
      const uint32_t stage = ring.acquire();
      multiply(stage, 0, !first);
      if (!first)
        ring.release();
      multiply(stage, 2, true);
    }

    __device__ void finish(const Work &work) {
      const Corner corner = work.corner;
      ptx::wgmma_wait<0>();
      ptx::pin_registers(acc);
      ring.release();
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
      float *first = output.c + first_row * output.ld + column;
      const int rows = static_cast<int>(output.m) - first_row, columns = static_cast<int>(output.n) - column;
#pragma unroll
      for (int i = 0; i < ACCUMULATORS; i++) {
        const int along = i / 2 % 2;
        if (along % WIDTH != 0 || acc_column(i) >= rows || along >= columns)
          continue;
        Vector<float, WIDTH> values;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
          values[j] = output.epilogue(acc[i + 2 * j]);
        *reinterpret_cast<Vector<float, WIDTH> *>(first + acc_column(i) * output.ld + along) = values;
      }
    }

    __device__ void store_strips(int first_row, int first_column) const {
      constexpr int ROWS = 32, CHUNKS = TILE.bn / ROWS;
      float *staging = reinterpret_cast<float *>(ring.scratch() + warp() * STAGING_BYTES);
      static_assert(2 * ROWS * STRIP * sizeof(float) <= STAGING_BYTES);
#pragma unroll 1
      for (int chunk = 0; chunk < CHUNKS; chunk++) {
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
