// f16 and bf16 on the tensor cores. They have the same tiles.
#pragma once

#include "mma/kernel.cuh"
#include "mma/policies.cuh"

namespace mma {

// clang-format off
template <class Policy> constexpr gemmlab_mma_kernel SIXTEEN_BIT_KERNELS[] = {
    //                   bm   bn   bk   wm  wn  slices stages blocks reads_ahead calls
    KERNEL<Policy, Shape{128, 128, 64,  64, 32, 1,     3,     1,     true,       true}>,
    KERNEL<Policy, Shape{64,  64,  64,  32, 32, 1,     4,     2,     true,       true}>,
    KERNEL<Policy, Shape{32,  64,  128, 32, 32, 4,     5,     1,     false,      true}>,
    KERNEL<Policy, Shape{32,  32,  128, 16, 16, 2,     3,     2,     false,      true}>,
    KERNEL<Policy, Shape{16,  32,  128, 16, 16, 4,     3,     2,     false,      true}>,
};
// clang-format on

// A function, since nvcc 12.4 crashes on designated initialisers in a variable template.
template <class Policy> constexpr gemmlab_mma_family sixteen_bit_family() {
  return {.unit = GEMMLAB_UNIT_TENSOR_F16,
          .products = 1,
          .word_clocks = "mma.half_word",
          .count = std::size(SIXTEEN_BIT_KERNELS<Policy>),
          .kernels = SIXTEEN_BIT_KERNELS<Policy>};
}

} // namespace mma
