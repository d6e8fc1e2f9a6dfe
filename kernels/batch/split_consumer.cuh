// A warpgroup of batch_split that multiplies: one square of A by one or two of B.
#pragma once

#include "batch/split_stages.cuh"
#include "hopper/turns.cuh"
#include "ptx/mma.cuh"
#include "ptx/wgmma.cuh"
#include "split/fallback_count.cuh"
#include "split/layer_epilogue.cuh"
#include "split/tf32_products.cuh"

namespace batch {

struct SplitOutputs {
  Output<float> first; // item
  int64_t stride;
  unsigned long long *fallback_products;

  __device__ Output<float> of(const SquareLabel &rows) const {
    Output<float> output = first;
    output.c += rows.item * stride;
    output.m = rows.end_line;
    output.partials = nullptr; // as it was, but now the compiler knows
    output.epilogue.activation.backward = false;
    return output;
  }
};

class SplitConsumer {
  static constexpr int COLUMNS = 2 * SQUARE_LINES, WORDS = SQUARE_DEPTH / 4, INSTRUCTIONS = WORDS / 2;
  static constexpr int WARP_ROWS = hopper::WARP_ROWS, WARPS = SQUARE_LINES / WARP_ROWS;
  using Lines = mma::Fragment<uint32_t, 2, WORDS>; // 16 of them

public:
  __device__ SplitConsumer(const SplitInputs &inputs, const SplitOutputs &outputs, SplitMemory &memory)
      : inputs(inputs), outputs(outputs), memory(memory), raw(memory.of_raw), split(memory.of_split) {}

  __device__ __forceinline__ void run() {
    turns.begin();
#pragma unroll 1
    for (;;) {
      const SquareLabel *labels = memory.labels[raw.wait_until_full()];
      if (warp_uniform(int{labels->is_last}))
        break;
      rows = labels[warp / WARPS];
      const SquareLabel columns = labels[FIRST_SQUARE_OF_B + first_of_b() / SQUARE_LINES];
      first_column = columns.first_line;
      const int squares = inputs.paired || labels[FIRST_SQUARE_OF_B + 1].is_empty() ? 1 : 2;
      width = warp_uniform(rows.is_empty() ? 0 : squares * SQUARE_LINES);
      rows.first_line += warp % WARPS * WARP_ROWS;
      compute_tile();
    }
    turns.end();
  }

private:
  __device__ int first_of_b() const { return inputs.paired ? warp / WARPS * SQUARE_LINES : 0; }

  __device__ __forceinline__ void compute_tile() {
    hopper::LayerEpilogue<COLUMNS>{outputs.first, memory.staging[warp]}.fetch_bias(first_column);
    hopper::clear(acc);
#pragma unroll 1
    for (int step = 0; step < inputs.steps; step++)
      add_step(step);
    if (warp_uniform(int{!rows.is_empty()}))
      hopper::LayerEpilogue<COLUMNS>{outputs.of(rows), memory.staging[warp]}.store(
          acc, {rows.first_line, first_column}, width);
  }

  // `line` counts through the stage's squares.
  template <mma::Side SIDE> __device__ Lines read(int stage, int line, bool k_major) const {
    const char *strip = memory.raw[stage][line / STRIP_SIDE];
    line %= STRIP_SIDE;
    return k_major ? mma::FragmentReader<Strip<true>, SIDE, 2, WORDS>(line, 0).read(strip, 0, 0)
                   : mma::FragmentReader<Strip<false>, SIDE, 2, WORDS>(line, 0).read(strip, 0, 0);
  }

  __device__ __forceinline__ void add_step(int step) {
    const int stage = raw.wait_until_full();
    const Lines a = read<mma::Side::A>(stage, warp * WARP_ROWS, inputs.a.k_major);
    const bool a_fits = can_split(a.word[0]) & can_split(a.word[1]);
    const int planes = split.wait_until_full();
    const uint32_t of_b = reinterpret_cast<const uint32_t &>(memory.too_large[planes]) &
                          (inputs.paired ? 0xffffU << first_of_b() / 4 : ~0U);
    const bool splits = __all_sync(0xffffffff, a_fits && of_b == 0);
    if (__builtin_expect(!splits && width > 0, 0))
      add_in_f64(a, stage, step);
    raw.release();
    const uint32_t b =
        warp_uniform(ptx::shared_address(memory.planes[planes]) + first_of_b() * hopper::ROW_BYTES);
    if (width == COLUMNS) {
      add_halves<COLUMNS>(a, b, splits);
    } else if (width > 0) {
      add_halves<SQUARE_LINES>(a, b, splits);
    } else {
      turns.wait();
      turns.pass();
      split.release();
    }
  }

  // A warp whose sums do not count still has to take part.
  template <int N> __device__ __forceinline__ void add_halves(const Lines &a, uint32_t planes, bool counts) {
    uint32_t high[INSTRUCTIONS][4], low[INSTRUCTIONS][4];
#pragma unroll
    for (int j = 0; j < INSTRUCTIONS; j++) {
#pragma unroll
      for (int i = 0; i < 4; i++)
        split_into_tf32(a.word[i % 2][2 * j + i / 2], high[j][i], low[j][i]);
      ptx::pin_registers(high[j]);
      ptx::pin_registers(low[j]);
    }
    const uint64_t b = ptx::matrix_descriptor(planes, hopper::GROUP_BYTES);
    const auto high_of_b = [&](int j) { return ptx::advance_descriptor(b, j * hopper::INSTRUCTION_BYTES); };
    float sums[N / 2]; // the first wgmma ignores what they hold
    turns.wait();
    hopper::start_tf32_products<N>(sums, high, low, high_of_b, PLANE_BYTES);
    turns.pass();
    ptx::wgmma_wait<0>();
    ptx::pin_registers(sums);
    split.release();
    if (counts) {
#pragma unroll
      for (int i = 0; i < N / 2; i++)
        acc[i] = fmaf(sums[i], TF32_SCALE_BACK, acc[i]);
    }
  }

  // Right for any values, and about as fast as multiply-adds.
  __device__ __forceinline__ void add_in_f64(const Lines &a, int stage, int step) {
    const auto widened = [](const Lines &lines) {
      mma::Fragment<double, 2, WORDS> wide;
      mma::unrolled<2, WORDS>([&](int i, int j) { wide.word[i][j] = __uint_as_float(lines.word[i][j]); });
      return wide;
    };
    if (lane() == 0 && !rows.is_empty())
      count_fallback(outputs.fallback_products, outputs.of(rows), rows.first_line, first_column, WARP_ROWS,
                     width, min(static_cast<int>(inputs.a.depth) - step * SQUARE_DEPTH, SQUARE_DEPTH));
    const auto of_a = widened(a);
#pragma unroll
    for (int column = 0; column < COLUMNS; column += 16) {
      if (column == width)
        break;
      const auto of_b = widened(read<mma::Side::B>(
          stage, FIRST_SQUARE_OF_B * SQUARE_LINES + first_of_b() + column, inputs.b.k_major));
      double sums[2][4] = {};
      mma::unrolled<INSTRUCTIONS, 2>(
          [&](int j, int n) { mma::multiply_block<ptx::mma_f64>(sums[n], of_a, 0, of_b, n, 2 * j); });
      mma::unrolled<2, 4>(
          [&](int n, int i) { acc[column / 2 + 4 * n + i] += static_cast<float>(sums[n][i]); });
    }
  }

  const SplitInputs &inputs;
  const SplitOutputs &outputs;
  SplitMemory &memory;
  RawRing raw;
  SplitRing split;
  hopper::Turns<2> turns;
  int warp = hopper::warp();
  SquareLabel rows; // from this warp's first on
  int first_column, width;
  float acc[COLUMNS / 2];
};

} // namespace batch
