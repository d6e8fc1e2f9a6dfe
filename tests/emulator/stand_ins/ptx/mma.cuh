// The instructions are in tensor_core.cpp.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace ptx {

inline uint32_t round_for_tf32(uint32_t bits) {
  return std::isnan(std::bit_cast<float>(bits)) ? 0x7fffffff : bits + 0x1000;
}

void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
void mma_u8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]);
void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]);
void mma_f64_shallow(double (&d)[4], const double (&a)[2], double b);

} // namespace ptx
