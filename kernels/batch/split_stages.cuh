// The shared memory of batch_split, and the two warpgroups that fill it. A step is 32 values of K.
//
// A raw stage has four squares of 64 lines as they lie in global memory: two of A, then two of B. A split
// stage has B's 128 lines as wgmma wants them: a plane of high halves, then one of low halves.
#pragma once

#include "batch/inputs.cuh"
#include "batch/square_copier.cuh"
#include "hopper/epilogue.cuh"
#include "mma/fragment.cuh"
#include "ptx/cp_async_barrier.cuh"
#include "split/tf32_halves.cuh"

namespace batch {

constexpr int SQUARES = 4, FIRST_SQUARE_OF_B = 2;
constexpr int STRIPS = 4; // of each operand

// What a square holds. Only the loaders ask the scheduler; the others learn it here.
struct alignas(16) SquareLabel {
  int item, first_line, end_line;
  bool is_last; // no more work, and nothing in this stage

  __device__ bool is_empty() const { return first_line >= end_line; }
};

// A warp's place in a ring of stages. All its lanes arrive on the barriers.
template <int STAGES> class StageRing {
public:
  struct Barriers {
    uint64_t full, empty;
  };

  __device__ explicit StageRing(Barriers (&barriers)[STAGES]) : first(ptx::shared_address(barriers)) {}

  __device__ void init(int filling, int emptying) {
    for (; slot < STAGES; slot++) {
      ptx::mbarrier_init(full(), filling);
      ptx::mbarrier_init(empty(), emptying);
    }
  }

  // These two return the stage's number.
  __device__ int wait_until_full() const { return wait(full(), parity); }
  __device__ int wait_until_empty() const { return wait(empty(), parity ^ 1); }

  __device__ void count_copies() const { ptx::mbarrier_arrive_after_copies(full()); }
  __device__ void publish() { leave(full()); }
  __device__ void release() { leave(empty()); }

  __device__ void advance() {
    if (++slot == STAGES) {
      slot = 0;
      parity ^= 1;
    }
  }

private:
  __device__ uint32_t full() const { return first + slot * sizeof(Barriers); }
  __device__ uint32_t empty() const { return full() + sizeof(uint64_t); }

  __device__ int wait(uint32_t barrier, uint32_t phase) const {
    ptx::mbarrier_wait(barrier, phase);
    return slot;
  }

  __device__ void leave(uint32_t barrier) {
    ptx::mbarrier_arrive(barrier);
    advance();
  }

  uint32_t first, parity = 0;
  int slot = 0;
};

// A fourth raw stage would fit, but narrow copies need that room as L1.
constexpr int RAW_STAGES = 3, SPLIT_STAGES = 2, PLANE_BYTES = STRIPS * STRIP_BYTES, CONSUMER_WARPS = 8;
using RawRing = StageRing<RAW_STAGES>;
using SplitRing = StageRing<SPLIT_STAGES>;

struct SplitMemory {
  char planes[SPLIT_STAGES][2 * PLANE_BYTES];
  char raw[RAW_STAGES][2 * STRIPS][STRIP_BYTES];
  char staging[CONSUMER_WARPS][hopper::STAGING_BYTES];
  SquareLabel labels[RAW_STAGES][SQUARES];
  Vector<uint8_t, STRIPS> too_large[SPLIT_STAGES]; // to be split
  RawRing::Barriers of_raw[RAW_STAGES];
  SplitRing::Barriers of_split[SPLIT_STAGES];
};

struct SplitInputs : Inputs<float> {
  Tiling tiling;
  Rounds rounds;
  bool paired; // a block takes two tiles of 64 x 64 at once, not one of 128 x 128
  int steps;
  int width_a, width_b; // the most values that one copy can take: 1, 2 or 4
};

// One warp copies one square of every stage, and does not wait for its copies.
template <int WIDTH>
__device__ void load_squares(const SplitInputs &inputs, SplitMemory &memory, int square) {
  const bool of_b = square >= FIRST_SQUARE_OF_B;
  const int half = square % 2;
  RawRing raw(memory.of_raw);
  const auto fill = [&](const SquareLabel &label, auto copy_to) {
    const int stage = raw.wait_until_empty();
    if (!label.is_empty())
      copy_to(memory.raw[stage][2 * square]);
    raw.count_copies();
    if (lane() == 0)
      memory.labels[stage][square] = label;
    raw.publish();
  };
  Scheduler scheduler(inputs.tiling);
#pragma unroll 1
  for (Rounds rounds = inputs.rounds;;) {
    const unsigned first = rounds.next() << inputs.paired;
    if (!scheduler.piece(first).exists())
      break;
    const Piece piece = scheduler.piece(inputs.paired ? first + half : first);
    const Operand<float> operand = of_b ? inputs.b_of(piece) : inputs.a_of(piece);
    const auto line = static_cast<int>(of_b ? piece.first_column : piece.first_row);
    const SquareLabel label = {piece.item, inputs.paired ? line : line + half * SQUARE_LINES,
                               piece.exists() ? static_cast<int>(operand.lines) : 0, false};
    SquareCopier<WIDTH> copier(operand, label.first_line);
#pragma unroll 1
    for (int step = 0; step < inputs.steps; step++)
      fill(label, [&](char *target) { copier.copy_to(target); });
  }
  fill({.is_last = true}, [](char *) {});
  ptx::cp_async_commit();
  ptx::cp_async_wait<0>();
}

template <int N> __device__ bool can_split(const uint32_t (&values)[N]) {
  bool all = true;
#pragma unroll
  for (int i = 0; i < N; i++)
    all &= fabsf(__uint_as_float(values[i])) < TF32_SAFE_LIMIT;
  return all;
}

// One warp splits one strip of B in every stage, and each lane one of its lines.
__device__ inline void split_strips(const SplitInputs &inputs, SplitMemory &memory, int strip) {
  RawRing raw(memory.of_raw);
  SplitRing split(memory.of_split);
  using Quad = Vector<uint32_t, 4>;
  const auto along_k = [](int k) {
    return Strip<true>::moved(Strip<true>::offset(lane(), 0), k * sizeof(float));
  };
#pragma unroll 1
  for (;; raw.advance(), split.publish()) {
    const int from = raw.wait_until_full();
    const SquareLabel label = memory.labels[from][FIRST_SQUARE_OF_B + strip / 2];
    if (label.is_last)
      return;
    const char *source = memory.raw[from][STRIPS + strip];
    uint32_t values[SQUARE_DEPTH];
    if (label.is_empty()) {
      if (const int to = split.wait_until_empty(); lane() == 0)
        memory.too_large[to][strip] = false;
      continue;
    }
    if (inputs.b.k_major) {
#pragma unroll
      for (int k = 0; k < SQUARE_DEPTH; k += 4) {
        const Quad quad = *reinterpret_cast<const Quad *>(source + along_k(k));
#pragma unroll
        for (int j = 0; j < 4; j++)
          values[k + j] = quad[j];
      }
    } else {
#pragma unroll
      for (int k = 0; k < SQUARE_DEPTH; k++)
        values[k] = *reinterpret_cast<const uint32_t *>(
            source + Strip<false>::moved(lane() * sizeof(float), Strip<false>::offset(0, k)));
    }
    const bool fits = __all_sync(0xffffffff, can_split(values));
    const int to = split.wait_until_empty();
    char *target = memory.planes[to] + strip * STRIP_BYTES;
#pragma unroll
    for (int k = 0; k < SQUARE_DEPTH; k += 4) {
      Quad high, low;
#pragma unroll
      for (int j = 0; j < 4; j++)
        split_into_tf32(values[k + j], high[j], low[j]);
      *reinterpret_cast<uint4 *>(target + along_k(k)) = {high[0], high[1], high[2], high[3]};
      *reinterpret_cast<uint4 *>(target + along_k(k) + PLANE_BYTES) = {low[0], low[1], low[2], low[3]};
    }
    if (lane() == 0)
      memory.too_large[to][strip] = !fits;
    ptx::fence_shared_for_async();
  }
}

} // namespace batch
