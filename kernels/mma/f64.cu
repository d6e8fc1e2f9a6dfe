// f64 on the tensor cores, which round as a chain of multiply-adds does.
#include "mma/kernel.cuh"
#include "mma/policies.cuh"

namespace {

using namespace mma;

// Half the depth a step, for a warp whose accumulators leave no registers for more.
struct ShallowF64 : Unprepared {
  using Element = double;
  static constexpr int WORDS = 1;

  template <int M, int N, class A, class B>
  __device__ static void multiply(double (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) {
      ptx::mma_f64_shallow(acc[m][n], {a.word[2 * m][0], a.word[2 * m + 1][0]}, b.word[n][0]);
    });
  }
};

// clang-format off
constexpr gemmlab_mma_kernel KERNELS[] = {
    //                       bm   bn   bk   wm  wn  slices stages blocks reads_ahead calls  own_rings streams
    KERNEL<ShallowF64, Shape{128, 128, 16,  64, 32, 1,     4,     1,     true}>,
    KERNEL<F64,        Shape{128, 64,  32,  32, 32, 1,     3,     1,     true}>,
    KERNEL<F64,        Shape{64,  64,  16,  32, 32, 1,     4,     2,     true}>,
    KERNEL<F64,        Shape{64,  32,  64,  32, 32, 4,     3,     1,     true}>,
    KERNEL<F64,        Shape{32,  16,  64,  32, 16, 8,     3,     2,     true,       true,  true}>,
    KERNEL<F64,        Shape{16,  16,  128, 16, 16, 8,     3,     2,     false,      true,  true}>,
};
// Larger tiles would have more partial sums to move, and no second block to hide that behind.
constexpr gemmlab_mma_kernel STREAMING =
    KERNEL<F64,        Shape{64,  64,  16,  32, 32, 1,     4,     2,     true,       false, false,    true}>;
// clang-format on

} // namespace

extern "C" const gemmlab_mma_family gemmlab_mma_f64 = {.unit = GEMMLAB_UNIT_TENSOR_F64,
                                                       .products = 1,
                                                       .word_clocks = "mma.f64_word",
                                                       .count = std::size(KERNELS),
                                                       .kernels = KERNELS,
                                                       .streaming = &STREAMING};
