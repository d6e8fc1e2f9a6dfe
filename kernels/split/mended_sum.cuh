// One element of C again, by multiply-adds. A line that runs across an operand's stored rows costs a sector
// for each value, so the values come from the planes, where they lie together. Only one that may be lossy is
// read from the operand, and only if it meets something.
#pragma once

#include "split/split_format.cuh"

namespace hopper {

struct SplitLine {
  const Operand<float> &operand;
  PerLine<PLANES_LINE_BYTES> planes;
  PerLine<sizeof(BlockScale)> scales;
  int line;
};

// A lane's values of a block of K, which are those that it had in the pass.
class SplitSlice {
public:
  static constexpr int VALUES = RUNS * RUN;

  // Zeros, from `end_block` on.
  __device__ void read(const SplitLine &from, int block, int end_block) {
    const int64_t at = from.planes.index(block, from.line);
    const auto unit = [&](int plane) {
      return *reinterpret_cast<const uint4 *>(from.planes.data +
                                              unit_offset(at, plane, Slice<float>::place()));
    };
    if (block < end_block) {
      high = unit(0);
      low = unit(1);
      scale = reinterpret_cast<const BlockScale *>(from.scales.data)[at];
    }
  }

  // Bit i says that value i may be wrong: it is lossy, or could not be split at all.
  __device__ unsigned doubtful() const {
    const unsigned small = where([](float high) { return fabsf(high) < LOSSY_BELOW; });
    return isnan(scale.scale()) ? ALL_VALUES : scale.lossy_count() > 0 ? small : 0;
  }

  // Bit i says that value i is surely zero.
  __device__ unsigned zeros() const {
    return where([](float high) { return high == 0; }) & ~doubtful();
  }

  // The values, as exact as their products with `other` need. Returns how many scattered reads that took.
  __device__ int factors(float (&values)[VALUES], const SplitLine &from, int block,
                         const SplitSlice &other) const {
    const unsigned wanted =
        isnan(scale.scale()) ? ALL_VALUES : doubtful() & ~other.zeros(); // Inf times 0 counts
    const int first_k = block * PACK_DEPTH + Slice<float>::k_of(0),
              left = static_cast<int>(from.operand.depth) - first_k;
    const float *first = from.operand.address(from.line, first_k);
#pragma unroll
    for (int i = 0; i < VALUES; i++) {
      const int k = i / RUN * RUN * PACK_LANES + i % RUN;
      const bool reads = wanted >> i & 1;
      values[i] = reads ? 0 : fmaf(part(low, i), 1 / LOW_SCALE, part(high, i)) * scale.scale();
      if (reads && k < left)
        values[i] = first[k * from.operand.k_stride()];
    }
    return from.operand.k_major ? 0 : __popc(wanted);
  }

private:
  static constexpr unsigned ALL_VALUES = (1 << VALUES) - 1;

  template <class Test> __device__ unsigned where(Test test) const {
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
      bits |= unsigned{test(part(high, i))} << i;
    return bits;
  }

  __device__ static float part(const uint4 &unit, int i) {
    return reinterpret_cast<const __half *>(&unit)[i];
  }

  uint4 high = {}, low = {};
  BlockScale scale = {};
};

// The whole warp calls it. Takes the scattered reads off `budget`.
__device__ inline float mended_sum(const SplitLine &a, const SplitLine &b, int first_block, int end_block,
                                   int &budget) {
  constexpr int SIDE_BY_SIDE = WARP_SIZE / PACK_LANES, IN_FLIGHT = 2;
  float sum = 0;
  int reads = 0;
#pragma unroll 1
  for (int first = first_block + lane() / PACK_LANES; first < end_block; first += IN_FLIGHT * SIDE_BY_SIDE) {
    SplitSlice of_a[IN_FLIGHT], of_b[IN_FLIGHT];
#pragma unroll
    for (int j = 0; j < IN_FLIGHT; j++) {
      of_a[j].read(a, first + j * SIDE_BY_SIDE, end_block);
      of_b[j].read(b, first + j * SIDE_BY_SIDE, end_block);
    }
    float from_a[IN_FLIGHT][SplitSlice::VALUES], from_b[IN_FLIGHT][SplitSlice::VALUES], part = 0;
#pragma unroll
    for (int j = 0; j < IN_FLIGHT; j++) {
      reads += of_a[j].factors(from_a[j], a, first + j * SIDE_BY_SIDE, of_b[j]);
      reads += of_b[j].factors(from_b[j], b, first + j * SIDE_BY_SIDE, of_a[j]);
    }
#pragma unroll
    for (int j = 0; j < IN_FLIGHT; j++)
#pragma unroll
      for (int i = 0; i < SplitSlice::VALUES; i++)
        part += from_a[j][i] * from_b[j][i];
    sum += part;
  }
  budget -= __reduce_add_sync(0xffffffff, reads);
  return warp_sum(sum);
}

} // namespace hopper
