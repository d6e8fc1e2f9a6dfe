// ldmatrix: a warp reads four matrices of 8 rows by 16 bytes from shared memory; sm_75 and later.
#pragma once

#include "ptx/shared_address.cuh"

namespace ptx {

// Lane l gives the address of row l % 8 of matrix l / 8, and gets word l % 4 of row l / 4 of each matrix.
__device__ inline void ldmatrix(uint32_t (&words)[4], const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

// The same, after transposing each matrix as 8 by 8 values of 16 bits.
__device__ inline void ldmatrix_transposed(uint32_t (&words)[4], const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

} // namespace ptx
