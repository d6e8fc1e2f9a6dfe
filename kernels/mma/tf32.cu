// tf32 on the tensor cores.
#include "mma/kernel.cuh"
#include "mma/policies.cuh"

namespace {

using namespace mma;

// clang-format off
constexpr gemmlab_mma_kernel KERNELS[] = {
    //                 bm   bn   bk   wm  wn  slices stages blocks reads_ahead calls
    KERNEL<Tf32, Shape{128, 128, 32,  64, 32, 1,     3,     1,     true,       true}>,
    KERNEL<Tf32, Shape{64,  64,  32,  32, 32, 1,     4,     2,     true,       true}>,
    KERNEL<Tf32, Shape{32,  64,  64,  32, 32, 4,     4,     2,     false,      true}>,
    KERNEL<Tf32, Shape{16,  32,  128, 16, 16, 4,     3,     2,     false,      true}>,
};
// clang-format on

} // namespace

extern "C" const gemmlab_mma_family gemmlab_mma_tf32 = {.unit = GEMMLAB_UNIT_TENSOR_TF32,
                                                        .products = 1,
                                                        .word_clocks = "mma.tf32_word",
                                                        .count = std::size(KERNELS),
                                                        .kernels = KERNELS};
