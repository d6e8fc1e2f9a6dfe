// tf32 on the tensor cores. The instruction would cut its inputs short, so they are rounded first.
#include "mma/kernel.cuh"

namespace {

using namespace mma;

struct Tf32 {
  using Element = float;
  static constexpr int WORDS = 2;

  // Adds half of the last place that is kept. A NaN must not carry into its sign.
  template <int GROUPS> __device__ static auto prepare(Fragment<uint32_t, GROUPS, WORDS> values) {
    constexpr uint32_t HALF_PLACE = 1U << 12;
    unrolled<GROUPS, WORDS>([&](int i, int j) {
      if (isfinite(__uint_as_float(values.word[i][j])))
        values.word[i][j] += HALF_PLACE;
    });
    return values;
  }

  template <int M, int N, class A, class B>
  __device__ static void multiply(float (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) { multiply_block<ptx::mma_tf32>(acc[m][n], a, m, b, n, 0); });
  }
};

// clang-format off
constexpr gemmlab_mma_kernel KERNELS[] = {
    //                 bm   bn   bk   wm  wn  slices stages blocks reads_ahead
    KERNEL<Tf32, Shape{128, 128, 32,  64, 32, 1,     3,     1,     true}>,
    KERNEL<Tf32, Shape{64,  64,  32,  32, 32, 1,     4,     2,     true}>,
    KERNEL<Tf32, Shape{32,  64,  64,  32, 32, 4,     4,     2,     false}>,
    KERNEL<Tf32, Shape{16,  32,  128, 16, 16, 4,     3,     2,     false}>,
};
// clang-format on

} // namespace

extern "C" const gemmlab_mma_family gemmlab_mma_tf32 = {.unit = GEMMLAB_UNIT_TENSOR_TF32,
                                                        .products = 1,
                                                        .word_clocks = 2.8,
                                                        .count = std::size(KERNELS),
                                                        .kernels = KERNELS};
