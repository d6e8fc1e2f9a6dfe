// i32 on the int8 tensor cores. A value is four unsigned bytes, its limbs. Limb i of A times limb j of B
// weighs 2^(8(i + j)), so only the ten products with i + j < 4 matter modulo 2^32, and sums may wrap at any
// point.
#include "mma/kernel.cuh"

namespace {

using namespace mma;

struct Limbs {
  using Element = uint32_t;
  static constexpr int WORDS = 8, LIMBS = 4;

  template <int GROUPS> struct ByLimb {
    Fragment<uint32_t, GROUPS, WORDS / LIMBS> limb[LIMBS];
  };

  // Transposes the bytes of each four values. That shuffles K, but in the same way for A and B.
  template <int GROUPS>
  __device__ static ByLimb<GROUPS> prepare(const Fragment<uint32_t, GROUPS, WORDS> &values) {
    ByLimb<GROUPS> limbs;
    unrolled<GROUPS, WORDS / LIMBS>([&](int i, int j) {
      const uint32_t *four = &values.word[i][LIMBS * j];
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const uint32_t interleave = half == 0 ? 0x5140 : 0x7362;
        const uint32_t first = __byte_perm(four[0], four[1], interleave);
        const uint32_t second = __byte_perm(four[2], four[3], interleave);
        limbs.limb[2 * half].word[i][j] = __byte_perm(first, second, 0x5410);
        limbs.limb[2 * half + 1].word[i][j] = __byte_perm(first, second, 0x7632);
      }
    });
    return limbs;
  }

  // Horner's rule, from the heaviest products down.
  template <int M, int N, class A, class B>
  __device__ static void multiply(uint32_t (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) {
      uint32_t part[4] = {};
#pragma unroll
      for (int weight = LIMBS - 1; weight > 0; weight--) {
#pragma unroll
        for (int i = 0; i <= weight; i++)
          multiply_block<ptx::mma_u8>(part, a.limb[i], m, b.limb[weight - i], n, 0);
#pragma unroll
        for (uint32_t &sum : part)
          sum <<= 8;
      }
#pragma unroll
      for (int i = 0; i < 4; i++)
        acc[m][n][i] += part[i];
      multiply_block<ptx::mma_u8>(acc[m][n], a.limb[0], m, b.limb[0], n, 0);
    });
  }
};

// clang-format off
constexpr gemmlab_mma_kernel KERNELS[] = {
    //                  bm   bn   bk   wm  wn  slices stages blocks reads_ahead
    KERNEL<Limbs, Shape{128, 64,  32,  32, 32, 1,     3,     1,     false}>,
    KERNEL<Limbs, Shape{32,  64,  64,  32, 16, 2,     3,     2,     false}>,
    KERNEL<Limbs, Shape{16,  32,  128, 16, 16, 4,     3,     2,     false}>,
};
// clang-format on

} // namespace

extern "C" const gemmlab_mma_family gemmlab_mma_i32 = {.unit = GEMMLAB_UNIT_TENSOR_I8,
                                                       .products = 10,
                                                       .word_clocks = "mma.i32_word",
                                                       .count = std::size(KERNELS),
                                                       .kernels = KERNELS};
