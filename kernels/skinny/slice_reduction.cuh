// The end of a kernel whose block has split K into slices, one for each group of its threads. Every group
// leaves its accumulators for the block's whole tile in shared memory; this adds them in a fixed order and
// writes C.
#pragma once

#include "common/block_reduce.cuh"
#include "output/output.cuh"
#include "ptx/settle.cuh"
#include "skinny/oriented.cuh"

#include <algorithm>

template <class T, int THIN, int WIDE, int SLICES, int THREADS> class SliceReduction {
  using Acc = AccumulatorOf<T>;
  static constexpr int OUTPUTS = THIN * WIDE;
  // Neighbouring threads share an output where one alone would have a long row of slices to add.
  static constexpr int SHARERS = std::clamp(std::min(THREADS / OUTPUTS, SLICES / 16), 1, 8);
  static constexpr int AT_ONCE = THREADS / SHARERS, ROUNDS = ceil_div(OUTPUTS, AT_ONCE);
  // Padded against bank conflicts, whichever way the tile lies in C.
  static constexpr int PITCH = WIDE + 4, SLICE = round_up(THIN * PITCH, 32) + 32 / std::max(SHARERS, 2);
  static_assert(ROUNDS == 1 || (AT_ONCE % THIN == 0 && AT_ONCE % WIDE == 0), "a round is whole rows of C");

public:
  static constexpr int SIZE = SLICES * SLICE;

  __device__ static int index(int slice, int thin, int wide) { return slice * SLICE + thin * PITCH + wide; }

  // Touches no memory, so it may run before the previous kernel has ended.
  __device__ SliceReduction(const Oriented<T> &product, const Acc *slices, int64_t first_thin,
                            int64_t first_wide)
      : output(product.output) {
    // Neighbouring outputs are neighbours in a row of C.
    const unsigned at = threadIdx.x / SHARERS, sharer = threadIdx.x % SHARERS;
    const bool exchanged = product.exchanged;
    const int thin = exchanged ? at % THIN : at / WIDE, wide = exchanged ? at / THIN : at % WIDE;
    row = exchanged ? first_wide + wide : first_thin + thin;
    column = exchanged ? first_thin + thin : first_wide + wide;
    row_step = exchanged ? AT_ONCE / THIN : AT_ONCE / WIDE;
    source_step = exchanged ? row_step : row_step * PITCH;
    const bool writes = sharer == 0 && at < OUTPUTS && column < output.n;
    rows_left = writes ? count_before(output.m, row, OUTPUTS) : 0;
    source = slices + index(sharer, thin, wide);
    corner = output.from(row, column);
    ptx::settle(rows_left);
    ptx::settle_global(corner.c);
    ptx::settle_shared(source);
  }

  __device__ bool needs_fetch() const { return !output.partials && !corner.is_plain(); }

  // Starts the reads that beta and the epilogue need, so that they overlap the product.
  __device__ void fetch() {
    // Not `corner`, or a plain product too would work out where the epilogue's values lie.
    Output<T> own = output.from(row, column);
    own.c = corner.c;
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
      inputs[round][0] = own.fetch_if(round * row_step < rows_left, round * row_step, 0);
  }

  // For all threads of the block, once each has put its accumulators in `slices`.
  __device__ void add_and_store() {
    static_assert(OUTPUTS * SHARERS % WARP_SIZE == 0 || SHARERS == 1, "shuffles need whole warps");
    __syncthreads();
    if (AT_ONCE > OUTPUTS && threadIdx.x >= OUTPUTS * SHARERS)
      return;
    Vector<Acc, 1> acc[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
      acc[round][0] = warp_sum<SHARERS>(tree_sum<SLICES / SHARERS>(source + round * source_step));
    if (!output.partials && !output.epilogue.fused)
      each_round([&](int round, int rows_down) {
        corner.c[rows_down * corner.ld] = corner.epilogue(acc[round][0], inputs[round][0].old);
      });
    else if (output.partials)
      each_round([&](int round, int rows_down) { output.store(row + rows_down, column, acc[round]); });
    else
      each_round([&](int round, int rows_down) { corner.store(rows_down, 0, acc[round], inputs[round]); });
  }

private:
  template <class Action> __device__ void each_round(Action action) {
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
      if (round * row_step < rows_left)
        action(round, round * row_step);
  }

  template <int COUNT> __device__ static Acc tree_sum(const Acc *first) {
    if constexpr (COUNT == 1)
      return *first;
    else
      return tree_sum<COUNT / 2>(first) + tree_sum<COUNT - COUNT / 2>(first + COUNT / 2 * SHARERS * SLICE);
  }

  const Output<T> &output;
  int64_t row, column;
  int row_step, rows_left, source_step;
  const Acc *source;
  Output<T> corner;
  typename Output<T>::Inputs inputs[ROUNDS][1] = {};
};
