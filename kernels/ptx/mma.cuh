// mma.sync: a warp adds the product of 16 lines of A and 8 lines of B to 16 x 8 sums; sm_80 and later.
//
// A line is 8 words long, and a word holds as many values as fit. With g = lane / 4 and t = lane % 4:
//   a = {line g word t, line g + 8 word t, line g word t + 4, line g + 8 word t + 4}
//   b = {line g word t, line g word t + 4}
//   d = {(g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)}
#pragma once

#include <cstdint>

// `types` is the instruction's shape and types, and `sum` the register class of d.
#if __CUDA_ARCH__ >= 800
#define GEMMLAB_MMA(types, sum)                                                                              \
  asm("mma.sync.aligned." types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"           \
      : sum(d[0]), sum(d[1]), sum(d[2]), sum(d[3])                                                           \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
#else
#define GEMMLAB_MMA(types, sum) __trap()
#endif

namespace ptx {

// Adds half of tf32's last place, so that mma_tf32 rounds where it would truncate. Adding zero first turns
// any NaN into 0x7fffffff, whose payload survives truncation, and the maximum keeps that from carrying into
// its sign.
__device__ inline uint32_t round_for_tf32(uint32_t bits) {
  const uint32_t canonical = __float_as_uint(__fadd_rn(__uint_as_float(bits), 0));
  return max(static_cast<int>(canonical + 0x1000), static_cast<int>(canonical));
}

// Ignores the low 13 bits of each input.
__device__ inline void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  GEMMLAB_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
}

__device__ inline void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  GEMMLAB_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
}

__device__ inline void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  GEMMLAB_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
}

// Unsigned bytes; the sums wrap modulo 2^32.
__device__ inline void mma_u8(uint32_t (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  GEMMLAB_MMA("m16n8k32.row.col.s32.u8.u8.s32", "+r");
}

// Lines of 4 words, so the first half of a and of b. Before sm_90 the instruction has only 8 lines of A.
__device__ inline void mma_f64_shallow(double (&d)[4], const double (&a)[2], double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
  for (int half = 0; half < 2; half++)
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(d[2 * half]), "+d"(d[2 * half + 1])
        : "d"(a[half]), "d"(b));
#else
  __trap();
#endif
}

__device__ inline void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
  mma_f64_shallow(d, {a[0], a[1]}, b[0]);
  mma_f64_shallow(d, {a[2], a[3]}, b[1]);
#endif
}

} // namespace ptx

#undef GEMMLAB_MMA
