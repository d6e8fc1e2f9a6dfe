// An f32 value as a high and a low tf32.
#pragma once

#include <cstdint>

// Values are scaled up as they are split. That lifts even the last bit of a subnormal into tf32's normal
// range, and what the tensor core loses to underflow lies far below the least f32 once scaled back. So the
// only way to fail is overflow.
constexpr float TF32_SCALE = 0x1p23f, TF32_SCALE_BACK = 1 / (TF32_SCALE * TF32_SCALE);

// Below this, the tensor core's short sums of scaled values cannot overflow. Inf and NaN are not below it.
constexpr float TF32_SAFE_LIMIT = 0x1p36f;

// From here on, two values that meet are sure to. Such a tile is not worth a try.
constexpr float TF32_HOPELESS = 0x1p41f;

// Veltkamp's split: the sum 2^13 x + x has no room for the last 13 bits of x, so it rounds them off.
__device__ inline void split_into_tf32(uint32_t bits, uint32_t &high, uint32_t &low) {
  constexpr float SHIFT = 0x1p13f;
  const float x = __uint_as_float(bits);
  const float rounded = fmaf(x, -SHIFT * TF32_SCALE, x * ((SHIFT + 1) * TF32_SCALE));
  high = __float_as_uint(rounded);
  low = __float_as_uint(fmaf(x, TF32_SCALE, -rounded));
}
