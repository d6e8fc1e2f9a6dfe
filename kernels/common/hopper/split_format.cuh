// An f32 value as two f16. The 64 values of a line in a block of K share a power-of-two scale, which brings
// the largest of them into [2^14, 2^15). Plane 0 holds the scaled values rounded to f16, and plane 1 what
// that rounding left over. Together they are within 2^-23 of the value, unless it is so far below the largest
// that the second f16 runs out of exponent: such a value is lossy, and off by at most 2^-25 times the scale.
#pragma once

#include "common/hopper/planes.cuh"

namespace hopper {

constexpr float SCALED_LIMIT = 0x1p15f, LOSSY_BELOW = 0x1p-2f, MOST_LOSS = 0x1p-25f;

// A scale and its block's count of lossy values, in the mantissa bits that a power of two leaves free. The
// scale is 0 for a block of zeros, and NaN for one that cannot be split: that spoils every sum it enters.
struct BlockScale {
  static constexpr uint32_t COUNT_BITS = 0xff;
  uint32_t bits;

  __device__ float scale() const { return __uint_as_float(bits & ~COUNT_BITS); }
  __device__ float lossy_count() const { return static_cast<float>(bits & COUNT_BITS); }
};

using Scales = PerLineOfBoth<sizeof(BlockScale)>;

struct SplitPacker {
  PerLine<PLANES_LINE_BYTES> planes;
  PerLine<sizeof(BlockScale)> scales;

  __host__ __device__ int lines() const { return planes.lines; }

  __device__ void write(const Slice<float> &values, int line, int block, int place) const {
    // A block's sum of products is a multiple of 2^-48 below 2^36. Between these exponents, multiplying it by
    // a scale is exact.
    constexpr int LEAST_EXPONENT = -101, MOST_EXPONENT = 91, BIAS = 127, MANTISSA = 23;
    constexpr uint32_t NOT_A_NUMBER = 0x7fc00000;
    const uint32_t largest = largest_magnitude(values);
    const int exponent = max(static_cast<int>(largest >> MANTISSA) - BIAS - 14, LEAST_EXPONENT);
    const float inverse = __uint_as_float((BIAS - exponent) << MANTISSA);
    const uint32_t scale = (BIAS + exponent) << MANTISSA;

    Vector<uint32_t, RUNS * RUN / 2> high, low;
    uint32_t lossy = 0;
#pragma unroll
    for (int i = 0; i < RUNS * RUN; i += 2) {
      const float first = values[i / RUN][i % RUN], second = values[i / RUN][i % RUN + 1];
      const __half2 rounded = __floats2half2_rn(first * inverse, second * inverse);
      high[i / 2] = bits_of(rounded);
      low[i / 2] = bits_of(__floats2half2_rn(fmaf(first, inverse, -__low2float(rounded)),
                                             fmaf(second, inverse, -__high2float(rounded))));
      lossy += is_lossy(first, scale) + is_lossy(second, scale);
    }
    const int64_t at = planes.index(block, line);
    *reinterpret_cast<decltype(high) *>(planes.data + unit_offset(at, 0, place)) = high;
    *reinterpret_cast<decltype(low) *>(planes.data + unit_offset(at, 1, place)) = low;
    lossy = warp_sum<PACK_LANES>(lossy);
    if (place == 0)
      reinterpret_cast<BlockScale *>(scales.data)[at] = {
          largest == 0 ? 0 : (exponent > MOST_EXPONENT ? NOT_A_NUMBER : scale | lossy)};
  }

private:
  // An array of __half2 would be stored a word at a time.
  __device__ static uint32_t bits_of(__half2 pair) { return reinterpret_cast<const uint32_t &>(pair); }

  // As bits, among which Inf and NaN are the largest.
  __device__ static uint32_t largest_magnitude(const Slice<float> &values) {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < RUNS * RUN; i++)
      largest = max(largest, __float_as_uint(values[i / RUN][i % RUN]) & 0x7fffffff);
    return warp_reduce<PACK_LANES>(largest, [](uint32_t left, uint32_t right) { return max(left, right); });
  }

  // Judged before scaling, which could flush the value to zero.
  __device__ static bool is_lossy(float value, uint32_t scale) {
    return value != 0 && fabsf(value) < LOSSY_BELOW * __uint_as_float(scale);
  }
};

} // namespace hopper
