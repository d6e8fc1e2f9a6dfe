// Decides which of split_f16's sums can be trusted, and mends a few that cannot.
//
// Lossy values move C[i][j] by at most loss(i) * largest(j) + largest(i) * loss(j), where loss adds up what a
// line may have lost and largest bounds its values. |C[i][j]| is at most (|A| |B|)[i][j], so a finite sum
// that dwarfs this bound is as good as an f32 one. Any other sum is in doubt.
#pragma once

#include "hopper/epilogue.cuh"
#include "split/split_format.cuh"

#include <cfloat>

namespace hopper {

// Two units of f32's epsilon go to lossy values.
constexpr float TOLERATED_LOSS = 0x1p-22f;

// How many of a tile's sums are worth mending one by one. Past that, the whole tile by multiply-adds is
// faster. One warp may have to mend them all, and each is a wait for memory, however short K is.
__device__ inline int most_mended(int tile_elements, int depth) {
  constexpr int SUMS_PER_MENDED = 1024, DEPTH_OF_A_WAIT = 256;
  const int most = tile_elements / SUMS_PER_MENDED;
  return depth >= DEPTH_OF_A_WAIT ? most : 1 + most * depth / DEPTH_OF_A_WAIT;
}

// One line's scales so far, with the constants of the bound folded into `loss`.
struct alignas(8) LineRange {
  float loss, top_scale;

  __device__ void add(BlockScale block) {
    loss += block.lossy_count() * (MOST_LOSS * SCALED_LIMIT / TOLERATED_LOSS) * block.scale();
    top_scale = fmaxf(top_scale, block.bits & BlockScale::ALL_ZERO ? 0 : block.scale());
  }
};

struct Doubts {
  uint64_t own; // bit i: sum i of this lane
  bool too_many;
};

// The consumers' meeting place in shared memory.
template <Tile TILE> struct Guard {
  static constexpr int LINES = TILE.bm + TILE.bn, ACCUMULATORS = TILE.bn / 2,
                       WARPS = CONSUMERS<TILE> / WARP_SIZE;
  static_assert(LINES <= CONSUMERS<TILE>, "each line needs a thread to follow its range");
  static_assert(ACCUMULATORS <= 64);

  LineRange ranges[LINES];
  int counts[WARPS];

  // Called by all consumers, each with the range of line threadIdx.x.
  __device__ Doubts judge(const float (&acc)[ACCUMULATORS], LineRange range, int depth) {
    if (threadIdx.x < LINES)
      ranges[threadIdx.x] = range;
    ptx::sync_some<CONSUMERS<TILE>>();
    const int own_warp = warp();
    const LineRange *rows = ranges + own_warp * WARP_ROWS, *columns = ranges + TILE.bm;
    uint64_t doubtful = 0;
#pragma unroll
    for (int i = 0; i < ACCUMULATORS; i++) {
      const LineRange row = rows[acc_row(i)], column = columns[acc_column(i)];
      const float least = row.loss * column.top_scale + row.top_scale * column.loss, size = fabsf(acc[i]);
      if (!(size >= least && size <= FLT_MAX))
        doubtful |= uint64_t{1} << i;
    }
    const int of_warp = __reduce_add_sync(0xffffffff, __popcll(doubtful));
    if (lane() == 0)
      counts[own_warp] = of_warp;
    ptx::sync_some<CONSUMERS<TILE>>();
    const int of_tile = __reduce_add_sync(0xffffffff, lane() < WARPS ? counts[lane()] : 0);
    return {doubtful, of_tile > most_mended(TILE.bm * TILE.bn, depth)};
  }
};

// The whole warp sums C[row][column] over a range of K.
__device__ inline float warp_dot(const Operand<float> &a, const Operand<float> &b, int row, int column,
                                 int first_k, int end_k) {
  constexpr int IN_FLIGHT = 32;
  float sum = 0;
  if (row >= a.lines || column >= b.lines)
    return sum;
  const float *next_a = a.address(row, first_k + lane()), *next_b = b.address(column, first_k + lane());
  const int64_t stride_a = WARP_SIZE * a.k_stride(), stride_b = WARP_SIZE * b.k_stride();
#pragma unroll 1
  for (int left = end_k - first_k - lane(); left > 0; left -= IN_FLIGHT * WARP_SIZE) {
    float from_a[IN_FLIGHT] = {}, from_b[IN_FLIGHT] = {}, partial = 0;
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++, next_a += stride_a, next_b += stride_b)
      if (i * WARP_SIZE < left) {
        from_a[i] = *next_a;
        from_b[i] = *next_b;
      }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      partial += from_a[i] * from_b[i];
    sum += partial;
  }
  return warp_sum(sum);
}

// Replaces each of the warp's doubtful sums by recompute(row, column), which the whole warp calls.
template <int ACCUMULATORS, class Recompute>
__device__ void mend(float (&acc)[ACCUMULATORS], uint64_t doubtful, Recompute recompute) {
  while (const unsigned lanes = __ballot_sync(0xffffffff, doubtful != 0)) {
    const int owner = __ffs(lanes) - 1, which = __shfl_sync(0xffffffff, __ffsll(doubtful) - 1, owner);
    const float value = recompute(acc_row(which, owner), acc_column(which, owner));
    if (lane() == owner) {
#pragma unroll
      for (int i = 0; i < ACCUMULATORS; i++)
        acc[i] = i == which ? value : acc[i];
      doubtful &= doubtful - 1;
    }
  }
}

} // namespace hopper
