// Decides which of split_f16's sums can be trusted, and mends a few that cannot.
//
// Lossy values move C[i][j] by at most loss(i) * largest(j) + largest(i) * loss(j), where loss adds up what a
// line may have lost and largest bounds its values. |C[i][j]| is at most (|A| |B|)[i][j], so a finite sum
// that dwarfs this bound is as good as an f32 one. Any other sum is in doubt.
#pragma once

#include "common/hopper/split_format.cuh"
#include "common/hopper/store.cuh"

#include <cfloat>

namespace hopper {

// Two units of f32's epsilon go to lossy values.
constexpr float TOLERATED_LOSS = 0x1p-22f;
// A warp mends this many sums one by one. Past that, the whole tile by multiply-adds is faster.
constexpr int MOST_MENDED = 8;

// One line's scales so far, with the constants of the bound folded into `loss`.
struct alignas(8) LineRange {
  float loss, top_scale;

  __device__ void add(BlockScale block) {
    loss += block.lossy_count() * (MOST_LOSS * SCALED_LIMIT / TOLERATED_LOSS) * block.scale();
    top_scale = fmaxf(top_scale, block.bits & BlockScale::ALL_ZERO ? 0 : block.scale());
  }
};

// Bit i says that sum i of this lane is in doubt. `rows` starts at the warp's first row.
template <int SUMS>
__device__ uint64_t doubtful_sums(const float (&sums)[SUMS], const LineRange *rows,
                                  const LineRange *columns) {
  static_assert(SUMS <= 64);
  uint64_t doubtful = 0;
#pragma unroll
  for (int i = 0; i < SUMS; i++) {
    const LineRange row = rows[sum_row(i)], column = columns[sum_column(i)];
    const float least = row.loss * column.top_scale + row.top_scale * column.loss, size = fabsf(sums[i]);
    if (!(size >= least && size <= FLT_MAX))
      doubtful |= uint64_t{1} << i;
  }
  return doubtful;
}

// The whole warp sums C[row][column] over a range of K.
__device__ inline float warp_dot(const Operand<float> &a, const Operand<float> &b, int row, int column,
                                 int first_k, int end_k) {
  constexpr int IN_FLIGHT = 16;
  float sum = 0;
  if (row >= a.lines || column >= b.lines)
    return sum;
  const float *next_a = a.address(row, first_k + lane()), *next_b = b.address(column, first_k + lane());
  const int64_t stride_a = WARP_SIZE * a.k_stride(), stride_b = WARP_SIZE * b.k_stride();
#pragma unroll 1
  for (int left = end_k - first_k - lane(); left > 0; left -= IN_FLIGHT * WARP_SIZE) {
    float from_a[IN_FLIGHT] = {}, from_b[IN_FLIGHT] = {}, part = 0;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++, next_a += stride_a, next_b += stride_b)
      if (i * WARP_SIZE < left) {
        from_a[i] = *next_a;
        from_b[i] = *next_b;
      }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      part += from_a[i] * from_b[i];
    sum += part;
  }
  return warp_sum(sum);
}

// Replaces each of the warp's doubtful sums by recompute(row, column), which the whole warp calls.
template <int SUMS, class Recompute>
__device__ void mend_sums(float (&sums)[SUMS], uint64_t doubtful, Recompute recompute) {
  while (const unsigned lanes = __ballot_sync(0xffffffff, doubtful != 0)) {
    const int owner = __ffs(lanes) - 1, which = __shfl_sync(0xffffffff, __ffsll(doubtful) - 1, owner);
    const float value = recompute(sum_row(which, owner), sum_column(which, owner));
    if (lane() == owner) {
#pragma unroll
      for (int i = 0; i < SUMS; i++)
        sums[i] = i == which ? value : sums[i];
      doubtful &= doubtful - 1;
    }
  }
}

} // namespace hopper
