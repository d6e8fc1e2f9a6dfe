// Sums over a warp and over a block. The order of the additions is fixed, so the bits are too. Every thread
// of the warp or block must make the call, and blocks are one-dimensional.
#pragma once

constexpr int WARP_SIZE = 32;

// Combines the values of each aligned group of LANES lanes; all of them get the result.
template <int LANES = WARP_SIZE, class T, class Combine> __device__ T warp_reduce(T value, Combine combine) {
  static_assert(LANES <= WARP_SIZE && (LANES & (LANES - 1)) == 0);
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(0xffffffff, value, distance));
  return value;
}

template <int LANES = WARP_SIZE, class T> __device__ T warp_sum(T value) {
  return warp_reduce<LANES>(value, [](T left, T right) { return left + right; });
}

// The classic tree: the lower half of the live values takes in the upper half, until one is left. `tree` is
// THREADS values of shared memory. Thread 0 gets the sum; `tree` may be used again at once.
template <int THREADS, class T> __device__ T block_tree_sum(T value, T *tree) {
  static_assert((THREADS & (THREADS - 1)) == 0);
  tree[threadIdx.x] = value;
#pragma unroll
  for (unsigned half = THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      tree[threadIdx.x] = value += tree[threadIdx.x + half];
  }
  __syncthreads();
  return value;
}

// The same by shuffles: only one value per warp goes through shared memory. `warp_sums` is THREADS / 32
// values of it. Every thread gets the sum; a barrier must come before `warp_sums` is used again.
template <int THREADS, class T> __device__ T block_sum(T value, T *warp_sums) {
  constexpr int WARPS = THREADS / WARP_SIZE;
  static_assert(THREADS % WARP_SIZE == 0);
  value = warp_sum(value);
  if (threadIdx.x % WARP_SIZE == 0)
    warp_sums[threadIdx.x / WARP_SIZE] = value;
  __syncthreads();
  return warp_sum<WARPS>(warp_sums[threadIdx.x % WARPS]);
}
