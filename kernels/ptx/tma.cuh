// The tensor memory accelerator; sm_90. One thread starts a copy from global to shared memory, and the bytes
// are counted on an mbarrier. A multicast lands at the same addresses in each block whose bit is in `blocks`.
#pragma once

#include <cstdint>

namespace ptx {

// Addresses and size are multiples of 16.
__device__ inline void bulk_load(uint32_t target, const void *source, uint32_t bytes, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(target),
      "l"(source), "r"(bytes), "r"(barrier)
      : "memory");
}

// The box of a tensor map that starts at (row, column). What lies outside the matrix arrives as zeros.
__device__ inline void tensor_load(uint32_t target, const void *map, int row, int column, uint32_t barrier) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%0], [%1, {%2, %3}], [%4];" ::"r"(target),
               "l"(map), "r"(column), "r"(row), "r"(barrier)
               : "memory");
}

__device__ inline void tensor_multicast(uint32_t target, const void *map, int row, int column,
                                        uint32_t barrier, uint16_t blocks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster "
      "[%0], [%1, {%2, %3}], [%4], %5;" ::"r"(target),
      "l"(map), "r"(column), "r"(row), "r"(barrier), "h"(blocks)
      : "memory");
}

// tensor_load from one of a stack of matrices.
__device__ inline void stack_load(uint32_t target, const void *map, int matrix, int row, int column,
                                  uint32_t barrier) {
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%0], [%1, {%2, %3, %4}], [%5];" ::"r"(target),
               "l"(map), "r"(column), "r"(row), "r"(matrix), "r"(barrier)
               : "memory");
}

// Brings the box into L2 only.
__device__ inline void tensor_prefetch(const void *map, int row, int column) {
  asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(map), "r"(column), "r"(row)
               : "memory");
}

// From shared to global memory, with no mbarrier. What lies outside the matrix is left out.
__device__ inline void tensor_store(uint32_t source, const void *map, int row, int column) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
               "cp.async.bulk.commit_group;" ::"l"(map),
               "r"(column), "r"(row), "r"(source)
               : "memory");
}

// The same, and L2 gives up these lines before others.
__device__ inline void tensor_store_evicting_first(uint32_t source, const void *map, int row, int column) {
  asm volatile(
      "{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy;"
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group.L2::cache_hint [%0, {%1, %2}], [%3], policy;"
      "cp.async.bulk.commit_group; }" ::"l"(map),
      "r"(column), "r"(row), "r"(source)
      : "memory");
}

// Returns once all but the last PENDING of this thread's stores have read their shared memory.
template <int PENDING = 0> __device__ void wait_until_stores_have_read() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

__device__ inline void prefetch_tensor_map(const void *map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

} // namespace ptx
