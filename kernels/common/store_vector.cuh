#pragma once

#include "common/element.cuh"

#include <cstring>

// Stores 8 or 16 bytes to global memory in one instruction. An assignment does not promise that: the compiler
// takes it apart, and in a large kernel often fails to put it together again.
template <class T, int N> __device__ void store_vector(T *target, const Vector<T, N> &values) {
  static_assert(sizeof values == 8 || sizeof values == 16);
  std::conditional_t<sizeof values == 8, uint2, uint4> words;
  memcpy(&words, &values, sizeof words);
#ifdef __CUDA_ARCH__ // the linter, which parses for the host, does not know the intrinsic
  __stwb(reinterpret_cast<decltype(words) *>(target), words);
#endif
}
