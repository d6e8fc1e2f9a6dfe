// wgmma on the stages that boxes.cuh fills. The instruction's width and layouts are constants, and the rest
// of a kernel is long. So one kernel holds a short loop for each width and layout, and they share all else.
#pragma once

#include "hopper/boxes.cuh"
#include "hopper/direct_cost.h"
#include "ptx/named_barrier.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

// Calls action.operator()<width>(), for a width from LEAST to MOST that is LEAST or a multiple of UNIT.
template <int LEAST, int MOST, int UNIT, class Action>
__device__ __forceinline__ void with_width(int width, Action action) {
  constexpr int ROUNDED = (LEAST + MOST) / 2 / UNIT * UNIT, MIDDLE = ROUNDED > LEAST ? ROUNDED : LEAST;
  if constexpr (LEAST == MOST)
    action.template operator()<LEAST>();
  else if constexpr (UNIT == GEMMLAB_FINE_WIDTH_UNIT && MOST > GEMMLAB_MOST_FINE_WIDTH)
    width <= GEMMLAB_MOST_FINE_WIDTH
        ? with_width<LEAST, GEMMLAB_MOST_FINE_WIDTH, UNIT>(width, action)
        : with_width<GEMMLAB_MOST_FINE_WIDTH + GEMMLAB_WIDTH_UNIT, MOST, GEMMLAB_WIDTH_UNIT>(width, action);
  else if (width <= MIDDLE)
    with_width<LEAST, MIDDLE, UNIT>(width, action);
  else
    with_width<MIDDLE / UNIT * UNIT + UNIT, MOST, UNIT>(width, action);
}

template <Tile TILE, int UNIT>
constexpr int LEAST_WIDTH = FLEXIBLE<TILE> ? round_up(gemmlab_least_width(TILE.bm), UNIT) : TILE.bn;

// wgmma's view of lines in a stage.
template <class T> __device__ uint64_t box_descriptor(uint32_t lines) {
  return ptx::matrix_descriptor(lines, GROUP_BYTES, SQUARE_BYTES<T>);
}

// The same from the i-th 32 bytes of K on.
template <class T, bool K_MAJOR> __device__ uint64_t along_k(uint64_t descriptor, int i) {
  return ptx::advance_descriptor(
      descriptor, i * (K_MAJOR ? INSTRUCTION_BYTES : INSTRUCTION_BYTES / sizeof(T) * ROW_BYTES));
}

// Adds a tile's steps from `step` to `end`, at least one, to the warpgroup's 64 rows. One step stays in
// flight, also when this returns, so the tensor core never waits for the warpgroup. A narrow tile's step
// is over in 100 ns, and so every instruction of the loop counts.
template <class T, int WIDTH, bool A_K_MAJOR, bool B_K_MAJOR, class Scheme, class Acc, int COUNT>
__device__ void multiply_steps(Acc (&acc)[COUNT], Ring<Scheme> &ring, int a_offset, int b_offset, int step,
                               int end) {
  using Wgmma = ptx::Wgmma<WIDTH>;
  const uint64_t first_a = box_descriptor<T>(ring.first_stage() + a_offset),
                 first_b = box_descriptor<T>(ring.first_stage() + b_offset);
  const uint32_t stride = ring.stride() / ptx::DESCRIPTOR_UNIT;
#pragma unroll 1
  do {
    const int stage = ring.acquire_number();
    ptx::wgmma_fence();
#pragma unroll
    for (int i = 0; i < ROW_BYTES / INSTRUCTION_BYTES; i++) {
      const uint64_t a = along_k<T, A_K_MAJOR>(ptx::add_to_descriptor(first_a, stage * stride), i),
                     b = along_k<T, B_K_MAJOR>(ptx::add_to_descriptor(first_b, stage * stride), i);
      if constexpr (std::is_same_v<T, float>)
        Wgmma::tf32(acc, a, b, step > 0 || i > 0);
      else if constexpr (std::is_same_v<T, int8_t>)
        Wgmma::s8(acc, a, b, step > 0 || i > 0);
      else if constexpr (std::is_same_v<T, __half>)
        Wgmma::template f16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, step > 0 || i > 0);
      else
        Wgmma::template bf16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, step > 0 || i > 0);
    }
    ptx::wgmma_commit();
    ptx::wgmma_wait<1>();
    ring.release_before(stage, step > 0);
  } while (++step < end);
}

// In place of multiply_steps, for a warpgroup with nothing to multiply.
template <class Scheme> __device__ void skip_steps(Ring<Scheme> &ring, int step, int end) {
#pragma unroll 1
  for (; step < end; step++) {
    const int stage = ring.acquire_number();
    __syncwarp();
    ring.release_before(stage, step > 0);
  }
}

// Where this warpgroup's 64 lines of operand 0 lie in a stage.
__device__ inline int own_lines_offset() {
  return warp() * WARP_SIZE / WARPGROUP * WARPGROUP_ROWS * ROW_BYTES;
}

template <class T, int LEAST, int UNIT, bool A_K_MAJOR, bool B_K_MAJOR, class Scheme, class Acc, int COUNT>
__device__ __forceinline__ void multiply_layout(Acc (&acc)[COUNT], const BoxArguments &arguments,
                                                Ring<Scheme> &ring, int step, int end) {
  const int a_offset = own_lines_offset(), b_offset = arguments.boxes[1].offset;
  with_width<LEAST, 2 * COUNT, UNIT>(arguments.width, [&]<int WIDTH>() __attribute__((always_inline)) {
    multiply_steps<T, WIDTH, A_K_MAJOR, B_K_MAJOR>(acc, ring, a_offset, b_offset, step, end);
  });
}

// Calls multiply(step, end) for all of a tile's steps, with two breaks. In the first, the TmaStore sends what
// it still holds of the last tile. In the other, the second of two warpgroups leaves the tensor cores to the
// first for the last `lead_steps`. Each then stores its rows while the other multiplies.
template <Tile TILE, class Store, class Multiply>
__device__ __forceinline__ void multiply_tile(const BoxArguments &arguments, int steps, Store &by_tma,
                                              Multiply multiply) {
  constexpr int STEPS_TO_SEND = 3; // what TMA takes over the first chunks
  constexpr int LEAD_BARRIER = 1, BOTH = 2 * WARPGROUP;
  // In a shorter tile, the first could come to the barrier twice before the second has.
  const bool staggered =
      FLEXIBLE<TILE> && CONSUMERS<TILE> == BOTH && arguments.lead_steps > 0 && steps > arguments.ring.stages;
  const int pause = staggered && own_lines_offset() > 0 ? steps - arguments.lead_steps : 0;
  int step = 0;
#pragma unroll 1
  do {
    const int end = min(by_tma.is_holding() ? STEPS_TO_SEND : steps, step < pause ? pause : steps);
    multiply(step, end);
    if (by_tma.is_holding())
      by_tma.store_held();
    if (end == pause)
      ptx::barrier_sync<BOTH>(LEAD_BARRIER);
    step = end;
  } while (step < steps);
  if (staggered && pause == 0)
    ptx::barrier_arrive<BOTH>(LEAD_BARRIER);
}

// After a tile's last step.
template <class Scheme, class Acc, int COUNT>
__device__ void wait_for_products(Acc (&acc)[COUNT], Ring<Scheme> &ring) {
  ptx::wgmma_wait<0>();
  ptx::pin_registers(acc);
  ring.release();
}

} // namespace hopper
