// Single elements of C again, by multiply-adds on A and B. Nearly all sums that need it are of two kinds. In
// a sparse line few values meet, or none: there may be thousands of those, and a thread finds the terms of
// one in the pass's masks. A dense sum has cancelled by chance: that is rare, and takes a warp.
#pragma once

#include "split/split_format.cuh"

namespace hopper {

// Of one tile and its range of K. Rows and columns count from the tile's corner.
struct MendedSums {
  const Operand<float> &a, &b;
  const Scales &scales;
  const Masks &masks;
  Corner corner;
  int first_block, end_block;

  __device__ bool is_outside(int row, int column) const {
    return corner.row + row >= a.lines || corner.column + column >= b.lines;
  }

  // The pass writes no mask where it sees no zero. Tiles that share the line write the same here.
  __device__ void complete_masks(bool of_a, int line) const {
    constexpr int IN_FLIGHT = 16;
    const auto own_scales = of_a ? scales.a : scales.b;
    auto *own_masks = reinterpret_cast<ValueMask *>(of_a ? masks.a.data : masks.b.data);
    line += of_a ? corner.row : corner.column;
#pragma unroll 1
    for (int first = first_block; first < end_block && masks.a.data; first += IN_FLIGHT) {
      const auto at = [&](int i) { return own_scales.index(min(first + i, end_block - 1), line); };
      uint32_t facts[IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        facts[i] = reinterpret_cast<const BlockScale *>(own_scales.data)[at(i)].bits;
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        if (!(facts[i] & BlockScale::HAS_MASK))
          own_masks[at(i)] = ~ValueMask{0};
    }
  }

  // By one thread. Each term is a wait for memory, so it returns false if there are more than a few. An Inf
  // that meets a zero is not among them.
  __device__ bool sparse_sum(int row, int column, float &sum) const {
    constexpr int IN_FLIGHT = 16, MOST_TERMS = 12;
    int budget = MOST_TERMS;
    if (!masks.a.data)
      return false;
    const int i = corner.row + row, j = corner.column + column;
#pragma unroll 1
    for (int first = first_block; first < end_block; first += IN_FLIGHT) {
      const ValueMask *of_a = mask_at(masks.a, first, i), *of_b = mask_at(masks.b, first, j);
      const auto terms_in = [&](unsigned block) {
        return of_a[size_t{block} * unsigned(masks.a.lines)] & of_b[size_t{block} * unsigned(masks.b.lines)];
      };
      // All reads are made, with no condition: else each would wait for the one before.
      const unsigned last = min(end_block - first, IN_FLIGHT) - 1;
      unsigned blocks = 0;
#pragma unroll
      for (unsigned block = 0; block < IN_FLIGHT; block++)
        blocks |= unsigned{terms_in(min(block, last)) != 0} << block;
      for (blocks &= (2U << last) - 1; blocks; blocks &= blocks - 1) {
        const int block = __ffs(static_cast<int>(blocks)) - 1;
        ValueMask terms = terms_in(block);
        if (__popcll(terms) + __popc(blocks) - 1 > budget)
          return false;
        for (; terms; terms &= terms - 1, budget--) {
          const int k = (first + block) * PACK_DEPTH + k_of_bit(__ffsll(static_cast<int64_t>(terms)) - 1);
          sum = fmaf(a.at(i, k), b.at(j, k), sum);
        }
      }
    }
    return true;
  }

  // By a whole warp.
  __device__ float dense_sum(int row, int column) const {
    constexpr int IN_FLIGHT = 16;
    const int end_k = min(end_block * PACK_DEPTH, static_cast<int>(a.depth));
    const int64_t step_a = WARP_SIZE * a.k_stride(), step_b = WARP_SIZE * b.k_stride();
    const int first_k = first_block * PACK_DEPTH;
    const float *from_a = a.address(corner.row + row, first_k + lane()),
                *from_b = b.address(corner.column + column, first_k + lane());
    float sum = 0;
#pragma unroll 1
    for (int left = end_k - first_k; left > 0; left -= IN_FLIGHT * WARP_SIZE) {
      float of_a[IN_FLIGHT], of_b[IN_FLIGHT], part = 0;
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++, from_a += step_a, from_b += step_b) {
        of_a[n] = n * WARP_SIZE + lane() < left ? *from_a : 0;
        of_b[n] = n * WARP_SIZE + lane() < left ? *from_b : 0;
      }
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++)
        part = fmaf(of_a[n], of_b[n], part);
      sum += part;
    }
    return warp_sum(sum);
  }

private:
  __device__ static const ValueMask *mask_at(const PerLine<sizeof(ValueMask)> &masks, int block, int line) {
    return reinterpret_cast<const ValueMask *>(masks.data) + masks.index(block, line);
  }
};

} // namespace hopper
