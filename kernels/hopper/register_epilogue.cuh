// A problem's alpha, bias and activation, applied to wgmma's accumulators where they lie. Any plain store can
// then follow.
#pragma once

#include "hopper/epilogue.cuh"
#include "ptx/tanh.cuh"

namespace hopper {

// Calls action(z) for the accumulators of the first `width` columns, and up to 63 more.
template <int COUNT, class Action>
__device__ __forceinline__ void for_columns(float (&acc)[COUNT], int width, Action action) {
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    if (i > 0 && i % 32 == 0 && 2 * i >= width)
      break;
    action(acc[i]);
  }
}

// For a C of 16 bits, and any activation but the sigmoid.
template <int COUNT>
__device__ void activate_columns(float (&acc)[COUNT], const Activation<float> &activation, int width) {
  if (activation.function == GEMMLAB_RELU) {
    for_columns(acc, width, [](float &z) { z = activate(GEMMLAB_RELU, z); });
  } else if (activation.function != GEMMLAB_LINEAR) {
    // The special-function unit is the limit. Its tanh is one instruction where exp and a division are two,
    // and is accurate enough for 16 bits.
    const float linear = activation.gate.linear, cubic = 4 * activation.gate.cubic;
    for_columns(acc, width, [&](float &z) {
      const float half = z / 2;
      z = fmaf(half, ptx::tanh(half * fmaf(cubic * half, half, linear)), half);
    });
  }
}

// One warp's, for a tile of BN columns.
template <class T, int BN> class RegisterEpilogue {
  static constexpr int COUNT = BN / 2, COLUMNS_A_WORD = 2 * WARP_SIZE;
  using Pair = Vector<T, 2>;
  static_assert(sizeof(Pair) == sizeof(uint32_t));

public:
  // Starts to read the bias, a pair of columns in each lane. The tile's main loop hides the wait.
  __device__ void fetch(const FusingEpilogue<T> &epilogue, int first_column, int64_t columns) {
    const int own = first_column + 2 * lane(), left = epilogue.aux ? static_cast<int>(columns) - own : 0;
#pragma unroll
    for (int i = 0; i < BN / WARP_SIZE; i++) {
      const int column = i / 2 * COLUMNS_A_WORD + i % 2;
      bias[i] = column < left ? reinterpret_cast<const uint16_t *>(epilogue.aux)[own + column] : 0;
    }
  }

  __device__ void apply(const FusingEpilogue<T> &epilogue, float (&acc)[COUNT], int width) const {
#pragma unroll
    for (int i = 0; i < COUNT; i += 4) {
      const int first = 2 * i / COLUMNS_A_WORD * 2;
      const uint32_t word =
          __shfl_sync(0xffffffff, bias[first] | bias[first + 1] << 16, acc_column(i) % COLUMNS_A_WORD / 2);
#pragma unroll
      for (int j = 0; j < 4; j++)
        acc[i + j] =
            fmaf(epilogue.alpha, acc[i + j], static_cast<float>(reinterpret_cast<const Pair &>(word)[j % 2]));
    }
    activate_columns(acc, epilogue.activation, width);
  }

private:
  uint32_t bias[BN / WARP_SIZE]; // a register each, since packing them would wait for them
};

} // namespace hopper
