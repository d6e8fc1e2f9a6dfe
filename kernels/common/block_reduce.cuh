// Sums over a warp and over a block. The order of the additions is fixed, so the bits are too. Every thread
// of the warp or block must make the call, and blocks are one-dimensional.
#pragma once

#include <cstring>

constexpr int WARP_SIZE = 32;

// Returns a value that is the same in all lanes. After the shuffle the compiler knows that, and keeps it in a
// register instead of recomputing it from threadIdx, which is slow to read, in every iteration of a loop.
template <class T> __device__ T warp_uniform(T value) { return __shfl_sync(0xffffffff, value, 0); }

// The value held by lane (own ^ distance), for any type made of whole 32-bit words.
template <class T> __device__ T shuffle_xor(T value, int distance) {
  static_assert(sizeof(T) % sizeof(unsigned) == 0);
  constexpr int WORD_BYTES = 4;
  unsigned words[sizeof(T) / WORD_BYTES];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned &word : words)
    word = __shfl_xor_sync(0xffffffff, word, distance);
  memcpy(&value, words, sizeof value);
  return value;
}

// Combines the values of each aligned group of LANES lanes; all of them get the result.
template <int LANES = WARP_SIZE, class T, class Combine> __device__ T warp_reduce(T value, Combine combine) {
  static_assert(LANES <= WARP_SIZE && (LANES & (LANES - 1)) == 0);
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2)
    value = combine(value, shuffle_xor(value, distance));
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
      tree[threadIdx.x] = value = value + tree[threadIdx.x + half];
  }
  __syncthreads();
  return value;
}

// The same by shuffles: only one value per warp goes through shared memory. `per_warp` is THREADS / 32 values
// of it. Every thread gets the result; a barrier must come before `per_warp` is used again.
template <int THREADS, class T, class Combine>
__device__ T block_reduce(T value, T *per_warp, Combine combine) {
  constexpr int WARPS = THREADS / WARP_SIZE;
  static_assert(THREADS % WARP_SIZE == 0);
  value = warp_reduce(value, combine);
  if (threadIdx.x % WARP_SIZE == 0)
    per_warp[threadIdx.x / WARP_SIZE] = value;
  __syncthreads();
  return warp_reduce<WARPS>(per_warp[threadIdx.x % WARPS], combine);
}

template <int THREADS, class T> __device__ T block_sum(T value, T *per_warp) {
  return block_reduce<THREADS>(value, per_warp, [](T left, T right) { return left + right; });
}
