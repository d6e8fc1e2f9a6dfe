#include "mma/sixteen_bits.cuh"

extern "C" const gemmlab_mma_family gemmlab_mma_bf16 =
    mma::sixteen_bit_family<mma::SixteenBits<__nv_bfloat16, ptx::mma_bf16>>();
