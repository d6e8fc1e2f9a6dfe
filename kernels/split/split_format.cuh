// An f32 value as two f16. The 64 values of a line in a block of K share a power-of-two scale, which brings
// the largest of them under 2^15. Plane 0 holds the scaled values rounded to f16, and plane 1 what that
// rounding left over, times 2^11, so that it too has all of f16's range. Together they are within 2^-23 of
// the value, unless it is more than 2^27 below the largest: such a value is lossy.
#pragma once

#include "common/store_vector.cuh"
#include "hopper/planes.cuh"

namespace hopper {

constexpr float SCALED_LIMIT = 0x1p15f, LOW_SCALE = 0x1p11f;
constexpr int LOSSY_BELOW_EXPONENT = -13;
constexpr float LOSSY_BELOW = 1.0f / (1 << -LOSSY_BELOW_EXPONENT);
// What a lossy value can do to a sum, for each unit of its scale and of the value that it meets. Its low part
// is rounded at 2^-36, the dropped product of the low parts is as large, and the tensor core takes a
// subnormal f16 for 2^-14 when it aligns 16 other terms, which may cost each of them 2^-39.
constexpr float MOST_LOSS = 0x1p-34f;

// Which values of a line's block are not zero. Each lane of the pass has a byte of it.
using ValueMask = uint64_t;

__device__ inline int k_of_bit(unsigned bit) {
  return (bit / RUN % RUNS * PACK_LANES + bit / (RUNS * RUN)) * RUN + bit % RUN;
}

// A scale, with facts about its block in the mantissa bits that a power of two leaves free. The scale is NaN
// for a block that cannot be split: that spoils every sum it enters.
struct BlockScale {
  static constexpr uint32_t LOSSY_COUNT = 0x7f, SCALE = 0x7fc00000, OWN_SHIFT = 15;
  static constexpr uint32_t COMMON = 0x80; // all 64 lines of the square have this scale
  static constexpr uint32_t HAS_MASK = 0x10000;
  uint32_t bits;

  __device__ float scale() const { return __uint_as_float(bits & SCALE); }
  __device__ float lossy_count() const { return static_cast<float>(bits & LOSSY_COUNT); }
  // The scale that the line would have by itself, and 0 if it is all zeros.
  __device__ float own_scale() const { return __uint_as_float(bits << OWN_SHIFT & 0x7f800000); }
};

using Scales = PerLineOfBoth<sizeof(BlockScale)>;
using Masks = PerLineOfBoth<sizeof(ValueMask)>;

struct SplitPacker {
  PerLine<PLANES_LINE_BYTES> planes;
  PerLine<sizeof(BlockScale)> scales;
  PerLine<sizeof(ValueMask)> masks; // may have no data
  bool seeks_common_scale;

  __host__ __device__ int lines() const { return planes.lines; }

  __device__ void write(const Slices<float> &slices, int block) const {
    static_assert(SLICES == 2);
    const uint32_t has_mask = write_masks(slices, block) ? BlockScale::HAS_MASK : 0;
    const Extent extents[] = {extent_of(slices[0]), extent_of(slices[1])};
    int common_exponent = 0;
    const bool common = seeks_common_scale && find_common_scale(extents, common_exponent);
    const int64_t square = planes.index(block, slices[0].line & -PACK_SIDE);
#pragma unroll
    for (int i = 0; i < SLICES; i++)
      split(slices[i], extents[i], square, common ? common_exponent : extents[i].scale_exponent(),
            has_mask | (common ? BlockScale::COMMON : 0));
  }

private:
  static constexpr int BIAS = 127, MANTISSA = 23, VALUES = RUNS * RUN;
  // A block's sum of products is a multiple of 2^-59 below 2^36. Between these exponents, multiplying it by a
  // scale is exact.
  static constexpr int LEAST_EXPONENT = -90, MOST_EXPONENT = 91;
  // Between these, so is multiplying a common scale by any other.
  static constexpr int LEAST_COMMON = -149 - LEAST_EXPONENT, MOST_COMMON = 127 - MOST_EXPONENT;
  // How many binades a line may give up for a common scale where that makes values lossy.
  static constexpr int MOST_GIVEN_UP = 4;

  // The bits without the sign, among which Inf and NaN are the largest.
  __device__ static uint32_t magnitude(float value) { return __float_as_uint(value) << 1; }
  __device__ static int exponent_of(uint32_t magnitude) {
    return static_cast<int>(magnitude >> (MANTISSA + 1)) - BIAS;
  }
  __device__ static float power_of_two(int exponent) { return __int_as_float((BIAS + exponent) << MANTISSA); }

  // Magnitudes: the largest of the line's block, and one less than the least of this lane's. One less than
  // zero wraps around, so zeros never count as small.
  struct Extent {
    uint32_t largest, under_least;

    __device__ int scale_exponent() const { return max(exponent_of(largest) - 14, LEAST_EXPONENT); }
    __device__ int lossless_exponent() const { return exponent_of(under_least) - LOSSY_BELOW_EXPONENT; }
  };

  __device__ static Extent extent_of(const Slice<float> &slice) {
    Extent extent = {0, UINT32_MAX};
#pragma unroll
    for (int i = 0; i < VALUES; i++)
      extent = {max(extent.largest, magnitude(slice[i])), min(extent.under_least, magnitude(slice[i]) - 1)};
    extent.largest =
        warp_reduce<PACK_LANES>(extent.largest, [](uint32_t x, uint32_t y) { return max(x, y); });
    return extent;
  }

  // Most often all lines can take the scale of the largest, which the product undoes with less work.
  __device__ static bool find_common_scale(const Extent (&extents)[SLICES], int &exponent) {
    constexpr int WARPS = PACK_THREADS / WARP_SIZE;
    constexpr unsigned ALL = 0xffffffff;
    __shared__ int2 per_warp[WARPS];
    int needed = LEAST_COMMON, allowed = MOST_COMMON;
#pragma unroll
    for (const Extent &extent : extents) {
      needed = max(needed, extent.scale_exponent());
      allowed = min(allowed, max(extent.scale_exponent() + MOST_GIVEN_UP, extent.lossless_exponent()));
    }
    const int2 of_warp = {__reduce_max_sync(ALL, needed), __reduce_min_sync(ALL, allowed)};
    if (lane() == 0)
      per_warp[threadIdx.x / WARP_SIZE] = of_warp;
    __syncthreads();
    const int2 other = per_warp[threadIdx.x % WARPS];
    exponent = __reduce_max_sync(ALL, other.x);
    return exponent <= __reduce_min_sync(ALL, other.y);
  }

  __device__ static uint32_t lossy_count(const Slice<float> &slice, Extent extent, int exponent) {
    if (__all_sync(0xffffffff, exponent <= extent.lossless_exponent()))
      return 0;
    const uint32_t lossy_below = magnitude(power_of_two(exponent + LOSSY_BELOW_EXPONENT));
    uint32_t count = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
      count += magnitude(slice[i]) - 1 < lossy_below - 1;
    return warp_sum<PACK_LANES>(count);
  }

  // A warp that sees no zero is spared the work, and returns false.
  __device__ bool write_masks(const Slices<float> &slices, int block) const {
    float least = INFINITY;
#pragma unroll
    for (int i = 0; i < SLICES * VALUES; i++)
      least = fminf(least, fabsf(slices[i / VALUES][i % VALUES]));
    if (!__any_sync(0xffffffff, least == 0) || !masks.data)
      return false;
    char *own = masks.data + masks.index(block, slices[0].line) * sizeof(ValueMask) + Slice<float>::place();
#pragma unroll
    for (int slice = 0; slice < SLICES; slice++) {
      unsigned bits = 0;
#pragma unroll
      for (int i = 0; i < VALUES; i++)
        bits |= unsigned{slices[slice][i] != 0} << i;
      own[slice * PACK_THREADS] = static_cast<char>(bits);
    }
    return true;
  }

  // An array of __half2 would be stored a word at a time.
  __device__ static uint32_t bits_of(const __half2 &pair) { return reinterpret_cast<const uint32_t &>(pair); }

  // `square` is the index of the first line of the block's square.
  __device__ void split(const Slice<float> &slice, Extent extent, int64_t square, int exponent,
                        uint32_t flags) const {
    const float inverse = power_of_two(-exponent);
    const unsigned line = slice.line & (PACK_SIDE - 1);
    Vector<uint32_t, VALUES / 2> high, low;
#pragma unroll
    for (int i = 0; i < VALUES; i += 2) {
      const float first = slice[i] * inverse, second = slice[i + 1] * inverse;
      const __half2 rounded = __floats2half2_rn(first, second);
      high[i / 2] = bits_of(rounded);
      low[i / 2] = bits_of(__floats2half2_rn((first - __low2float(rounded)) * LOW_SCALE,
                                             (second - __high2float(rounded)) * LOW_SCALE));
    }
    char *unit =
        planes.data + square * PLANES_LINE_BYTES + static_cast<unsigned>(unit_offset(line, 0, slice.place()));
    store_vector(reinterpret_cast<uint32_t *>(unit), high);
    store_vector(reinterpret_cast<uint32_t *>(unit + GROUP_BYTES), low);
    const uint32_t scale =
        exponent > MOST_EXPONENT ? BlockScale::SCALE : __float_as_uint(power_of_two(exponent));
    const uint32_t own_scale = extent.largest ? __float_as_uint(power_of_two(extent.scale_exponent())) : 0;
    const uint32_t facts = own_scale >> BlockScale::OWN_SHIFT | flags | lossy_count(slice, extent, exponent);
    if (slice.place() == 0)
      reinterpret_cast<BlockScale *>(scales.data)[square + line] = {scale | facts};
  }
};

} // namespace hopper
