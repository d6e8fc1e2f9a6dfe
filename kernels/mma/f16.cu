#include "mma/sixteen_bits.cuh"

extern "C" const gemmlab_mma_family gemmlab_mma_f16 =
    mma::sixteen_bit_family<mma::SixteenBits<__half, ptx::mma_f16>>();
