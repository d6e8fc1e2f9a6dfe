// The floating types' policies for the main loop; see main_loop.cuh.
#pragma once

#include "mma/main_loop.cuh"
#include "ptx/mma.cuh"

namespace mma {

// f16 and bf16, with f32 accumulators. They differ only in the instruction.
template <class T, auto instruction> struct SixteenBits : Unprepared {
  using Element = T;
  static constexpr int WORDS = 2;

  template <int M, int N, class A, class B>
  __device__ static void multiply(float (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) { multiply_block<instruction>(acc[m][n], a, m, b, n, 0); });
  }
};

// The instruction would cut its inputs short, so they are rounded first.
struct Tf32 {
  using Element = float;
  static constexpr int WORDS = 2;

  template <int GROUPS> __device__ static auto prepare(Fragment<uint32_t, GROUPS, WORDS> values) {
    unrolled<GROUPS, WORDS>(
        [&](int i, int j) { values.word[i][j] = ptx::round_for_tf32(values.word[i][j]); });
    return values;
  }

  template <int M, int N, class A, class B>
  __device__ static void multiply(float (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) { multiply_block<ptx::mma_tf32>(acc[m][n], a, m, b, n, 0); });
  }
};

struct F64 : Unprepared {
  using Element = double;
  static constexpr int WORDS = 2;

  template <int M, int N, class A, class B>
  __device__ static void multiply(double (&acc)[M][N][4], const A &a, const B &b) {
    unrolled<M, N>([&](int m, int n) { multiply_block<ptx::mma_f64>(acc[m][n], a, m, b, n, 0); });
  }
};

// By the stored type, so float means tf32.
template <class T>
using PolicyOf = std::conditional_t<sizeof(T) == 2,
                                    SixteenBits<T, std::is_same_v<T, __half> ? ptx::mma_f16 : ptx::mma_bf16>,
                                    std::conditional_t<sizeof(T) == 4, Tf32, F64>>;

} // namespace mma
