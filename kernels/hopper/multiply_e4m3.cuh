// The main loop for e4m3. The tensor cores keep only some 14 bits of a sum of fp8 products, so a warpgroup
// waits for each step's products and adds them to f32 totals, times their block scales if they have any.
// Meanwhile the tensor cores work for the other warpgroup.
#pragma once

#include "hopper/multiply.cuh"
#include "hopper/turns.cuh"

namespace hopper {

// What multiplies each accumulator's products, where the scales wait until the tile is done.
struct Unscaled {
  static constexpr bool READS_STAGE = false;
  __device__ float operator[](int) const { return 1; }
};

// Starts one step of the WIDTH lines at `b`.
template <int WIDTH, int COUNT>
__device__ void start_products(float (&products)[COUNT], uint32_t a, uint32_t b) {
  ptx::wgmma_fence();
#pragma unroll
  for (int i = 0; i < ROW_BYTES / INSTRUCTION_BYTES; i++)
    ptx::Wgmma<WIDTH>::e4m3(products, along_k<uint8_t, true>(box_descriptor<uint8_t>(a), i),
                            along_k<uint8_t, true>(box_descriptor<uint8_t>(b), i), i > 0);
  ptx::wgmma_commit();
}

// Adds the products to the totals of the columns from FIRST to END.
template <int FIRST, int END, int COUNT, int PRODUCTS, class Factors>
__device__ void add_products(float (&totals)[COUNT], float (&products)[PRODUCTS], const Factors &factors) {
  ptx::pin_registers(products);
#pragma unroll
  for (int i = FIRST / 2; i < END / 2; i++)
    totals[i] = fmaf(factors[i], products[i - FIRST / 2], totals[i]);
#pragma unroll
  for (int i = FIRST / 2; i < END / 2; i++) // before the next wgmma, which would need registers of its own
    ptx::pin_register(totals[i]);
}

// The same for a step's last products, whose stage is then released.
template <int FIRST, int END, int COUNT, int PRODUCTS, class Factors, class Scheme>
__device__ void add_last_products(float (&totals)[COUNT], float (&products)[PRODUCTS], const Factors &factors,
                                  Ring<Scheme> &ring) {
  if constexpr (!Factors::READS_STAGE)
    ring.release();
  add_products<FIRST, END>(totals, products, factors);
  if constexpr (Factors::READS_STAGE)
    ring.release();
}

// A tile so narrow that the registers hold two steps' products: one step's are added while the next's are
// made.
template <int WIDTH, class Scheme, int COUNT, class FactorsOf>
__device__ __forceinline__ void multiply_overlapped(float (&totals)[COUNT], Ring<Scheme> &ring, int a_offset,
                                                    int b_offset, int step, int end, FactorsOf factors_of) {
  float even[WIDTH / 2] = {}, odd[WIDTH / 2] = {};
  ptx::pin_registers(even); // or the zeros are written after the fence
  ptx::pin_registers(odd);
  const auto start = [&](auto &products, int at) __attribute__((always_inline)) {
    const uint32_t stage = ring.acquire();
    start_products<WIDTH>(products, stage + a_offset, stage + b_offset);
    return factors_of(stage, at);
  };
  const auto add = [&](auto &products, const auto &factors) __attribute__((always_inline)) {
    add_last_products<0, WIDTH>(totals, products, factors, ring);
  };
  auto of_even = start(even, step++);
#pragma unroll 1
  while (step + 1 < end) {
    const auto of_odd = start(odd, step++);
    ptx::wgmma_wait<1>();
    add(even, of_even);
    of_even = start(even, step++);
    ptx::wgmma_wait<1>();
    add(odd, of_odd);
  }
  if (step < end) {
    const auto of_odd = start(odd, step++);
    ptx::wgmma_wait<1>();
    add(even, of_even);
    ptx::wgmma_wait<0>();
    add(odd, of_odd);
  } else {
    ptx::wgmma_wait<0>();
    add(even, of_even);
  }
}

// A wider tile has one set of products, and the widest go in halves. The warpgroup looks for the next stage
// while the tensor core works, so that only the additions lie between two of its wgmmas. Where those are
// many, two warpgroups would fall into step and add at once, so they take turns; the Consumer begins and ends
// those.
template <int WIDTH, class Scheme, int COUNT, class FactorsOf>
__device__ __forceinline__ void multiply_in_turn(float (&totals)[COUNT], Ring<Scheme> &ring, int a_offset,
                                                 int b_offset, int step, int end, FactorsOf factors_of) {
  constexpr int PART = WIDTH > 192 ? WIDTH / 2 : WIDTH, LAST = WIDTH - PART;
  constexpr bool IS_SCALED = !std::is_same_v<decltype(factors_of(0, 0)), Unscaled>;
  constexpr bool TAKES_TURNS = Scheme::TILE.bm > WARPGROUP_ROWS && (IS_SCALED ? WIDTH : PART) > 128;
  const Turns<2> turns;
  float products[PART / 2] = {};
  const auto start_part = [&](uint32_t stage, int first_line) __attribute__((always_inline)) {
    if constexpr (TAKES_TURNS)
      turns.wait();
    start_products<PART>(products, stage + a_offset, stage + b_offset + first_line * ROW_BYTES);
    if constexpr (TAKES_TURNS)
      turns.pass();
  };
  const auto start = [&](uint32_t stage) __attribute__((always_inline)) {
    start_part(stage, 0);
    auto factors = factors_of(stage, step);
    if constexpr (LAST > 0) {
      ptx::wgmma_wait<0>();
      add_products<0, LAST>(totals, products, factors);
      start_part(stage, LAST);
    }
    return factors;
  };
  auto factors = start(ring.acquire());
#pragma unroll 1
  while (++step < end) {
    const uint32_t next = ring.acquire();
    ptx::wgmma_wait<0>();
    add_last_products<LAST, WIDTH>(totals, products, factors, ring);
    factors = start(next);
  }
  ptx::wgmma_wait<0>();
  add_last_products<LAST, WIDTH>(totals, products, factors, ring);
}

// Adds the steps from `step` to `end` to the warpgroup's totals, and releases their stages.
// factors_of(stage, step)[i] multiplies accumulator i; if it READS_STAGE, it does so only then.
template <int LEAST, int UNIT, int MOST_OVERLAPPED, class Scheme, int COUNT, class FactorsOf>
__device__ __forceinline__ void multiply_e4m3(float (&totals)[COUNT], const BoxArguments &arguments,
                                              Ring<Scheme> &ring, int step, int end, FactorsOf factors_of) {
  const int a_offset = own_lines_offset(), b_offset = arguments.boxes[1].offset;
  with_width<LEAST, 2 * COUNT, UNIT>(arguments.width, [&]<int WIDTH>() __attribute__((always_inline)) {
    if constexpr (WIDTH <= MOST_OVERLAPPED)
      multiply_overlapped<WIDTH>(totals, ring, a_offset, b_offset, step, end, factors_of);
    else
      multiply_in_turn<WIDTH>(totals, ring, a_offset, b_offset, step, end, factors_of);
#pragma unroll
    for (int i = WIDTH / 2; i < COUNT; i++) // so that the products could have their registers
      totals[i] = 0;
  });
}

} // namespace hopper
