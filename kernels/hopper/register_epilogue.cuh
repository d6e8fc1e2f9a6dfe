// A problem's alpha, bias and activation, applied to wgmma's accumulators where they lie. Any plain store can
// then follow.
#pragma once

#include "hopper/epilogue.cuh"
#include "ptx/tanh.cuh"

namespace hopper {

// One warp's, for a tile of BN columns.
template <class T, int BN> class RegisterEpilogue {
  static constexpr int COUNT = BN / 2, COLUMNS_A_WORD = 2 * WARP_SIZE;
  using Pair = Vector<T, 2>;
  static_assert(sizeof(Pair) == sizeof(uint32_t));

public:
  // Starts to read the bias, a pair of columns in each lane.
  __device__ RegisterEpilogue(const FusingEpilogue<T> &epilogue, int first_column, int64_t columns)
      : epilogue(epilogue) {
    const int own = first_column + 2 * lane(), left = epilogue.aux ? static_cast<int>(columns) - own : 0;
#pragma unroll
    for (int i = 0; i < BN / WARP_SIZE; i++) {
      const int column = i / 2 * COLUMNS_A_WORD + i % 2;
      bias[i / 2][i % 2] = column < left ? epilogue.aux[own + column] : T{};
    }
  }

  __device__ void apply(float (&acc)[COUNT]) const {
#pragma unroll
    for (int i = 0; i < COUNT; i += 4) {
      const uint32_t word =
          __shfl_sync(0xffffffff, reinterpret_cast<const uint32_t &>(bias[2 * i / COLUMNS_A_WORD]),
                      acc_column(i) % COLUMNS_A_WORD / 2);
#pragma unroll
      for (int j = 0; j < 4; j++)
        acc[i + j] =
            fmaf(epilogue.alpha, acc[i + j], static_cast<float>(reinterpret_cast<const Pair &>(word)[j % 2]));
    }
    if (epilogue.activation.function == GEMMLAB_RELU) {
#pragma unroll
      for (float &z : acc)
        z = activate(GEMMLAB_RELU, z);
    } else if (epilogue.activation.function != GEMMLAB_LINEAR) {
      // The special-function unit is the limit. Its tanh is one instruction where exp and a division are two,
      // and is accurate enough for 16 bits.
      const float linear = epilogue.activation.gate.linear, cubic = 4 * epilogue.activation.gate.cubic;
#pragma unroll
      for (float &z : acc) {
        const float half = z / 2;
        z = fmaf(half, ptx::tanh(half * fmaf(cubic * half, half, linear)), half);
      }
    }
  }

private:
  const FusingEpilogue<T> &epilogue;
  Pair bias[BN / COLUMNS_A_WORD];
};

} // namespace hopper
