// Whole-number arithmetic for sizes and tiles.
#pragma once

#include <cstdint>

__host__ __device__ constexpr int64_t ceil_div(int64_t count, int64_t step) {
  return (count + step - 1) / step;
}

__host__ __device__ constexpr int64_t round_up(int64_t count, int64_t step) {
  return ceil_div(count, step) * step;
}

__host__ __device__ inline bool is_aligned(const void *pointer, int bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}
