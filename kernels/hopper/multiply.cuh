// wgmma on the stages that boxes.cuh fills. The instruction's width and layouts are constants, and the rest
// of a kernel is long. So one kernel holds a short loop for each width and layout, and they share all else.
#pragma once

#include "hopper/boxes.cuh"
#include "ptx/wgmma.cuh"

namespace hopper {

// Calls action.operator()<width>(), for a width from LEAST to MOST that is LEAST or a multiple of UNIT.
template <int LEAST, int MOST, int UNIT, class Action>
__device__ __forceinline__ void with_width(int width, Action action) {
  constexpr int ROUNDED = (LEAST + MOST) / 2 / UNIT * UNIT, MIDDLE = ROUNDED > LEAST ? ROUNDED : LEAST;
  if constexpr (LEAST == MOST)
    action.template operator()<LEAST>();
  else if (width <= MIDDLE)
    with_width<LEAST, MIDDLE, UNIT>(width, action);
  else
    with_width<MIDDLE / UNIT * UNIT + UNIT, MOST, UNIT>(width, action);
}

// wgmma's view of the i-th 32 bytes of K, of lines in a stage.
template <class T, bool K_MAJOR> __device__ uint64_t box_descriptor(uint32_t lines, int i) {
  return ptx::advance_descriptor(
      ptx::matrix_descriptor(lines, GROUP_BYTES, SQUARE_BYTES<T>),
      i * (K_MAJOR ? INSTRUCTION_BYTES : INSTRUCTION_BYTES / sizeof(T) * ROW_BYTES));
}

// Adds a tile's steps from `step` to `end`, at least one, to the warpgroup's 64 rows. One step stays in
// flight, also when this returns, so the tensor core never waits for the warpgroup.
template <class T, int WIDTH, bool A_K_MAJOR, bool B_K_MAJOR, class Scheme, int COUNT>
__device__ void multiply_steps(float (&acc)[COUNT], Ring<Scheme> &ring, int a_offset, int b_offset, int step,
                               int end) {
  using Wgmma = ptx::Wgmma<WIDTH>;
#pragma unroll 1
  do {
    const uint32_t stage = ring.acquire();
    ptx::wgmma_fence();
#pragma unroll
    for (int i = 0; i < ROW_BYTES / INSTRUCTION_BYTES; i++) {
      const uint64_t a = box_descriptor<T, A_K_MAJOR>(stage + a_offset, i),
                     b = box_descriptor<T, B_K_MAJOR>(stage + b_offset, i);
      if constexpr (std::is_same_v<T, float>)
        Wgmma::tf32(acc, a, b, step > 0 || i > 0);
      else if constexpr (std::is_same_v<T, __half>)
        Wgmma::template f16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, step > 0 || i > 0);
      else
        Wgmma::template bf16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, step > 0 || i > 0);
    }
    ptx::wgmma_commit();
    ptx::wgmma_wait<1>();
    if (step > 0)
      ring.release();
  } while (++step < end);
}

template <int LEAST, int UNIT, bool A_K_MAJOR, bool B_K_MAJOR, class T, class Scheme, int COUNT>
__device__ __forceinline__ void multiply_layout(float (&acc)[COUNT], const BoxArguments<T> &arguments,
                                                Ring<Scheme> &ring, int step, int end) {
  const int a_offset = warp() * WARP_SIZE / WARPGROUP * WARPGROUP_ROWS * ROW_BYTES,
            b_offset = arguments.boxes[1].offset;
  with_width<LEAST, 2 * COUNT, UNIT>(arguments.width, [&]<int WIDTH>() __attribute__((always_inline)) {
    multiply_steps<T, WIDTH, A_K_MAJOR, B_K_MAJOR>(acc, ring, a_offset, b_offset, step, end);
  });
}

// After a tile's last step.
template <class Scheme, int COUNT>
__device__ void wait_for_products(float (&acc)[COUNT], Ring<Scheme> &ring) {
  ptx::wgmma_wait<0>();
  ptx::pin_registers(acc);
  ring.release();
}

} // namespace hopper
