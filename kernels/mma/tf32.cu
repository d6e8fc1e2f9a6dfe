// tf32 on the tensor cores. The instruction would cut its inputs short, so they are rounded first.
#include "mma/kernel.cuh"

namespace {

using namespace mma;

struct Tf32 {
  using Element = float;
  static constexpr int WORDS = 2;

  template <int GROUPS> __device__ static auto prepare(Fragment<uint32_t, GROUPS, WORDS> values) {
    unrolled<GROUPS, WORDS>(
        [&](int i, int j) { values.word[i][j] = ptx::round_for_tf32(values.word[i][j]); });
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
                                                        .word_clocks = "mma.tf32_word",
                                                        .count = std::size(KERNELS),
                                                        .kernels = KERNELS};
