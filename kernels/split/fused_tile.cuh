// One tile of an f32 product on the tensor cores, straight from the operands and for any values: the kernel
// of split_fused, and what split_f16 falls back on. It is computed as three tf32 products, and if those
// overflow or meet an Inf or NaN, again in f64.
#pragma once

#include "cost/rates.h"
#include "hopper/epilogue.cuh"
#include "hopper/turns.cuh"
#include "split/fallback_count.cuh"
#include "split/fused_arithmetic.cuh"

namespace hopper {

// Of K, in one accumulator: 512 additions. See long_k.cuh.
constexpr int64_t LONGEST_SUM = 16384;

// A warpgroup takes 64 rows. A tile too small to keep the SM busy has several slices of such warpgroups,
// which take the steps of K in turn.
struct FusedShape {
  int bm, bn, slices;

  constexpr __host__ __device__ int groups() const { return bm / WARPGROUP_ROWS; }
  constexpr __host__ __device__ int threads() const { return groups() * slices * WARPGROUP; }
};

struct FusedProduct {
  FusedOperand a, b;
  Output<float> output;
  unsigned long long *fallback_products;
};

inline FusedProduct fused_product(const gemmlab_job &job, const gemmlab_operands &operands, int splits) {
  return {FusedOperand(operand_a<float>(job.problem, operands)),
          FusedOperand(operand_b<float>(job.problem, operands)), output_of<float>(job, operands, splits),
          job.fallback_products};
}

// What it costs to compute `tiles` tiles in f64, a block an SM.
inline double widened_us(const gemmlab_card &card, FusedShape shape, int64_t tiles, int64_t depth) {
  constexpr double TILE_CLOCKS = 2000, LONE_WARPGROUP = 1.4;
  const double elements = shape.bm * shape.bn;
  // A small tile converts more values for each product.
  const double slack = (1.1 + 1500 / elements) * (shape.threads() == WARPGROUP ? LONE_WARPGROUP : 1);
  const double arithmetic =
      elements * static_cast<double>(depth) / gemmlab_sm_rate(&card, GEMMLAB_UNIT_TENSOR_F64);
  return gemmlab_clocks_to_us(&card, static_cast<double>(ceil_div(tiles, card.sm_count)) *
                                         (TILE_CLOCKS + slack * arithmetic));
}

// All of the shape's threads make each call.
template <FusedShape BLOCK> class FusedTile {
public:
  static constexpr FusedShape SHAPE = BLOCK;
  static constexpr int THREADS = SHAPE.threads();

private:
  static constexpr int BN = SHAPE.bn, COUNT = BN / 2, GROUPS = SHAPE.groups(), SLICES = SHAPE.slices;
  static constexpr int SLICE_THREADS = GROUPS * WARPGROUP, STRIDE = SLICES * FUSED_DEPTH;
  // Two warpgroups are half a step apart, so they write B a step before it is due.
  static constexpr int LEAD = GROUPS - 1, STAGES = 2 + 2 * LEAD;
  // In f64, the widest tile has too many accumulators to take at once.
  static constexpr int WIDENED_BN = BN < 128 ? BN : BN / 2;
  static constexpr int SLICE_BYTES =
      round_up(STAGES * std::max(Tf32Halves<BN>::STAGE_BYTES, Widened<WIDENED_BN>::STAGE_BYTES), GROUP_BYTES);
  static_assert(GROUPS == 1 || SLICES == 1);
  static_assert(SLICE_THREADS * COUNT * sizeof(float) <= SLICE_BYTES &&
                SLICE_THREADS / WARP_SIZE * STAGING_BYTES <= SLICE_BYTES);

public:
  static constexpr int SHARED_BYTES = SLICES * SLICE_BYTES;

  // No thread may still be using `shared`, which is aligned to GROUP_BYTES.
  __device__ FusedTile(const FusedProduct &product, Corner corner, int first_k, int end_k, uint32_t shared)
      : product(product), corner(corner), first_k(first_k), end_k(end_k),
        stages(shared + slice() * SLICE_BYTES) {}

  // Calls ready() once, before its first access to global memory. Calls on_widening() in a slice that takes
  // f64.
  template <class Ready, class OnWidening>
  __device__ void compute(bool try_tf32, Ready ready, OnWidening on_widening) const {
    float acc[COUNT] = {};
    bool widens = true;
    if (try_tf32 && multiply<Tf32Halves<BN>>(acc, corner.column, ready)) {
      float total = 0; // of scaled-back values, so it cannot overflow by itself
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        total += acc[i];
      widens = any_in_slice(!isfinite(total));
    }
    if (__builtin_expect(widens, 0)) {
      on_widening();
#pragma unroll 1
      for (int column = 0; column < BN; column += WIDENED_BN) {
        constexpr int DONE = COUNT - WIDENED_BN / 2;
#pragma unroll
        for (int i = 0; i < DONE; i++) // registers have no run-time index
          acc[i] = acc[i + WIDENED_BN / 2];
        multiply<Widened<WIDENED_BN>>(acc + DONE, corner.column + column, [] {});
        ptx::barrier_sync<SLICE_THREADS>(slice_barrier());
      }
    }
    if constexpr (SLICES > 1)
      add_slices(acc);
    if (slice() == 0)
      store_tile(acc, product.output, corner, in_shared<char>(stages));
  }

  // This slice's steps.
  __device__ void count_as_fallback() const {
    const int depth = end_k - first_k, in_last_round = depth % STRIDE - slice() * FUSED_DEPTH;
    if (threadIdx.x % SLICE_THREADS == 0)
      count_fallback(product.fallback_products, product.output, corner.row, corner.column, SHAPE.bm, BN,
                     depth / STRIDE * FUSED_DEPTH + max(0, min(in_last_round, FUSED_DEPTH)));
  }

private:
  __device__ static int slice() { return SLICES > 1 ? warp() / (SLICE_THREADS / WARP_SIZE) : 0; }

  // Each slice finds its arithmetic by itself. They run best out of step, and would lose that by a common
  // vote.
  __device__ static int slice_barrier() {
    return SLICES > 1 ? Turns<GROUPS>::barrier_of(slice()) : TILE_BARRIER;
  }
  __device__ static bool any_in_slice(bool vote) {
    return ptx::barrier_any<SLICE_THREADS>(slice_barrier(), vote);
  }

  template <int N> __device__ static bool suit_tf32(const Four (&fours)[N]) {
    float largest = 0;
#pragma unroll
    for (int i = 0; i < 4 * N; i++)
      largest = fmaxf(largest, fabsf(fours[i / 4][i % 4]));
    return largest < TF32_HOPELESS;
  }

  // The next step's values are on their way into registers while this one is multiplied. Returns false,
  // having done nothing, if the first values are too large for tf32: the rest are likely to overflow it.
  template <class Arithmetic, class Ready>
  __device__ bool multiply(float *acc, int column, Ready ready) const {
    constexpr bool IN_TF32 = std::is_same_v<Arithmetic, Tf32Halves<BN>>;
    // Reads are slow to issue. Between two turns in tf32 there is no time for them, and with four slices in
    // f64 there are no registers.
    constexpr bool READS_LATE = IN_TF32 ? GROUPS == 2 : SLICES > 1;
    const int own_k = first_k + slice() * FUSED_DEPTH;
    unsigned thread = threadIdx.x % SLICE_THREADS;
    ptx::settle(thread); // or the f64 loop's offsets are computed ahead of the tf32 loop, and spilled
    RowsOfA a(product.a, corner.row + thread / WARP_SIZE * WARP_ROWS, own_k);
    ColumnsOfB<Arithmetic::COLUMNS, SLICE_THREADS> b(product.b, column, own_k);
    const auto stage = [&](unsigned step) { return stages + step % STAGES * Arithmetic::STAGE_BYTES; };
    const auto put_b = [&](int step) {
      b.each_four([&]<int K_GAP>(const Four &four, unsigned line, unsigned k) {
        Arithmetic::template put_b<K_GAP>(stage(step), four, line, k);
      });
    };
    Arithmetic arithmetic;
    const Turns<GROUPS> turns;
    int left = end_k - own_k;
    ready();
    b.read(left, STRIDE);
    a.read(left, STRIDE);
    if constexpr (IN_TF32)
      if (any_in_slice(!suit_tf32(b.fours) || !suit_tf32(a.fours)))
        return false;
    if constexpr (LEAD > 0) {
      put_b(0);
      Arithmetic::publish_b();
      b.read(left - STRIDE, STRIDE);
    }
    turns.begin();
#pragma unroll 1
    for (int step = 0; left > 0; step++) {
      left -= STRIDE;
      put_b(step + LEAD);
      if constexpr (READS_LATE) {
        arithmetic.take_a(a);
        Arithmetic::publish_b();
      } else {
        Arithmetic::publish_b();
        b.read(left - LEAD * STRIDE, STRIDE);
        arithmetic.take_a(a);
        a.read(left, STRIDE);
      }
      turns.wait();
      arithmetic.multiply(stage(step), [&] {
        turns.pass();
        if constexpr (READS_LATE) {
          b.read(left - LEAD * STRIDE, STRIDE);
          a.read(left, STRIDE);
        }
      });
    }
    turns.end();
#pragma unroll
    for (int i = 0; i < Arithmetic::COLUMNS / 2; i++)
      acc[i] = static_cast<float>(arithmetic.acc[i]);
    return true;
  }

  // Into the first slice, through the others' stages.
  __device__ void add_slices(float (&acc)[COUNT]) const {
    float4 *own = in_shared<float4>(stages) + threadIdx.x % SLICE_THREADS;
    if (slice() > 0) {
#pragma unroll
      for (int i = 0; i < COUNT; i += 4)
        own[i / 4 * SLICE_THREADS] = {acc[i], acc[i + 1], acc[i + 2], acc[i + 3]};
    }
    ptx::barrier_sync<THREADS>(TILE_BARRIER);
    if (slice() == 0) {
#pragma unroll
      for (int other = 1; other < SLICES; other++)
#pragma unroll
        for (int i = 0; i < COUNT; i += 4) {
          const float4 four = own[other * (SLICE_BYTES / sizeof(float4)) + i / 4 * SLICE_THREADS];
          acc[i] += four.x, acc[i + 1] += four.y, acc[i + 2] += four.z, acc[i + 3] += four.w;
        }
    }
  }

  const FusedProduct &product;
  Corner corner;
  int first_k, end_k;
  uint32_t stages; // of this thread's slice
};

} // namespace hopper
