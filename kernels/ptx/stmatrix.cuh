// stmatrix: a warp writes four matrices of 8 rows by 16 bytes to shared memory; sm_90.
#pragma once

#include <cstdint>

namespace ptx {

// Lane l gives the address of row l % 8 of matrix l / 8, and word l % 4 of row l / 4 of each matrix.
__device__ inline void stmatrix(uint32_t row, uint32_t first, uint32_t second, uint32_t third,
                                uint32_t fourth) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(first),
               "r"(second), "r"(third), "r"(fourth)
               : "memory");
}

// The same, but each matrix of 16-bit values is transposed on its way.
__device__ inline void stmatrix_transposed(uint32_t row, uint32_t first, uint32_t second, uint32_t third,
                                           uint32_t fourth) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(first), "r"(second), "r"(third), "r"(fourth)
               : "memory");
}

} // namespace ptx
