// The instructions are in tensor_core.cpp.
#pragma once

#include "ptx/mma.cuh"

namespace ptx {

void mma_s8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);

inline void mma_f16_from_turing(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma_f16(d, a, b);
}

} // namespace ptx
