// Decides which of split_f16's sums can be trusted, and has a few that cannot mended.
//
// Lossy values move C[i][j] by at most loss(i) * largest(j) + largest(i) * loss(j), where loss adds up what a
// line may have lost and largest bounds its values. |C[i][j]| is at most (|A| |B|)[i][j], so a finite sum
// that dwarfs this bound is as good as an f32 one. Any other sum is in doubt.
#pragma once

#include "hopper/epilogue.cuh"
#include "hopper/turns.cuh"
#include "split/split_format.cuh"
#include "split/tf32_halves.cuh"

#include <cfloat>

namespace hopper {

// Two units of f32's epsilon go to lossy values.
constexpr float TOLERATED_LOSS = 0x1p-22f;

// One line's scales so far, with the constants of the bound folded into `loss`.
struct alignas(8) LineRange {
  float loss, top_scale;

  __device__ void add(BlockScale block) {
    loss += block.lossy_count() * (MOST_LOSS * SCALED_LIMIT / TOLERATED_LOSS) * block.scale();
    top_scale = fmaxf(top_scale, block.own_scale());
  }

  __device__ bool suits_tf32() const { return top_scale * SCALED_LIMIT <= TF32_HOPELESS; }
};

// The consumers' meeting place in shared memory.
template <Tile TILE> class Guard {
  static constexpr int LINES = TILE.bm + TILE.bn, COUNT = TILE.bn / 2, THREADS = CONSUMERS<TILE>;
  static constexpr int WARPS = THREADS / WARP_SIZE;
  // Past so many sums, the whole tile is computed again faster.
  static constexpr int MOST_PER_THREAD = 6, DEPTH_PER_SUM = 256, MOST_DENSE_PER_WARP = 3;
  static constexpr unsigned ALL = 0xffffffff;
  static_assert(LINES <= THREADS, "each line needs a thread to follow its range");
  static_assert(COUNT <= 64);

public:
  // Over all consumers.
  __device__ static bool any(bool vote) {
    return warp_uniform(ptx::barrier_any<THREADS>(TILE_BARRIER, vote));
  }

  // Called by all consumers, each with the range of line threadIdx.x. They share the sums that are in doubt,
  // and replace each by that of `sums`. Returns false, and leaves `acc` unfit to be stored, if there are too
  // many.
  template <class Sums>
  __device__ bool mend(float (&acc)[COUNT], LineRange range, int warp, int depth, const Sums &sums) {
    if (threadIdx.x < LINES)
      ranges[threadIdx.x] = range;
    if (!any(range.loss != 0))
      return true;
    const uint64_t doubts = doubts_of(acc, warp);
    const auto [first, total] = count(__popcll(doubts), warp);
    if (total == 0 || total > THREADS * min(MOST_PER_THREAD, 1 + depth / DEPTH_PER_SUM))
      return total == 0;

    int at = first;
    for (uint64_t left = doubts; left; left &= left - 1) {
      const int i = __ffsll(static_cast<int64_t>(left)) - 1;
      list[at++].place = {static_cast<uint8_t>(warp * WARP_ROWS + acc_row(i)),
                          static_cast<uint8_t>(acc_column(i))};
    }
    if (threadIdx.x < LINES)
      sums.complete_masks(threadIdx.x < TILE.bm, threadIdx.x < TILE.bm ? threadIdx.x : threadIdx.x - TILE.bm);
    ptx::barrier_sync<THREADS>(TILE_BARRIER);
    if (any(!recompute(total, warp, sums)))
      return false;
    at = first;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (doubts >> i & 1)
        acc[i] = list[at++].sum;
    return true;
  }

private:
  // Turns the warp's places in the list into sums. Neighbours there go to different warps.
  template <class Sums> __device__ bool recompute(int total, int warp, const Sums &sums) {
    int dense_left = MOST_DENSE_PER_WARP;
    for (int first = warp; first < total; first += THREADS) {
      const int entry = first + lane() * WARPS;
      const uchar2 place = list[entry].place;
      float sum = 0;
      const bool is_dense = entry < total && !sums.is_outside(place.x, place.y) &&
                            !(isfinite(ranges[place.x].loss + ranges[TILE.bm + place.y].loss) &&
                              sums.sparse_sum(place.x, place.y, sum));
      unsigned dense = __ballot_sync(ALL, is_dense);
      if ((dense_left -= __popc(dense)) < 0)
        return false;
      for (; dense; dense &= dense - 1) {
        const int owner = __ffs(static_cast<int>(dense)) - 1;
        const float whole =
            sums.dense_sum(__shfl_sync(ALL, place.x, owner), __shfl_sync(ALL, place.y, owner));
        sum = lane() == owner ? whole : sum;
      }
      list[entry].sum = sum;
    }
    return true;
  }

  // Bit i stands for accumulator i of this lane.
  __device__ uint64_t doubts_of(const float (&acc)[COUNT], int warp) const {
    const LineRange *rows = ranges + warp * WARP_ROWS, *columns = ranges + TILE.bm;
    uint64_t doubts = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      const LineRange row = rows[acc_row(i)], column = columns[acc_column(i)];
      const float least = row.loss * column.top_scale + row.top_scale * column.loss, size = fabsf(acc[i]);
      if (!(size >= least && size <= FLT_MAX))
        doubts |= uint64_t{1} << i;
    }
    return doubts;
  }

  // The sum of `own` over the threads before this one, and over all.
  __device__ int2 count(int own, int warp) {
    int up_to_own = own;
#pragma unroll
    for (int distance = 1; distance < WARP_SIZE; distance *= 2) {
      const int before = __shfl_up_sync(ALL, up_to_own, distance);
      up_to_own += lane() >= distance ? before : 0;
    }
    if (lane() == WARP_SIZE - 1)
      counts[warp] = up_to_own;
    ptx::barrier_sync<THREADS>(TILE_BARRIER);
    const int of_warp = lane() < WARPS ? counts[lane()] : 0;
    return {__reduce_add_sync(ALL, lane() < warp ? of_warp : 0) + up_to_own - own,
            __reduce_add_sync(ALL, of_warp)};
  }

  LineRange ranges[LINES];
  int counts[WARPS];
  union {
    uchar2 place; // row and column
    float sum;
  } list[THREADS * MOST_PER_THREAD];
};

} // namespace hopper
