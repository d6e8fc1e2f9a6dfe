#include "mma/sixteen_bits.cuh"

extern "C" const gemmlab_mma_family gemmlab_mma_f16 =
    mma::SIXTEEN_BIT_FAMILY<mma::SixteenBits<__half, ptx::mma_f16>>;
