/* Whole-number arithmetic for sizes and tiles, on the host and on the device. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
#define GEMMLAB_CONSTEXPR __host__ __device__ constexpr
#else
#define GEMMLAB_CONSTEXPR static inline
#endif

GEMMLAB_CONSTEXPR int64_t ceil_div(int64_t count, int64_t step) { return (count + step - 1) / step; }

GEMMLAB_CONSTEXPR int64_t round_up(int64_t count, int64_t step) { return ceil_div(count, step) * step; }

#ifdef __cplusplus
__host__ __device__ inline bool is_aligned(const void *pointer, int bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}
#endif
