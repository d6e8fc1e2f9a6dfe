// Two ways to multiply a step of a fused tile. Each converts B into a stage of shared memory and A into
// registers, and keeps a warp's 16 x BN accumulators in wgmma's layout. Its `multiply` calls hand_over() when
// another warpgroup should start.
#pragma once

#include "ptx/mma.cuh"
#include "ptx/wgmma.cuh"
#include "split/fused_operands.cuh"
#include "split/tf32_products.cuh"

namespace hopper {

constexpr int FUSED_INSTRUCTIONS = 4; // of 8 values of K each

// Three tf32 products. Overflow is the only way to fail, and leaves an accumulator that is not finite.
template <int BN> class Tf32Halves {
  static constexpr int PLANE_BYTES = BN * ROW_BYTES; // the high halves, then the low ones

public:
  static constexpr int COLUMNS = BN, STAGE_BYTES = 2 * PLANE_BYTES;
  float acc[BN / 2] = {};

  // Value k of a line is word k / 4 % 4 of 16-byte unit k / 16 * 4 + k % 4.
  template <int K_GAP>
  __device__ static void put_b(uint32_t stage, const Four &four, unsigned line, unsigned k) {
    Vector<uint32_t, 4> high, low;
#pragma unroll
    for (int j = 0; j < 4; j++)
      split_into_tf32(__float_as_uint(four[j]), high[j], low[j]);
    const uint32_t row = stage + line * ROW_BYTES, unit = (k / FUSED_HALF * 4 + k % 4) ^ line % GROUP_ROWS;
    if constexpr (K_GAP == 4) {
      *in_shared<uint4>(row + unit * 16) = {high[0], high[1], high[2], high[3]};
      *in_shared<uint4>(row + unit * 16 + PLANE_BYTES) = {low[0], low[1], low[2], low[3]};
    } else {
#pragma unroll
      for (unsigned j = 0; j < 4; j++) {
        const uint32_t word = row + (unit ^ j) * 16 + k % FUSED_HALF;
        *in_shared<uint32_t>(word) = high[j];
        *in_shared<uint32_t>(word + PLANE_BYTES) = low[j];
      }
    }
  }

  __device__ static void publish_b() { ptx::fence_shared_for_async(); }

  __device__ void take_a(const RowsOfA &a) {
#pragma unroll
    for (int j = 0; j < FUSED_INSTRUCTIONS; j++) {
#pragma unroll
      for (int i = 0; i < 4; i++)
        split_into_tf32(__float_as_uint(a.fragment(j, i)), high[j][i], low[j][i]);
      ptx::pin_registers(high[j]);
      ptx::pin_registers(low[j]);
    }
  }

  template <class HandOver> __device__ void multiply(uint32_t stage, HandOver hand_over) {
    const uint64_t b = ptx::matrix_descriptor(stage, GROUP_BYTES);
    const auto high_of_b = [&](int j) { return ptx::advance_descriptor(b, j * INSTRUCTION_BYTES); };
    float step[BN / 2]; // the first wgmma ignores what they hold
    start_tf32_products<BN>(step, high, low, high_of_b, PLANE_BYTES);
    hand_over();
    ptx::wgmma_wait<0>();
    ptx::pin_registers(step);
#pragma unroll
    for (int i = 0; i < BN / 2; i++)
      acc[i] = fmaf(step[i], TF32_SCALE_BACK, acc[i]);
  }

private:
  uint32_t high[FUSED_INSTRUCTIONS][4], low[FUSED_INSTRUCTIONS][4];
};

// One f64 product, which is right for any input. Hopper's tensor cores do as many f64 multiply-adds as its
// other units do in f32, and need far fewer instructions and reads of shared memory for them.
template <int BN> class Widened {
  static constexpr int PITCH = (FUSED_DEPTH + 2) * sizeof(double); // spreads a warp's reads over all banks

public:
  static constexpr int COLUMNS = BN, STAGE_BYTES = BN * PITCH;
  double acc[BN / 2] = {};

  template <int K_GAP>
  __device__ static void put_b(uint32_t stage, const Four &four, unsigned line, unsigned k) {
    double *first = in_shared<double>(stage + line * PITCH) + k;
#pragma unroll
    for (int j = 0; j < 4; j++)
      first[j * K_GAP] = four[j];
  }

  __device__ static void publish_b() {}

  __device__ void take_a(const RowsOfA &a) {
#pragma unroll
    for (int j = 0; j < FUSED_INSTRUCTIONS; j++)
#pragma unroll
      for (int i = 0; i < 4; i++)
        values[j][i] = a.fragment(j, i);
  }

  template <class HandOver> __device__ void multiply(uint32_t stage, HandOver hand_over) {
    const char *own = in_shared<char>(stage + lane() / 4 * PITCH + lane() % 4 * 4 * sizeof(double));
#pragma unroll
    for (int j = 0; j < FUSED_INSTRUCTIONS; j++) {
      if (j == FUSED_INSTRUCTIONS / 2) // one warp alone cannot keep a tensor core busy with these
        hand_over();
#pragma unroll
      for (int n = 0; n < BN / 8; n++) {
        const double2 b = reinterpret_cast<const double2 *>(own + n * 8 * PITCH)[j / 2 * 8 + j % 2];
        ptx::mma_f64(reinterpret_cast<double (&)[4]>(acc[4 * n]), values[j], {b.x, b.y});
      }
    }
  }

private:
  double values[FUSED_INSTRUCTIONS][4];
};

} // namespace hopper
