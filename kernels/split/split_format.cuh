// An f32 value as two f16. The 64 values of a line in a block of K share a power-of-two scale, which brings
// the largest of them under 2^15. Plane 0 holds the scaled values rounded to f16, and plane 1 what
// that rounding left over. Together they are within 2^-23 of the value, unless it is so far below the largest
// that the second f16 runs out of exponent: such a value is lossy, and off by at most 2^-25 times the scale.
#pragma once

#include "common/store_vector.cuh"
#include "hopper/planes.cuh"

namespace hopper {

constexpr float SCALED_LIMIT = 0x1p15f, LOSSY_BELOW = 0x1p-2f, MOST_LOSS = 0x1p-25f;

// A scale, with facts about its block in the mantissa bits that a power of two leaves free. The scale is NaN
// for a block that cannot be split: that spoils every sum it enters.
struct BlockScale {
  static constexpr uint32_t LOSSY_COUNT = 0xff, ALL_ZERO = 0x100;
  static constexpr uint32_t COMMON = 0x200; // all 64 lines of the square have this scale
  uint32_t bits;

  __device__ float scale() const { return __uint_as_float(bits & ~(LOSSY_COUNT | ALL_ZERO | COMMON)); }
  __device__ float lossy_count() const { return static_cast<float>(bits & LOSSY_COUNT); }
};

using Scales = PerLineOfBoth<sizeof(BlockScale)>;

struct SplitPacker {
  PerLine<PLANES_LINE_BYTES> planes;
  PerLine<sizeof(BlockScale)> scales;
  bool seeks_common_scale;

  __host__ __device__ int lines() const { return planes.lines; }

  __device__ void write(const Slices<float> &slices, int block) const {
    uint32_t largest[SLICES];
#pragma unroll
    for (int i = 0; i < SLICES; i++)
      largest[i] = largest_magnitude(slices[i]);
    int common_exponent = 0;
    const bool common = seeks_common_scale && find_common_scale(largest, common_exponent);
#pragma unroll
    for (int i = 0; i < SLICES; i++)
      split(slices[i], block, common ? common_exponent : scale_exponent(largest[i]),
            (common ? BlockScale::COMMON : 0) | (largest[i] == 0 ? BlockScale::ALL_ZERO : 0));
  }

private:
  static constexpr int BIAS = 127, MANTISSA = 23, VALUES = RUNS * RUN;
  // A block's sum of products is a multiple of 2^-48 below 2^36. Between these exponents, multiplying it by a
  // scale is exact.
  static constexpr int LEAST_EXPONENT = -101, MOST_EXPONENT = 91;
  // Between these, so is multiplying a common scale by any other.
  static constexpr int LEAST_COMMON = -149 - LEAST_EXPONENT, MOST_COMMON = 127 - MOST_EXPONENT;
  // How many binades of f16's range a line may give up for a common scale.
  static constexpr int MOST_GIVEN_UP = 4;

  __device__ static uint32_t larger(uint32_t left, uint32_t right) { return max(left, right); }

  // As bits, among which Inf and NaN are the largest.
  __device__ static uint32_t largest_magnitude(const Slice<float> &slice) {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
      largest = max(largest, __float_as_uint(slice[i]) & 0x7fffffff);
    return warp_reduce<PACK_LANES>(largest, larger);
  }

  __device__ static int scale_exponent(uint32_t largest) {
    return max(static_cast<int>(largest >> MANTISSA) - BIAS - 14, LEAST_EXPONENT);
  }

  // Lines of like size can all take the scale of the largest, which the product undoes with half the work.
  __device__ static bool find_common_scale(const uint32_t (&largest)[SLICES], int &exponent) {
    static_assert(SLICES == 2);
    __shared__ uint32_t per_warp[PACK_THREADS / WARP_SIZE];
    const uint32_t of_square = block_reduce<PACK_THREADS>(max(largest[0], largest[1]), per_warp, larger);
    exponent = of_square == 0 ? 0 : scale_exponent(of_square);
    const auto agrees = [&](uint32_t of_line) {
      return of_line == 0 || scale_exponent(of_line) + MOST_GIVEN_UP >= exponent;
    };
    return __syncthreads_and(agrees(largest[0]) && agrees(largest[1])) && exponent >= LEAST_COMMON &&
           exponent <= MOST_COMMON;
  }

  // A small value is spared if its high part is a normal f16 and it has no bits below f16's last, 2^-24,
  // which is where adding 0.5 rounds. Values that come from cancellation are mostly of that kind.
  __device__ static bool is_lossy(float value, float scaled) {
    constexpr float LEAST_NORMAL = 0x1p-14f;
    const float size = fabsf(scaled); // may have underflowed to zero
    return value != 0 && size < LOSSY_BELOW && (size < LEAST_NORMAL || size + 0.5f - 0.5f != size);
  }

  // An array of __half2 would be stored a word at a time.
  __device__ static uint32_t bits_of(const __half2 &pair) { return reinterpret_cast<const uint32_t &>(pair); }

  __device__ void split(const Slice<float> &slice, int block, int exponent, uint32_t flags) const {
    constexpr uint32_t NOT_A_NUMBER = 0x7fc00000;
    const uint32_t scale = (BIAS + exponent) << MANTISSA;
    const float inverse = __uint_as_float((BIAS - exponent) << MANTISSA);
    Vector<uint32_t, VALUES / 2> high, low;
    uint32_t lossy = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i += 2) {
      const float first = slice[i] * inverse, second = slice[i + 1] * inverse;
      const __half2 rounded = __floats2half2_rn(first, second);
      high[i / 2] = bits_of(rounded);
      low[i / 2] = bits_of(__floats2half2_rn(first - __low2float(rounded), second - __high2float(rounded)));
      lossy += is_lossy(slice[i], first) + is_lossy(slice[i + 1], second);
    }
    const int64_t at = planes.index(block, slice.line);
    store_vector(reinterpret_cast<uint32_t *>(planes.data + unit_offset(at, 0, slice.place())), high);
    store_vector(reinterpret_cast<uint32_t *>(planes.data + unit_offset(at, 1, slice.place())), low);
    lossy = warp_sum<PACK_LANES>(lossy);
    if (slice.place() == 0)
      reinterpret_cast<BlockScale *>(scales.data)[at] = {exponent > MOST_EXPONENT ? NOT_A_NUMBER
                                                                                  : scale | flags | lossy};
  }
};

} // namespace hopper
